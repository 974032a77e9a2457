-- Adds an index's triggers, or puts them back. If it changes any, writers wait until the transaction ends. `linked` is
-- null without related tables.
create or replace function sqlir.watch(name text, trigger_prefix text, linked regclass[], is_current boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  store constant regnamespace := sqlir.store_of(name);
  source constant regclass := sqlir.source_of(name);
begin
  perform sqlir.check_source(source, sqlir.key_columns(name));
  if not is_current then
    perform sqlir.check_visible(source);
  end if;
  perform sqlir.set_triggers(name, trigger_prefix);
  if linked is not null then
    perform sqlir.set_link_triggers(store, trigger_prefix, linked);
  end if;
  perform sqlir.shield_store(store);
  -- The last step of every full restore is to refresh materialized views.
  if not exists (select from pg_class c where c.oid = to_regclass(format('%s.after_restore', store)) and c.relispopulated) then
    execute format(
      'drop materialized view if exists %1$s.after_restore; create materialized view %1$s.after_restore as select %1$s.settle_after_restore()', store);
  end if;
  perform sqlir.conceal_store(store, (select bool_or(c.relrowsecurity) from pg_class c where c.oid = any (coalesce(linked, array[source]))));
end
$$;
