{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{% set few_keys = 1000 %}
-- How a report starts, and how it reads the source's rows as its caller.

create type {{ ix }}._report as (
  scope {{ scope.declaration }},
  sees_all boolean,
  source regclass,
  -- The keyword weight's parameters.
  k1 float8,
  b float8,
  idf text,
  weights float8[],
  -- The index.
  segments int[],
  main_fields int[],
  sizes int[],
  shifts int[],  -- for each segment, 1 + the sizes of those before it
  size int,  -- of all segments
  removed bigint[],  -- stored documents that a pending entry deletes
  buffered {{ ix }}._buffered[]  -- live documents outside the segments
);

create function {{ ix }}._start_report(
  the_scope {{ scope.argument_type }}{% for name, parameter in reports.keyword_parameters.items() %}, {{ name }} {{ parameter.sql_type }}{% endfor %}

) returns {{ ix }}._report
language plpgsql stable
{{ m.steady_plans() }} set enable_nestloop = on
as {% filter body %}
declare
  r {{ ix }}._report;
  added bigint[];
begin
  select q.sees_all, q.scope into r.sees_all, r.scope from {{ ix }}._start(the_scope) q;
{% for name, parameter in reports.keyword_parameters.items() %}
  {{ t.check_parameter(name, parameter) | indent(2) }}
{% endfor %}
  r.k1 := k1;
  r.b := b;
  r.idf := idf;
  r.weights := {{ ix }}._field_weights(weights);
  r.source := (select s.source from {{ ix }}._state s);

  select coalesce(array_agg(s.id), '{}'), array_agg(s.main_field), array_agg(s.size), array_agg(s.shift), coalesce(sum(s.size), 0)
  into r.segments, r.main_fields, r.sizes, r.shifts, r.size
  from (
    select s.id, s.main_field, s.size, (1 + sum(s.size) over (order by s.id) - s.size)::int as shift
    from {{ ix }}._segments s
    where {{ m.in_scope("s", "the_scope") }}
  ) s;
  select coalesce(array_agg(e.id) filter (where e.fate = 'removed'), '{}'), array_agg(e.id) filter (where e.fate = 'added')
  into r.removed, added
  from (
    {{ m.resolve("(select * from " ~ ix ~ "._pending p where " ~ m.in_scope("p", "the_scope") ~ ")", readable) | indent(4) }}
  ) e;
  r.buffered := array(
    select row(p.id, p.sign, p.scope, {{ m.content("p") }})::{{ ix }}._buffered
    from unnest(added) a (id),
    lateral (select * from {{ ix }}._pending p where {{ m.in_scope("p", "the_scope") }} and p.id = a.id offset 0) p
    union all
    select row(v.id, v.sign, v.scope, {{ m.content("v") }})::{{ ix }}._buffered
    from {{ ix }}._visible_documents v
    where {{ m.in_scope("v", "the_scope") }});
  return r;
end
{% endfilter %};

-- The text of a query for the rows of the scope $1. It has the columns of `_source`, those of `columns` (see
-- sqlir.source_query), and `is_listed`: whether the row's key is in $2. `listed_keys` is the size of $2, or null to
-- list every row. Where they are few, the query leaves out the rows that are not listed.
create function {{ ix }}._rows_query(r {{ ix }}._report, columns jsonb, listed_keys int) returns text
language plpgsql stable as {% filter body %}
declare
  query text := 'select * from (' || sqlir.source_query({{ index.name | literal }}, r.source, columns) || ') s where '
    || {{ m.in_scope("s", "$1") | literal }};
begin
  if listed_keys is null then
    return 'select s.*, true as is_listed from (' || query || ') s';
  elsif listed_keys <= {{ few_keys }} then
    query := query || {{ (" and exists (select from (select unnest($2) as key) k where " ~ m.has_key("s", "k.key") ~ ")") | literal }};
  end if;
  return 'select * from (select s.*, k.is_listed is not null as is_listed from (' || query || {% filter body %}
      ) s
      -- A full join is never a nested loop, which a poor estimate could make quadratic. OFFSET keeps it a full one.
      full join (
        select distinct unnest($2){{ " collate " ~ keys.key_1.collation if keys.key_1.collation and not composite_key else "" }} as key, true as is_listed
      ) k on {{ m.has_key("s", "k.key") }}
      offset 0
    ) joined
    where joined.scope is not null
{% endfilter %};
end
{% endfilter %};

-- The expression by which to group rows by a column: its own equality and order, or those of its text if it has none.
create function {{ ix }}._grouping(r {{ ix }}._report, name text, parameter text) returns text
language sql stable as {% filter body %}
  select quote_ident(parameter)
    || case when sqlir.has_order(sqlir.column_type(r.source, name, parameter)) then '' else '::text' end
{% endfilter %};
