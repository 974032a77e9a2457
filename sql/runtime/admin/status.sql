{% import "runtime/lifecycle/macros.sql" as catalog %}
-- What an administrator watches. It reads catalogs first, so it also shows an index whose table is gone.

-- Why none of an index's functions can run, with the remedy. Null if they can.
create or replace function sqlir.orphaned(name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('a table or column that the index "%s" reads was dropped: make it again and run `sqlir rebuild %1$s`, '
    'take it out with `sqlir alter %1$s --drop-field NAME`, or run `sqlir drop %1$s`', name)
  where not exists (
    select from pg_class c join pg_namespace n on n.oid = c.relnamespace where n.nspname = name and c.relname = '_source')
$$;

-- Counts would tell about rows that the caller may not read, so only the index's owner and its members get them.
--
-- The owner can put any code into an index, and the caller may be a superuser. So the report comes from a function
-- that runs with the owner's rights, and whatever that function changes, such as the session's settings, is rolled back.
create or replace function sqlir.index_status(name text, out rows bigint, out segments bigint, out pending bigint, out health text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  owner constant oid := (select nspowner from pg_namespace where nspname = name);
  store constant regnamespace := sqlir.store_of(name);
  report jsonb;
begin
  if not pg_has_role(owner, 'usage') then
    return;
  end if;
  health := coalesce(
    (select {{ catalog.lost_comments_remedy("n") | indent(5) }}
     from pg_namespace n where n.nspname = name and not sqlir.is_index(name)),
    sqlir.orphaned(name), sqlir.outdated(name));
  if health is not null then
    return;
  elsif not exists (
    select from pg_proc p
    where p.pronamespace = store and p.proname = 'status'
    having bool_and(p.prosecdef and p.proowner = owner and p.prorettype = 'jsonb'::regtype))
  then
    health := 'its functions are not as sqlir made them: run `sqlir install`';
    return;
  end if;
  execute format('select %s.status($1)', store) into report using name;
  raise sqlstate 'SQ000';
exception
  when sqlstate 'SQ000' then
    select r.* into rows, segments, pending, health
    from jsonb_to_record(report) r (rows bigint, segments bigint, pending bigint, health text);
    health := coalesce(nullif(health, 'ok'), sqlir.interrupted(name), 'ok');
  when others then
    -- One broken index must not hide the others.
    health := sqlerrm;
end
$$;

-- It leaves out a build's scratch table, which is locked while a build runs.
create or replace function sqlir.index_bytes(name text) returns bigint
language sql stable set search_path = pg_catalog, pg_temp as $$
  select sum(pg_total_relation_size(c.oid))::bigint from pg_namespace n, pg_class c
  where n.nspname = name and c.relnamespace in (n.oid, sqlir.store_of(name)) and c.relkind = 'r' and c.relpersistence = 'p'
$$;
