{% import "runtime/reports/macros.sql" as t with context %}
{# Up to this many keys, looking each one up costs less than reading the table. #}
{% set few_keys = 1000 %}
-- Statements that read the source's rows. They take the scope as $1, a list of keys as $2 and the report as $3.

create or replace function sqlir.check_keyword_parameters(
  {%- for name, parameter in reports.keyword_parameters.items() %}{{ name }} {{ parameter.sql_type }}{{ ", " if not loop.last }}{% endfor -%}
) returns void
language plpgsql stable as $$
begin
{% for name, parameter in reports.keyword_parameters.items() %}
  {{ t.check_parameter(name, parameter) | indent(2) }}
{% endfor %}
end
$$;

-- The rows of the scope. They have the columns of `_source`, those of `columns` (see sqlir.source_query), and
-- `is_listed`: whether the row's key is in $2. `listed_keys` is the size of $2, or null to list every row. Where they
-- are few, the rows that are not listed are left out.
create or replace function sqlir.rows_query(r sqlir.report, columns jsonb, listed_keys int) returns text
language plpgsql stable as $$
declare
  query text := format('select * from (%s) s where %s', sqlir.source_query(r.index_name, r.source, columns), (r.sql).in_scope);
begin
  if listed_keys is null then
    return format('select s.*, true as is_listed from (%s) s', query);
  elsif listed_keys <= {{ few_keys }} then
    query := format('%s and exists (select from (select unnest($2) as key) k where %s)', query, (r.sql).has_key);
  end if;
  -- A full join is never a nested loop, which a poor estimate could make quadratic. OFFSET keeps it a full one.
  return format($query$
    select * from (
      select s.*, k.is_listed is not null as is_listed
      from (%s) s
      full join (select distinct %s as key, true as is_listed) k on %s
      offset 0
    ) joined
    where joined.scope is not null
  $query$, query, (r.sql).listed_key, (r.sql).has_key);
end
$$;

-- Those rows of `relation` that a segment holds, each with its document's `segment`, `doc`, `length` and `terms`.
create or replace function sqlir.stored_rows_query(r sqlir.report, relation text) returns text
language sql stable as $$
  select format(
    'select s.*, d.segment, d.doc, d.length, d.terms from %I s join %I._stored_documents($3) d on %s',
    relation, r.index_name, (r.sql).same_key)
$$;

-- The same for all its other rows.
create or replace function sqlir.unstored_rows_query(r sqlir.report, relation text) returns text
language sql stable as $$
  select format($query$
    select * from (
      with unstored as materialized (select * from %2$I._unstored_documents($3, $1))
      select s.*, null::int as segment, null::int as doc, d.length, d.terms
      from (select * from %1$I where exists (select from unstored)) s
      full join unstored d on %3$s
      offset 0
    ) joined
    where joined.scope is not null and joined.terms is not null
  $query$, relation, r.index_name, (r.sql).same_key)
$$;

-- The expression by which to group rows by a column: its own equality and order, or those of its text if it has none.
create or replace function sqlir.grouping_expression(r sqlir.report, name text, parameter text) returns text
language sql stable as $$
  select 's.' || quote_ident(parameter)
    || case when sqlir.has_order(sqlir.column_type(r.source, name, parameter)) then '' else '::text' end
$$;

-- Keys from their jsonb, as an array of the type of `sample`.
create or replace function sqlir.typed_keys(r sqlir.report, keys jsonb[], inout sample anycompatiblearray)
language plpgsql stable as $$
begin
  execute format('select %I._typed_keys($1)', r.index_name) into sample using keys;
end
$$;
