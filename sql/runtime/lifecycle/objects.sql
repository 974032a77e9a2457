-- Which objects make up an index, and what users have built on them.

-- What is in an index's schemas. Private objects are in its store or start with an underscore; public ones that sqlir
-- made have a comment that says so.
create or replace function sqlir.index_objects(name text)
returns table (catalog regclass, id oid, kind text, object_name text, identity text, is_private boolean, is_ours boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select d.classid::regclass, d.objid, o.type, named.name, o.identity, private.is_so,
    private.is_so or coalesce(starts_with(obj_description(d.objid, d.classid::regclass::name), 'sqlir: '), false)
  from sqlir.store_of($1) store,
    pg_depend d,
    pg_identify_object(d.classid, d.objid, 0) o,
    lateral (select coalesce((select proname::text from pg_proc where d.classid = tableoid and oid = d.objid), o.name)) named (name),
    lateral (select starts_with(named.name, '_') or d.refobjid is not distinct from store) private (is_so)
  where d.refclassid = 'pg_namespace'::regclass and d.refobjid = any (array[quote_ident($1)::regnamespace, store]::oid[])
    and d.deptype = 'n'
$$;

-- The objects of users that depend on a part of the index.
create or replace function sqlir.dependents(name text)
returns table (part oid, part_name text, is_private boolean, catalog regclass, id oid, description text)
language sql stable set search_path = pg_catalog, pg_temp set jit = off as $$
  with ours as materialized (select * from sqlir.index_objects($1) o where o.is_ours),
  -- A relation has a row type, a composite type has a relation, and every type has an array.
  forms as materialized (
    select o.id as part, o.object_name, o.is_private, form.catalog, form.id
    from ours o
    left join pg_class c on c.tableoid = o.catalog and c.oid = o.id
    left join pg_type t on t.oid = case when o.catalog = 'pg_type'::regclass then o.id else c.reltype end,
    lateral (values (o.catalog, o.id), ('pg_type', t.oid), ('pg_type', t.typarray), ('pg_class', t.typrelid)) form (catalog, id)
    where form.id <> 0
  ),
  dependencies as materialized (
    select f.part, f.object_name, f.is_private, dependent.catalog, dependent.id
    from forms f,
    lateral (select * from pg_depend d where d.refclassid = f.catalog and d.refobjid = f.id and d.deptype = 'n' offset 0) d,
    lateral (select (select r.ev_class from pg_rewrite r where r.tableoid = d.classid and r.oid = d.objid)) rule (relation),
    lateral (
      select case when rule.relation is null then d.classid::regclass else 'pg_class' end, coalesce(rule.relation, d.objid)
    ) dependent (catalog, id)
    where (dependent.catalog, dependent.id) not in (select catalog, id from forms)
  )
  select distinct d.part, d.object_name, d.is_private, d.catalog, d.id, o.type || ' ' || o.identity
  from dependencies d, pg_identify_object(d.catalog, d.id, 0) o
  -- A trigger is the index's if its function is, and a default, constraint, policy or index if its table is.
  where o.schema is distinct from sqlir.turnstile_schema($1) and not exists (
    select from (
      select 'pg_proc'::regclass, t.tgfoid from pg_trigger t where t.tableoid = d.catalog and t.oid = d.id
      union all
      select a.refclassid, a.refobjid from pg_depend a where a.classid = d.catalog and a.objid = d.id and a.deptype = 'a'
    ) holder (catalog, id)
    where (holder.catalog, holder.id) in (select catalog, id from forms)
    offset 0)
$$;
