-- What an administrator watches. It reads catalogs first, so it also shows an index whose table is gone.

-- Null once the table has been dropped.
create or replace function sqlir.source_of(name text) returns regclass
language sql stable set search_path = pg_catalog, pg_temp as $$
  select d.refobjid::regclass
  from pg_namespace n
  join pg_class v on v.relnamespace = n.oid and v.relname = '_source_table'
  join pg_rewrite r on r.ev_class = v.oid
  join pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refclassid = v.tableoid and d.refobjid <> v.oid
  where n.nspname = name
$$;

-- Why searches are refused, with the remedy. Null if they are not.
create or replace function sqlir.refusal(name text) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if to_regclass(format('%I._source_versions', name)) is null then
    return format('the table of the index "%s", or a column that it reads, was dropped: run `sqlir drop %1$s`', name);
  end if;
  execute format('select %I._verify()', name);
  return null;
exception when object_not_in_prerequisite_state then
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
  health := coalesce(sqlir.refusal(name), 'ok');
  execute format(
    'select s.documents + p.documents, s.segments, p.entries
     from (select coalesce(sum(documents), 0) as documents, count(*) as segments from %1$I._segments) s,
       (select coalesce(sum(sign), 0) as documents, count(*) as entries from %1$I._pending) p', name)
  into rows, segments, pending;
exception when insufficient_privilege or invalid_schema_name or undefined_table or undefined_function then
  health := sqlerrm;
end
$$;

create or replace view sqlir.status with (security_invoker) as
select n.nspname::text as index, sqlir.source_of(n.nspname) as source, pg_get_userbyid(n.nspowner)::text as owner, s.rows,
  (select sum(pg_total_relation_size(c.oid))::bigint from pg_class c where c.relnamespace = n.oid and c.relkind = 'r') as bytes,
  s.segments, s.pending, s.health
from pg_namespace n, sqlir.index_status(n.nspname) s
where obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index';
comment on view sqlir.status is 'Each index''s size, segments, pending entries and health';
grant select on sqlir.status to public;
