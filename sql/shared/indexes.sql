-- Setting up, guarding and removing an index's schema. All of these run with their caller's privileges.

create or replace function sqlir.is_index(name text) returns boolean
language sql stable as $$
  select exists (
    select from pg_catalog.pg_namespace n
    join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = '_state'
    where n.nspname = name and pg_catalog.obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index')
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
exception when unique_violation then
  raise exception 'the index "%" exists, as another session has just made it: choose another name', name
    using errcode = 'duplicate_schema';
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
  -- pg_read_all_data gives its members every table, but no row that a policy hides. With no policy, that is all rows.
  for a in
    select oid::regclass as relation from pg_class
    where relnamespace = quote_ident(name)::regnamespace and relkind = 'r' and starts_with(relname, '_')
  loop
    execute format('alter table %s enable row level security', a.relation);
  end loop;
end
$$;

-- Rebuilds, upgrades and drops of one index take turns. This lock stops neither searches nor writers.
create or replace function sqlir.hold_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('lock table %I._state in share update exclusive mode', name);
  -- A write to a partition may have left work for the commit, and until that is done _state cannot be altered or dropped.
  if exists (select from pg_trigger where tgrelid = format('%I._state', name)::regclass and tgname = 'settle') then
    execute format('set constraints %1$I.settle immediate; set constraints %1$I.settle deferred', name);
  end if;
exception when undefined_table or invalid_schema_name then
  raise exception 'there is no index "%": another session has just dropped it', name using errcode = 'undefined_object';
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
  perform sqlir.hold_index(name);
  -- Writers and searches lock the source before the index, so this must too.
  source := sqlir.source_of(name);
  if source is not null then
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
  perform sqlir.hold_index(name);
  -- A writer inside the trigger would fail when the functions that it is running vanish.
  if exists (select from pg_trigger where tgfoid = to_regproc(format('%I._on_write', name))) then
    execute format('lock table %s in share mode', sqlir.source_of(name));
  end if;
  for o in
    select kind, string_agg(identity, ', ') as identity from sqlir.index_objects(name)  -- One type may hold another.
    where kind in ('function', 'type') and starts_with(object_name, '_') and object_name <> all (kept)
    group by kind
    order by kind
  loop
    execute format('drop %s %s', o.kind, o.identity);
  end loop;
end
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
