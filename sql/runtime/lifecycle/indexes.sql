{% import "runtime/lifecycle/macros.sql" as catalog %}
-- Finding an index and setting up its schemas. All of these run with their caller's privileges.

create or replace function sqlir.is_index(name text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (select from pg_namespace n where n.nspname = name and obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index')
$$;

-- The schema that holds an index's tables and write path. Null for format 1, which has none.
create or replace function sqlir.store_of(name text) returns regnamespace
language sql stable set search_path = pg_catalog, pg_temp as $$
  select {{ catalog.store("n.oid") | indent(4) }}::regnamespace
  from pg_namespace n where n.nspname = name
$$;

-- The SQL for one of an index's tables or upkeep functions, in any format.
create or replace function sqlir.stored(name text, part text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(sqlir.store_of(name)::text || '.' || quote_ident(part), format('%I.%I', name, '_' || part))
$$;

-- Null once the table has been dropped, and while the index is suspended.
create or replace function sqlir.source_of(name text) returns regclass
language sql stable set search_path = pg_catalog, pg_temp as $$
  select {{ catalog.source("n.oid", "store") | indent(4) }}::regclass
  from pg_namespace n, sqlir.store_of(name) store where n.nspname = name
$$;

create or replace function sqlir.owner_of(name text) returns regrole
language sql stable set search_path = pg_catalog, pg_temp as $$
  select nspowner::regrole from pg_namespace where nspname = name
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

create or replace function sqlir.check_new_schema(name text, store text default null) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if exists (select from pg_namespace where nspname in (name, store)) or starts_with(name, 'pg_') then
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
end
$$;

create or replace function sqlir.create_index_schemas(name text, store text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if sqlir.is_index(name) then
    raise exception 'the index "%" exists: choose another name, or run `sqlir drop` or `sqlir rebuild`', name
      using errcode = 'duplicate_schema';
  end if;
  perform sqlir.check_new_schema(name, store);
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
  a record;
begin
  for a in
    select c.oid::regclass as relation, attname
    from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0
    where c.relnamespace = store and c.relkind = 'r'
  loop
    -- EXPLAIN would show hidden terms through the planner's statistics, and no plan of ours needs them.
    execute format('alter table %s alter %I set statistics 0', a.relation, a.attname);
  end loop;
end
$$;

create or replace function sqlir.check_owner(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not sqlir.is_index(name) then
    raise exception 'there is no index "%": `sqlir list` shows those that exist', name using errcode = 'undefined_object';
  elsif not pg_has_role(sqlir.owner_of(name), 'usage') then
    raise exception 'role "%" does not own the index "%": connect as its owner', current_user, name
      using errcode = 'insufficient_privilege';
  end if;
end
$$;
