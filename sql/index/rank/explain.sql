{% import "index/macros.sql" as m with context %}
{% set columns = "term text, field text, qtf float8, tf float8, df bigint, length float8, share float8" %}
-- Why a row scored as it did. Each model has a function of its own for that, which this finds by name.

create function {{ ix }}._explain(
  wanted {{ key_type }}, query text, model text, parameters jsonb, syntax text, operator text, the_scope {{ scope.argument_type }}
) returns table ({{ columns }})
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q constant {{ ix }}._search := {{ ix }}._start(the_scope);
  models constant text[] := array(
    select substr(p.proname, length('_explain_') + 1)
    from pg_catalog.pg_depend d join pg_catalog.pg_proc p on p.oid = d.objid
    where d.refclassid = 'pg_catalog.pg_namespace'::regclass and d.refobjid = {{ ix | literal }}::regnamespace
      and d.classid = p.tableoid and starts_with(p.proname, '_explain_')
    order by 1);
begin
  if (model = any (models)) is not true then
    perform sqlir.refuse_parameter('model', model, 'one of ' || array_to_string(models, ', '));
  end if;
  return query execute format(
    'select label, $7[field_number], query_weight, occurrences, holders::bigint, row_length, share
     from %I.%I($1, $2, $3, $4, $5, $6) order by place', {{ index.name | literal }}, '_explain_' || model)
  using q, {{ ix }}._by_key(q, wanted), query, syntax, operator, parameters,
    array[{{ index.fields | map(attribute="name") | map("literal") | join(", ") }}];
end
{% endfilter %};

-- In SQL, because PL/pgSQL would not let `length` name both a parameter and a column.
create or replace function {{ ix }}.explain(
  key {{ key_type }}, query text, model text default 'bm25', parameters jsonb default null,
{% for name, p in built_in_parameters.items() %}
  {{ name | ident }} {{ p.sql_type }} default null,
{% endfor %}
  syntax text default 'web', operator text default 'or'{{ m.scope_parameter() }}
) returns table ({{ columns }})
language sql stable as {% filter body %}
  select *
  from {{ ix }}._explain(
    key, query, model,
    sqlir.merge_parameters(parameters, jsonb_build_object(
      {% for name in built_in_parameters %}{{ name | literal }}, {{ name | ident }}{{ ", " if not loop.last else "" }}{% endfor %})),
    syntax, operator, {{ m.scope_argument() }})
{% endfilter %};
{{ m.describe("function", "explain", "each query term's share of a row's score") }}
