{% import "runtime/lifecycle/macros.sql" as catalog %}
-- What is installed of an index of any format. It needs no runtime and no privilege.
select {{ catalog.version("n.oid") }}::text as version,
  {{ catalog.own_models("n.oid") }}::text as formulas,
  {{ catalog.present_columns("n.oid", "store.id") }} as columns,
  store.id as store_id, source.oid as source_id, source_schema.nspname as source_schema, source.relname as source_table,
  pg_has_role(n.nspowner, 'usage') as is_owned, pg_has_role(source.relowner, 'usage') as is_source_owned,
  exists (select from pg_namespace t where t.nspname = {{ catalog.derived_name("sqlir_last_", "n.nspname") }}) as was_interrupted
from pg_namespace n
cross join lateral (select {{ catalog.store("n.oid") }}) store (id)
left join pg_class source on source.oid = {{ catalog.source("n.oid", "store.id") }}
left join pg_namespace source_schema on source_schema.oid = source.relnamespace
where n.nspname = {{ name | literal }}
