-- Setting up an index's schema, and taking turns to change it. All of these run with their caller's privileges.

create or replace function sqlir.is_index(name text) returns boolean
language sql stable as $$
  select exists (
    select from pg_catalog.pg_namespace n
    join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = '_store'
    where n.nspname = name and pg_catalog.obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index')
$$;

-- The schema that holds an index's tables and write path.
create or replace function sqlir.store_of(name text) returns regnamespace
language sql stable set search_path = pg_catalog, pg_temp as $$
  select anchor.relnamespace::regnamespace
  from pg_namespace n
  join pg_class v on v.relnamespace = n.oid and v.relname = '_store'
  join pg_rewrite r on r.ev_class = v.oid
  join pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refclassid = v.tableoid and d.refobjid <> v.oid
  join pg_class anchor on anchor.oid = d.refobjid
  where n.nspname = name
$$;

-- The search_path with which the role of this name starts, if "$user" in it would stand for a schema of that name.
-- The role's new tables would land there, and that schema's relations would hide its own.
create or replace function sqlir.path_of_namesake(name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select p.path
  from pg_roles r,
  coalesce((
    select substr(c.setting, length('search_path=') + 1)
    from pg_db_role_setting s, unnest(s.setconfig) c (setting)
    where s.setrole in (r.oid, 0) and s.setdatabase in ((select oid from pg_database where datname = current_database()), 0)
      and starts_with(c.setting, 'search_path=')
    order by s.setrole = 0, s.setdatabase = 0
    limit 1), '"$user", public') p (path)
  where r.rolname = name and strpos(p.path, '$user') > 0
$$;

create or replace function sqlir.create_index_schemas(name text, store text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.is_index(name) then
    raise exception 'the index "%" exists: choose another name, or run `sqlir drop` or `sqlir rebuild`', name
      using errcode = 'duplicate_schema';
  elsif exists (select from pg_namespace where nspname in (name, store)) or starts_with(name, 'pg_') then
    raise exception 'the schema name "%" is in use, and an index needs a schema of its own: choose another name', name
      using errcode = 'duplicate_schema';
  elsif sqlir.path_of_namesake(name) is not null then
    raise exception 'a role is named "%" too, and would have the index''s schema in its search_path: choose another name, or run: %',
      name, format('alter role %I set search_path = public', name) using errcode = 'duplicate_schema';
  elsif not has_database_privilege(current_database(), 'create') then
    raise exception 'role "%" may not create the index''s schema: ask the database''s owner to run: %',
      current_user, format('grant create on database %I to %I', current_database(), current_user)
      using errcode = 'insufficient_privilege';
  end if;
  execute format('create schema %1$I; comment on schema %1$I is ''sqlir: a full-text index''', name);
  execute format('create schema %1$I; comment on schema %1$I is ''sqlir: the store of an index''', store);
exception when unique_violation then
  raise exception 'the index "%" exists, as another session has just made it: choose another name', name
    using errcode = 'duplicate_schema';
end
$$;

create or replace function sqlir.tune_tables(store regnamespace) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  has_lz4 constant boolean := (select 'lz4' = any (enumvals) from pg_settings s where s.name = 'default_toast_compression');
  a record;
begin
  for a in
    select c.oid::regclass as relation, attname, attstorage
    from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0
    where c.relnamespace = store and c.relkind = 'r'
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
    where relnamespace = store and relkind = 'r'
  loop
    execute format('alter table %s enable row level security', a.relation);
  end loop;
end
$$;

create or replace function sqlir.check_owner(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not sqlir.is_index(name) then
    raise exception 'there is no index "%": `sqlir list` shows those that exist', name using errcode = 'undefined_object';
  elsif not (select pg_has_role(nspowner, 'usage') from pg_namespace where nspname = name) then
    raise exception 'role "%" does not own the index "%": connect as its owner', current_user, name
      using errcode = 'insufficient_privilege';
  end if;
end
$$;

-- Rebuilds, upgrades and drops of one index take turns. This lock stops neither searches nor writers.
create or replace function sqlir.hold_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  store constant regnamespace := sqlir.store_of(name);
begin
  if store is null then
    raise invalid_schema_name;
  end if;
  execute format('lock table %s.state in share update exclusive mode', store);
  -- A write may have left upkeep for the commit, and until that is done the store cannot be altered or dropped.
  if exists (select from pg_trigger where tgrelid = to_regclass(format('%s.requests', store)) and tgname = 'upkeep') then
    execute format('set constraints %1$s.upkeep immediate; set constraints %1$s.upkeep deferred', store);
  end if;
exception when undefined_table or invalid_schema_name then
  raise exception 'there is no index "%": another session has just dropped it', name using errcode = 'undefined_object';
end
$$;

-- For the owner, before taking the index off its source. Nobody else reads or writes either from here on.
create or replace function sqlir.seize_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source regclass;
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  -- Writers and searches lock the source before the index, so this must too.
  source := sqlir.source_of(name);
  if source is not null then
    execute format('lock table %s in access exclusive mode', source);
  end if;
end
$$;
