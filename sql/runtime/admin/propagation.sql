-- Citus copies new objects to its workers. It cannot keep up with the steps that change an index, so scripts turn that off
-- (see as_one_statement in sqlir/quoting.py), and these make the exceptions.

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
