-- Adds the triggers, or puts them back. If it changes any, writers wait until the transaction ends. With `is_current`
-- the caller vouches that the index agrees with its source.
create function {{ store }}.watch(is_current boolean default false) returns void
language plpgsql set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  source constant regclass := (select t.source from {{ store }}.source_table t);
begin
  perform sqlir.check_source(source, sqlir.key_columns({{ index.name | literal }}));
  if not is_current then
    perform sqlir.check_visible(source);
  end if;
  perform sqlir.set_triggers({{ index.name | literal }}, {{ trigger_prefix | literal }});
{% if index.links %}
  perform sqlir.set_link_triggers({{ store | literal }}, {{ trigger_prefix | literal }}, {{ store }}.linked_tables());
{% endif %}
  perform sqlir.shield_store({{ store | literal }});
  if not exists (select from pg_class c where c.oid = to_regclass({{ (store ~ ".after_restore") | literal }}) and c.relispopulated) then
    drop materialized view if exists {{ store }}.after_restore;
    create materialized view {{ store }}.after_restore as select {{ store }}.settle_after_restore();
  end if;
  perform sqlir.conceal_store({{ store | literal }}, (select bool_or(c.relrowsecurity) from pg_class c where c.oid = {{ "any (" ~ store ~ ".linked_tables())" if index.links else "source" }}));
  if is_current then
    perform {{ store }}.settle_relations(0, true);
  end if;
end
{% endfilter %};

-- Part of a store is no use: without its postings, say, an index would agree with its table and find nothing. So
-- when somebody truncates one of its tables, all are emptied.
create or replace function {{ store }}.on_truncate() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  shielded regclass;
begin
  for shielded in
    select c.oid from pg_trigger t join pg_class c on c.oid = t.tgrelid
    where t.tgname = 'on_truncate' and c.relnamespace = {{ store | literal }}::regnamespace and tg_table_schema = {{ store_name | literal }}
  loop
    execute format('delete from %s where true', shielded);
  end loop;
  return null;
end
{% endfilter %};
