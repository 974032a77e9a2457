{% import "index/macros.sql" as m with context %}
{% import "index/filters/macros.sql" as f with context %}
{# The result, from `counted`, which has rows (value, matches). #}
{% macro totals(counted, top) -%}
select sqlir.value_text(c.value), sum(c.matches)::bigint
from (
  {{ counted | trim | indent(2) }}
) c
group by c.value
having sum(c.matches) > 0
order by 2 desc, c.value
limit {{ top }}
{%- endmacro %}
-- Counting matches for each value of a column.
{% if filters %}

-- How to count each segment's matches, by what costs least. Some are counted `in_bins`. In the others, each of `ids`
-- is a match that stands for `weights` matches with the same column.
create function {{ ix }}._plan_facets(q {{ ix }}._search, the_filter int, out in_bins int[], out ids bigint[], out weights bigint[])
language plpgsql stable as {% filter body %}
declare
  mask varbit;
  matches bigint;
  summary record;
  codes bytea;
  -- In microseconds.
  bins_cost float8;
  codes_cost float8;
  reading_cost float8;
begin
  for place in 1..cardinality(q.segments) loop
    mask := q.masks[place];
    matches := bit_count(mask);
    continue when coalesce(matches, 0) = 0;
    select s.bitmaps, s.listed, s.codes into summary
    from {{ ix }}._open_filter_summaries s
    where s.segment = q.segments[place] and s.filter = the_filter;
    bins_cost := summary.bitmaps * (5 + q.sizes[place] / 6000.0) + summary.listed * 0.1;
    codes_cost := octet_length(summary.codes) / 3000.0 + matches * 0.6;
    reading_cost := matches * 2.5;
    if bins_cost <= least(codes_cost, reading_cost) then
      in_bins := array_append(in_bins, place);
    else
      codes := case when codes_cost < reading_cost then substring(summary.codes from 1) end;
      select ids || array_agg({{ m.first_id("q.segments[place]") }} + g.doc), weights || array_agg(g.weight) into ids, weights
      from (
        select min(l.doc) as doc, count(*) as weight
        from (select unnest(sqlir.to_docs(mask)) as doc) l
        group by coalesce({{ f.code_of("codes", "l.doc") }}, l.doc)
      ) g;
    end if;
  end loop;
end
{% endfilter %};
{% endif %}
{% for name in filters %}
{% set counted %}
select v.value, case
    when b.bits is not null then bit_count(b.bits & s.mask)
    else (select count(*) from (select unnest(b.docs[v.first:v.last]) as doc) l where get_bit(s.mask, l.doc) = 1)
  end as matches
from (select q.segments[p.place] as id, q.masks[p.place] as mask from (select unnest(plan.in_bins) as place) p offset 0) s,
lateral {{ f.bins("_open_", "s.id", name, loop.index) }} b,
lateral {{ f.bin_values(name) }} v
union all
select v.value, g.weight
from (select unnest(plan.ids) as id, unnest(plan.weights) as weight) g,
lateral (select d.{{ name }} from {{ ix }}._open_documents d where d.id = g.id offset 0) d,
lateral {{ f.values_of("d", name) }} v
union all
select v.value, 1 from unnest(q.loose) l, lateral {{ f.values_of("l", name) }} v
{% endset %}

create function {{ ix }}._facets_{{ loop.index }}(q {{ ix }}._search, top bigint) returns table (value text, count bigint)
language plpgsql stable as {% filter body %}
declare
  plan record := {{ ix }}._plan_facets(q, {{ loop.index }});
begin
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
  select s.source into source from {{ ix }}._open_state s;
  return query execute format(
    {{ totals(counted, "$6") | literal }},
    case sqlir.column_type(source, "by", 'by') when 'json'::regtype then '::jsonb' end,
    sqlir.source_query({{ index.name | literal }}, source, jsonb_build_object('by', "by")))
  using query, syntax, operator, filter, among, top{{ ", scope" if index.scope else "" }};
end
{% endfilter %};
{{ m.describe("function", "facets", "the number of rows that match a query, for each value of a column") }}
