-- What an administrator watches. It reads catalogs first, so it also shows an index whose table is gone.

-- Why none of an index's functions can run, with the remedy. Null if they can.
create or replace function sqlir.orphaned(name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('the table of the index "%s", or a column that it reads, was dropped: run `sqlir drop %1$s`', name)
  where not exists (
    select from pg_class c where c.relnamespace = sqlir.store_of(name) and c.relname = 'source_versions')
$$;

create or replace function sqlir.refuse_stale(name text, cause text) returns void
language plpgsql stable as $$
begin
  raise exception 'the index "%" cannot be searched, because %: run `sqlir rebuild %`', name, cause, name
    using errcode = 'object_not_in_prerequisite_state';
end
$$;

-- 'ok', or what is wrong and its remedy. Whatever stops searches comes first.
create or replace function sqlir.health(name text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp set client_min_messages = error as $$
declare
  source constant regclass := sqlir.source_of(name);
  store constant regnamespace := sqlir.store_of(name);
  answer text := sqlir.orphaned(name);
begin
  if answer is not null then
    return answer;
  elsif (select relowner from pg_class where oid = source) <> (select nspowner from pg_namespace where nspname = name) then
    return 'its table has a new owner: run `sqlir install` as a member of both roles, to hand the index over';
  end if;
  execute format('select definition ->> ''name'' from %s.state', store) into answer;
  if answer <> name then
    return format('it was renamed from "%s": run `sqlir install`', answer);
  end if;
  execute format('select %I._verify()', name);
  perform sqlir.check_source(source, sqlir.key_columns(name));
  execute format('select ''many pending writes'' from %s.pending group by scope having count(*) > 10000', store) into answer;
  if answer is null and (select relkind = 'p' from pg_class where oid = source) then
    execute format(
      'select ''partitions that were restored or rewritten'' from %s.compare_partitions(8 << 20) where fingerprint is null', store)
    into answer;
  end if;
  return coalesce('searches are slowed by ' || answer || format(': run `sqlir optimize %s`', name), 'ok');
exception when object_not_in_prerequisite_state or invalid_table_definition then
  return sqlerrm;
end
$$;

-- Counts would tell about rows that the caller may not read, so only the index's owner gets them.
create or replace function sqlir.index_status(name text, out rows bigint, out segments bigint, out pending bigint, out health text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not (select pg_has_role(nspowner, 'usage') from pg_namespace where nspname = name) then
    return;
  end if;
  health := sqlir.health(name);
  execute format(
    'select s.documents + p.documents, s.segments, p.entries
     from (select coalesce(sum(documents), 0) as documents, count(*) as segments from %1$s.segments) s,
       (select coalesce(sum(sign), 0) as documents, count(*) as entries from %1$s.pending) p', sqlir.store_of(name))
  into rows, segments, pending;
exception when syntax_error_or_access_rule_violation or invalid_schema_name then
  -- One broken index must not hide the others.
  health := sqlerrm;
end
$$;

-- The size leaves out a build's scratch table, which is locked while a build runs.
create or replace view sqlir.status with (security_invoker) as
select n.nspname::text as index, sqlir.source_of(n.nspname) as source, pg_get_userbyid(n.nspowner)::text as owner, s.rows,
  (select sum(pg_total_relation_size(c.oid))::bigint from pg_class c
   where c.relnamespace in (n.oid, sqlir.store_of(n.nspname)) and c.relkind = 'r' and c.relpersistence = 'p') as bytes,
  s.segments, s.pending, s.health
from pg_namespace n, sqlir.index_status(n.nspname) s
where obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index';
comment on view sqlir.status is 'Each index''s size, segments, pending entries and health';
grant select on sqlir.status to public;
