-- What any index must mind in a database that has Citus. runtime/citus has the indexes of distributed tables.
--
-- Citus copies new objects to its workers. It cannot keep up with the steps that change an index, so scripts turn that off
-- (see as_one_statement in sqlir/quoting.py), and run_propagated makes the exceptions.

-- Null without Citus.
create or replace function sqlir.is_citus_coordinator() returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if to_regclass('pg_catalog.pg_dist_node') is null then
    return null;
  end if;
  return citus_is_coordinator();
end
$$;

-- Runs statements, which Citus repeats on the workers if this is its coordinator.
create or replace function sqlir.run_propagated(statements text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  is_turned_on constant boolean := sqlir.is_citus_coordinator() and current_setting('citus.enable_ddl_propagation', true) = 'off';
begin
  perform set_config('citus.enable_ddl_propagation', 'on', true) where is_turned_on;
  execute statements;
  perform set_config('citus.enable_ddl_propagation', 'off', true) where is_turned_on;
end
$$;

-- Citus fails to copy a user's view of a ranking unless the workers have its types. A view that names them takes them there.
-- Citus logs in as the current role for that, so this must stay outside run_as_owner, whose role may have no login.
create or replace function sqlir.propagate_types(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.is_citus_coordinator() and not starts_with(name, 'sqlir_') then
    perform sqlir.run_propagated(format(
      'create view %1$I._types as select array[%2$L::regtype, %3$L::regtype]::oid[]; drop view %1$I._types',
      name, format('%I.key', name), format('%I.hit', name)));
  end if;
end
$$;

-- A worker of Citus has a copy of the coordinator's runtime, and not the schema of sqlir.retire.
create or replace function sqlir.retire_own_runtimes() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.is_citus_coordinator() is not false then
    perform sqlir.retire();
  end if;
end
$$;

-- Citus hides shards from a client's queries of pg_class. A node that writes to its own shard does so in the client's
-- session, and the triggers there must find their table.
create or replace function sqlir.show_shard_to_triggers(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  handler regprocedure;
begin
  if sqlir.is_citus_coordinator() is null then
    return;
  end if;
  for handler in
    select p.oid from pg_proc p
    where p.pronamespace = sqlir.store_of(name) and p.prorettype = 'trigger'::regtype and relation_is_a_known_shard(sqlir.source_of(name))
      and ('citus.override_table_visibility=off' = any (p.proconfig)) is not true
  loop
    execute format('alter function %s set citus.override_table_visibility = off', handler);
  end loop;
end
$$;

-- For a trigger. Those of a shard have the setting above, and in a client's session Citus may be copying the statement's
-- other rows to other nodes. It would fail to hand the savepoint of an EXCEPTION clause on to them.
create or replace function sqlir.may_set_savepoint() returns boolean
language sql stable as $$
  select pg_catalog.current_setting('citus.override_table_visibility', true) is distinct from 'off'
    or pg_catalog.starts_with(pg_catalog.current_setting('application_name'), 'citus_internal')
$$;
