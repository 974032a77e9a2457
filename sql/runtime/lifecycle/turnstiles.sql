-- A search that has begun goes on to call the index's private functions by name. One that had to wait for a swap would
-- find them gone. So for the last moments before a swap each public function is a turnstile: it first waits for the
-- source, and only then calls either a copy of the old function or the new one.

-- The copies' schema, which goes with the swap.
create or replace function sqlir.turnstile_schema(name text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select replace(sqlir.replacement_of(name), '_next_', '_last_')
$$;

-- Runs as the index's owner, who must own the copies.
create or replace function sqlir.make_turnstiles(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off as $$
declare
  copies constant text := sqlir.turnstile_schema(name);
  p record;
  answer text;
begin
  for p in
    select f.oid, f.proname, f.proretset, (select string_agg('$' || n, ', ') from generate_series(1, f.pronargs) n) as arguments
    from sqlir.index_objects(name) o join pg_proc f on f.tableoid = o.catalog and f.oid = o.id
    where o.is_ours and not o.is_private and f.provolatile <> 'v' and not f.prosecdef
  loop
    execute overlay(pg_get_functiondef(p.oid) placing copies from length('CREATE OR REPLACE FUNCTION ') + 1 for length(quote_ident(name)));
    answer := case when p.proretset then 'return query select * from' else 'return' end;
    perform sqlir.redefine(p.oid, 'plpgsql', format(
      'begin
         perform from %1$s where false;
         if pg_catalog.to_regnamespace(%2$L) is null then %4$s %3$I.%5$I(%6$s); else %4$s %2$I.%5$I(%6$s); end if;
       end', sqlir.source_of(name), copies, name, answer, p.proname, p.arguments));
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
