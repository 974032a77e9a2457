{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{# The result, from `counted`, which has rows (value, matches). #}
{% macro totals(counted, top) -%}
select sqlir.value_text(t.value), t.matches
from (
  select c.value, sum(c.matches) as matches
  from (
    {{ counted | trim | indent(4) }}
  ) c
  where c.matches > 0
  group by c.value
  order by 2 desc, c.value
  limit {{ top }}
) t
{%- endmacro %}
-- Counting matches for each value of a column.
{% if filters %}

-- The places of the segments whose matches cost least to count in bins, by codes, and by reading their documents.
create function {{ ix }}._plan_facets(q {{ ix }}._search, the_filter int, out in_bins int[], out by_codes int[], out by_reading int[])
language plpgsql stable as {% filter body %}
declare
  matches bigint;
  summary record;
  -- In microseconds.
  bins_cost float8;
  codes_cost float8;
  reading_cost float8;
begin
  for place in 1..cardinality(q.segments) loop
    matches := bit_count(q.masks[place]);
    continue when coalesce(matches, 0) = 0;
    select s.bitmaps, s.listed, s.distinct_values, pg_column_size(s.codes) as code_bytes into summary
    from {{ ix }}._filter_summaries s
    where s.segment = q.segments[place] and s.filter = the_filter;
    bins_cost := summary.bitmaps * (5 + q.sizes[place] / 6000::float8) + summary.listed * 0.08::float8 + summary.distinct_values * 0.8::float8;
    codes_cost := summary.code_bytes / 2000::float8 + matches * 0.45::float8;
    reading_cost := matches * 2.5::float8;
    if bins_cost <= least(codes_cost, reading_cost) then
      in_bins := array_append(in_bins, place);
    elsif codes_cost < reading_cost then
      by_codes := array_append(by_codes, place);
    else
      by_reading := array_append(by_reading, place);
    end if;
  end loop;
end
{% endfilter %};
{% endif %}
{% macro segments(places) -%}
(select q.segments[p.place] as id, q.masks[p.place] as mask from (select unnest(plan.{{ places }}) as place) p offset 0)
{%- endmacro %}
{% for name in filters %}
{% set counted %}
select v.value, case
    when b.bits is not null then bit_count(b.bits & s.mask)
    else (select count(*) from (select unnest(b.docs[v.first:v.last]) as doc) l where get_bit(s.mask, l.doc) = 1)
  end::int as matches
from {{ segments("in_bins") }} s,
lateral {{ f.bins(readable, "s.id", name, loop.index) }} b,
lateral {{ f.bin_values(name) }} v
union all
select all_values[s.values_before + {{ f.decoded("g.code") }}], g.matches
from (
  select values_before[p.place] as values_before, q.masks[p.place] as mask, (
    select s.codes || '{}' from {{ ix }}._filter_summaries s where s.segment = q.segments[p.place] and s.filter = {{ loop.index }}) as codes
  from (select unnest(plan.by_codes) as place) p
  offset 0
) s,
lateral (select s.codes[l.doc + 1] as code, count(*)::int as matches from (select unnest(sqlir.to_docs(s.mask)) as doc) l group by 1) g
union all
select v.value, 1
from {{ segments("by_reading") }} s,
lateral (
  select d.{{ name }} from {{ ix }}._documents d
  where d.id = any (array(select {{ m.first_id("s.id") }} + unnest(sqlir.to_docs(s.mask))))
  offset 0
) d,
lateral {{ f.values_of("d", name) }} v
union all
select v.value, 1 from unnest(q.buffered) l, lateral {{ f.values_of("l", name) }} v
{% endset %}

create function {{ ix }}._facets_{{ loop.index }}(q {{ ix }}._search, top bigint) returns table (value text, count bigint)
language plpgsql stable as {% filter body %}
declare
  plan record := {{ ix }}._plan_facets(q, {{ loop.index }});
  -- Only in a variable does an array of texts give any element at once.
  all_values {{ ix }}._filter_summaries.{{ name }}%type := '{}';
  values_before int[];
  coded int;
begin
  foreach coded in array coalesce(plan.by_codes, '{}') loop
    values_before[coded] := cardinality(all_values);
    select all_values || s.{{ name }}_values into all_values
    from {{ ix }}._filter_summaries s
    where s.segment = q.segments[coded] and s.filter = {{ loop.index }};
  end loop;
  return query
  {{ totals(counted ~ "offset 0", "top") | indent(2) }};
end
{% endfilter %};
{% endfor %}
{% set counted %}
select v.value, 1 as matches
from {{ ix | replace("%", "%%") }}.match($1, $2, $3, $4, $5{{ ", $7" if index.scope else "" }}) k ({{ m.each(keys, "@") }}),
lateral (select s."by"%s as given from (%s) s where {{ m.same_key("s", "k") | replace("%", "%%") }} offset 0) s,
lateral {{ f.values_of("s", "given") }} v
{% endset %}

create or replace function {{ ix }}.facets(
  query text, "by" text, top bigint default null, {{ m.search_parameters() }}
) returns table (value text, count bigint)
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  source regclass;
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
{% for name, column in filters.items() %}
  if "by" = {{ column.name | literal }} collate "C" then
    return query select * from {{ ix }}._facets_{{ loop.index }}({{ ix }}._matches(query, syntax, operator, filter, among, {{ m.scope_argument() }}), top);
    return;
  end if;
{% endfor %}
  -- Any other column is read from the source, as the caller.
  select s.source into source from {{ ix }}._state s;
  return query execute format(
    {{ totals(counted, "$6") | literal }},
    case sqlir.column_type(source, "by", 'by') when 'json'::regtype then '::jsonb' end,
    sqlir.source_query({{ index.name | literal }}, source, jsonb_build_object('by', "by")))
  using query, syntax, operator, filter, among, top{{ ", scope" if index.scope else "" }};
end
{% endfilter %};
{{ m.describe("function", "facets", "the number of rows that match a query, for each value of a column") }}
