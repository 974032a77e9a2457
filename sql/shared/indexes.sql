-- Setting up, guarding and removing an index's schema. All of these run with their caller's privileges.

create or replace function sqlir.is_index(name text) returns boolean
language sql stable as $$
  select exists (
    select from pg_catalog.pg_namespace n
    join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = '_state'
    where n.nspname = name and pg_catalog.obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index')
$$;

create or replace function sqlir.check_source(source regclass, key_columns text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  relation pg_class := (select c from pg_class c where c.oid = source);
begin
  if relation.relkind not in ('r', 'p') then
    raise exception '% is not a table: index the table that it reads', source using errcode = 'wrong_object_type';
  elsif relation.relpersistence <> 'p' then
    raise exception '% is temporary or unlogged, and its index would outlive its rows: make it a logged table', source
      using errcode = 'wrong_object_type';
  elsif not pg_has_role(relation.relowner, 'usage') then
    raise exception 'role "%" does not own %, and so may not add triggers to it: connect as its owner "%"',
      current_user, source, pg_get_userbyid(relation.relowner) using errcode = 'insufficient_privilege';
  elsif relation.relkind = 'r' and exists (select from pg_inherits where inhparent = source) then
    raise exception '% has inheritance children, whose writes fire none of its triggers: index each child', source
      using errcode = 'wrong_object_type';
  end if;
  -- Any unique index on some of the key's columns makes the key unique.
  if exists (select from pg_attribute where attrelid = source and attname = any (key_columns) and not attnotnull)
    or not exists (
      select from pg_index i
      where i.indrelid = source and i.indisunique and i.indisvalid and i.indpred is null
        and (i.indkey::int2[])[:i.indnkeyatts - 1]
          <@ array(select attnum from pg_attribute where attrelid = source and attname = any (key_columns)))
  then
    raise exception '(%) is no key of %: name columns that are NOT NULL and have a unique index',
      array_to_string(key_columns, ', '), source using errcode = 'invalid_table_definition';
  end if;
end
$$;

create or replace function sqlir.create_index_schema(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.is_index(name) then
    raise exception 'the index "%" exists: choose another name, or run `sqlir drop` or `sqlir rebuild`', name
      using errcode = 'duplicate_schema';
  elsif exists (select from pg_namespace where nspname = name) or starts_with(name, 'pg_') then
    raise exception 'the schema name "%" is in use, and an index needs a schema of its own: choose another name', name
      using errcode = 'duplicate_schema';
  elsif not has_database_privilege(current_database(), 'create') then
    raise exception 'role "%" may not create the index''s schema: ask the database''s owner to run: %',
      current_user, format('grant create on database %I to %I', current_database(), current_user)
      using errcode = 'insufficient_privilege';
  end if;
  execute format('create schema %1$I; comment on schema %1$I is ''sqlir: a full-text index''', name);
end
$$;

create or replace function sqlir.tune_tables(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  has_lz4 constant boolean := (select 'lz4' = any (enumvals) from pg_settings s where s.name = 'default_toast_compression');
  a record;
begin
  for a in
    select c.oid::regclass as relation, attname, attstorage
    from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0
    where c.relnamespace = quote_ident(name)::regnamespace and c.relkind = 'r' and starts_with(c.relname, '_')
  loop
    -- EXPLAIN would show hidden terms through the planner's statistics, and no plan of ours needs them.
    execute format('alter table %s alter %I set statistics 0', a.relation, a.attname);
    if has_lz4 and a.attstorage = 'x' then
      execute format('alter table %s alter %I set compression lz4', a.relation, a.attname);
    end if;
  end loop;
end
$$;

-- What sqlir made in an index's schema: private objects start with an underscore, and public ones have a comment.
create or replace function sqlir.index_objects(name text)
returns table (catalog regclass, id oid, kind text, object_name text, identity text, is_ours boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select d.classid::regclass, d.objid, o.type, named.name, o.identity,
    starts_with(named.name, '_')
      or coalesce(starts_with(obj_description(d.objid, d.classid::regclass::name), 'sqlir: '), false)
  from pg_depend d,
    pg_identify_object(d.classid, d.objid, 0) o,
    lateral (select coalesce((select proname::text from pg_proc where d.classid = tableoid and oid = d.objid), o.name)) named (name)
  where d.refclassid = 'pg_namespace'::regclass and d.refobjid = quote_ident($1)::regnamespace
    and d.deptype = 'n'
$$;

-- USAGE on the schema is the one privilege that a searcher needs. Whatever default privileges gave is taken back:
-- tables are the owner's alone, and so is every function that is not STABLE, which is to say that could write.
create or replace function sqlir.set_privileges(name text, owners_views text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  o record;
  grantee text;
begin
  for o in
    select 'table' as kind, c.oid::regclass::text as identity, c.relowner as owner, c.relacl as acl,
      case when c.relkind = 'v' and c.relname <> all (owners_views) then 'select' end as open_to_all
    from pg_class c
    where c.relnamespace = quote_ident(name)::regnamespace and c.relkind in ('r', 'v', 'S')
      and (starts_with(c.relname, '_') or c.relkind = 'v' and starts_with(obj_description(c.oid, 'pg_class'), 'sqlir: '))
    union all
    select 'routine', p.oid::regprocedure::text, p.proowner, coalesce(p.proacl, acldefault('f', p.proowner)),
      case when p.provolatile <> 'v' and not p.prosecdef then 'execute' end
    from sqlir.index_objects(name) i join pg_proc p on i.catalog = p.tableoid and i.id = p.oid
    where i.is_ours
  loop
    for grantee in
      select distinct case a.grantee when 0 then 'public' else a.grantee::regrole::text end
      from aclexplode(o.acl) a
      where a.grantee <> o.owner and lower(a.privilege_type) is distinct from o.open_to_all
    loop
      execute format('revoke all on %s %s from %s cascade', o.kind, o.identity, grantee);
    end loop;
    if o.open_to_all is not null then
      execute format('grant %s on %s %s to public', o.open_to_all, o.kind, o.identity);
    end if;
  end loop;
end
$$;

-- Drops the index and its triggers, but nothing that a user put in its schema or built on it.
create or replace function sqlir.drop_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  obstacle text;
  source regclass;
begin
  if not sqlir.is_index(name) then
    raise exception 'there is no index "%": `sqlir list` shows those that exist', name using errcode = 'undefined_object';
  elsif not (select pg_has_role(nspowner, 'usage') from pg_namespace where nspname = name) then
    raise exception 'role "%" does not own the index "%": connect as its owner', current_user, name
      using errcode = 'insufficient_privilege';
  end if;
  -- Writers and searches lock the source before the index, so this must too.
  if to_regclass(format('%I._source_table', name)) is not null then
    execute format('select source from %I._source_table', name) into source;
    execute format('lock table %s in access exclusive mode', source);
  end if;

  with objects as materialized (select * from sqlir.index_objects(name)),
  parts as (
    select catalog, id from objects
    union all
    select 'pg_type', unnest(array[t.oid, t.typarray]) from pg_type t where t.typnamespace = quote_ident(name)::regnamespace
  ),
  dependents as (
    select coalesce(r.ev_class, d.objid) as id, case when r.oid is null then d.classid else 'pg_class'::regclass end as catalog
    from parts p
    join pg_depend d on d.refclassid = p.catalog and d.refobjid = p.id and d.deptype = 'n'
    left join pg_rewrite r on d.classid = r.tableoid and d.objid = r.oid
    where d.classid not in ('pg_trigger'::regclass, 'pg_attrdef'::regclass)
  )
  select min(description) into obstacle from (
    select kind || ' ' || identity from objects where not is_ours
    union all
    select o.type || ' ' || o.identity
    from dependents d, pg_identify_object(d.catalog, d.id, 0) o
    where o.schema is distinct from quote_ident(drop_index.name)
  ) found (description);
  if obstacle is not null then
    raise exception 'dropping the index "%" would drop % too: drop or move that first', name, obstacle
      using errcode = 'dependent_objects_still_exist';
  end if;
  execute format('drop schema %I cascade', name);
end
$$;

-- Takes away private functions, types and views that are about to be made again. Public ones are replaced in place,
-- so that users' views on them survive.
create or replace function sqlir.drop_private_functions(name text, kept text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  o record;
begin
  for o in
    select kind, identity from sqlir.index_objects(name)
    where kind in ('function', 'type') and starts_with(object_name, '_') and object_name <> all (kept)
    order by kind
  loop
    execute format('drop %s %s', o.kind, o.identity);
  end loop;
end
$$;

-- The tables whose rows show through `source`, in a stable order.
create or replace function sqlir.partitions(source regclass) returns regclass[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  with recursive below (id) as (
    select inhrelid from pg_inherits where inhparent = source
    union all
    select inhrelid from below join pg_inherits on inhparent = below.id
  )
  select array(select id::regclass from below order by id)
$$;

create or replace function sqlir.refuse_parameter(name text, value text, allowed text) returns void
language plpgsql stable as $$
begin
  raise exception '% is %: it must be %', name, coalesce(value, 'null'), allowed using errcode = 'invalid_parameter_value';
end
$$;

create or replace function sqlir.refuse_stale(name text, cause text) returns void
language plpgsql stable as $$
begin
  raise exception 'the index "%" cannot be searched, because %: run `sqlir rebuild %`', name, cause, name
    using errcode = 'object_not_in_prerequisite_state';
end
$$;

-- A snapshot that is older than the triggers could miss rows, unless the table is new in this transaction.
create or replace function sqlir.check_snapshot(source regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('transaction_isolation') in ('repeatable read', 'serializable')
    and (select age(xmin) > 0 from pg_type where typrelid = source)
  then
    raise exception 'an index cannot be built in a % transaction, which may miss rows: use READ COMMITTED',
      upper(current_setting('transaction_isolation')) using errcode = 'invalid_transaction_state';
  end if;
end
$$;
