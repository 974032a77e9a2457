{% import "runtime/lifecycle/macros.sql" as catalog %}
-- A search that has begun goes on to call the index's private functions by name. One that had to wait for a swap would
-- find them gone. So for the last moments before a swap each public function is a turnstile: it first waits for the
-- source, and only then calls either a copy of the old function or the new one.

-- The copies' schema, which goes with the swap.
create or replace function sqlir.turnstile_schema(name text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select {{ catalog.derived_name("sqlir_last_", "name") }}
$$;

-- The statement that makes the same function in another schema.
create or replace function sqlir.definition_in(schema text, routine oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select overlay(
    pg_get_functiondef(p.oid) placing quote_ident(schema)
    from length('CREATE OR REPLACE FUNCTION ') + 1 for length(p.pronamespace::regnamespace::text))
  from pg_proc p where p.oid = routine
$$;

-- Runs as the index's owner, who must own the copies.
create or replace function sqlir.make_turnstiles(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off as $$
declare
  copies constant text := sqlir.turnstile_schema(name);
  source constant pg_class := (select c from pg_class c where c.oid = sqlir.source_of(name));
  p record;
  answer text;
begin
  for p in
    select f.oid, f.proname, f.proretset, (select string_agg('$' || n, ', ') from generate_series(1, f.pronargs) n) as arguments
    from sqlir.index_objects(name) o join pg_proc f on f.tableoid = o.catalog and f.oid = o.id
    where o.is_ours and not o.is_private and f.provolatile <> 'v' and not f.prosecdef
  loop
    execute sqlir.definition_in(copies, p.oid);
    answer := case when p.proretset then 'return query select * from' else 'return' end;
    perform sqlir.redefine(p.oid, 'plpgsql', format(
      'begin
         if pg_catalog.has_schema_privilege(%7$L, ''usage'') then perform from %1$s where false;
         else perform from %3$I._source where false; end if;
         if pg_catalog.to_regnamespace(%2$L) is null then %4$s %3$I.%5$I(%6$s); else %4$s %2$I.%5$I(%6$s); end if;
       end', source.oid::regclass, copies, name, answer, p.proname, p.arguments, (select nspname from pg_namespace where oid = source.relnamespace)));
  end loop;
  execute format('grant usage on schema %1$I to public; grant execute on all functions in schema %1$I to public', copies);
end
$$;

create or replace function sqlir.add_turnstiles(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.source_of(name) is not null and to_regnamespace(sqlir.turnstile_schema(name)) is null then
    execute format('create schema %I authorization %s', sqlir.turnstile_schema(name), sqlir.owner_of(name));
    execute format('comment on schema %I is ''sqlir: the functions of an index that is being replaced''', sqlir.turnstile_schema(name));
    perform sqlir.run_as_owner(name, format('select sqlir.make_turnstiles(%L)', name));
  end if;
end
$$;

-- For a swap that will not come. Runs as the index's owner.
create or replace function sqlir.remove_turnstiles(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off set client_min_messages = warning as $$
declare
  copy oid;
begin
  for copy in select p.oid from pg_proc p where p.pronamespace = to_regnamespace(sqlir.turnstile_schema(name)) loop
    execute sqlir.definition_in(name, copy);
  end loop;
  execute format('drop schema if exists %I cascade', sqlir.turnstile_schema(name));
end
$$;
