-- Reading an index's whole source again, into the tables that it has. Searches use the old contents until the commit.

-- Adds the triggers that are missing. Only if it changes any do writers wait, until the transaction ends.
create or replace function sqlir.restore_triggers(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  perform sqlir.run_as_owner(name, format('select sqlir.lock_patiently(%L, array[%L])', name, format('select %s.watch()', sqlir.store_of(name))));
end
$$;

create or replace function sqlir.rebuild_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.restore_triggers(name);
  perform sqlir.check_snapshot(sqlir.source_of(name));
  perform sqlir.run_as_owner(name, format('select %1$s.build(); select %1$s.catch_up(); select %1$s.finish()', sqlir.store_of(name)));
end
$$;
