{% set mark = "sqlir: an index over shards" %}
-- The shards of a partitioned table that has postgres_fdw partitions. Each partition is one, and has an ordinary index
-- beside its rows. The coordinator stores no list of them: the catalog says where they are at each search.

create or replace function sqlir.is_sharded(name text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (select from pg_namespace n where n.nspname = name and obj_description(n.oid, 'pg_namespace') = '{{ mark }}')
$$;

create or replace function sqlir.option(options text[], name text) returns text
language plpgsql immutable parallel safe as $$
declare
  option text;
begin
  foreach option in array coalesce(options, '{}') loop
    if starts_with(option, name || '=') then
      return substr(option, length(name) + 2);
    end if;
  end loop;
  return null;
end
$$;

create or replace function sqlir.digest(parts text[]) returns text
language sql stable parallel safe as $$
  select pg_catalog.left(pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(parts::text, 'UTF8')), 'hex'), 16)
$$;

-- A link's name changes with the role, the server's address and the remote user, so that no connection outlives them.
create or replace function sqlir.shards_of(name text, source regclass) returns sqlir.shard[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  found_shard record;
  shards sqlir.shard[] := '{}';
begin
  for found_shard in
    select t.relid, s.srvname, s.srvoptions,
      coalesce(sqlir.option(f.ftoptions, 'schema_name'), n.nspname) as schema, coalesce(sqlir.option(f.ftoptions, 'table_name'), c.relname) as table,
      (select w.fdwhandler::regproc::text ~ '(^|[.])postgres_fdw_handler$' from pg_foreign_data_wrapper w where w.oid = s.srvfdw) as is_postgres,
      (select array[u.umid::text, sqlir.option(u.umoptions, 'user')] from pg_user_mappings u
       where u.srvid = s.oid and (u.usename = current_user or u.umuser = 0) order by u.umuser desc limit 1) as mapping,
      has_server_privilege(s.oid, 'usage') as may_use
    from pg_partition_tree(source) t
    join pg_class c on c.oid = t.relid and c.relkind <> 'p'
    join pg_namespace n on n.oid = c.relnamespace
    left join pg_foreign_table f on f.ftrelid = c.oid
    left join pg_foreign_server s on s.oid = f.ftserver
    order by t.relid
  loop
    if found_shard.srvname is null then
      null;
    elsif not found_shard.is_postgres then
      raise exception 'the partition % is a foreign table, and not of postgres_fdw: sqlir cannot index it', found_shard.relid
        using errcode = 'feature_not_supported';
    elsif not found_shard.may_use then
      raise exception 'role "%" may not use the server of the shard %: ask its owner to run: %', current_user, found_shard.relid,
        format('grant usage on foreign server %I to %I', found_shard.srvname, current_user) using errcode = 'insufficient_privilege';
    elsif found_shard.mapping is null then
      raise exception 'role "%" has no user mapping for the server "%" of the shard %', current_user, found_shard.srvname, found_shard.relid
        using errcode = 'undefined_object';
    end if;
    shards := shards || row(
      found_shard.relid, found_shard.schema, found_shard.table, 'sqlir_shard_' || sqlir.digest(array[name, found_shard.schema, found_shard.table]),
      found_shard.srvname,
      case when found_shard.srvname is not null then
        'sqlir_' || sqlir.digest(array[found_shard.relid::oid::text, current_user, found_shard.srvname] || found_shard.mapping || found_shard.srvoptions)
      end
    )::sqlir.shard;
  end loop;
  return shards;
end
$$;

-- What must hold before any shard is indexed. Each shard then checks its own table.
create or replace function sqlir.check_sharded_source(source regclass, key_columns text[], columns text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  missing constant text := (
    select min(coalesce(a.attname, 'an expression'))
    from pg_partition_tree(source) t
    join pg_partitioned_table p on p.partrelid = t.relid
    cross join unnest(p.partattrs::int2[]) k (attnum)
    left join pg_attribute a on (a.attrelid, a.attnum) = (t.relid, k.attnum)
    where (a.attname = any (key_columns)) is not true);
  renamed constant text := (
    select min(format('%I of %s', a.attname, t.relid))
    from pg_partition_tree(source) t join pg_attribute a on a.attrelid = t.relid
    where a.attname = any (columns) and sqlir.option(a.attfdwoptions, 'column_name') <> a.attname);
begin
  if not (select pg_has_role(c.relowner, 'usage') from pg_class c where c.oid = source) then
    raise exception 'role "%" does not own %: connect as its owner', current_user, source using errcode = 'insufficient_privilege';
  elsif missing is not null then
    raise exception '% is partitioned by %, which the key (%) lacks: two shards could then have the same key',
      source, missing, array_to_string(key_columns, ', ') using errcode = 'invalid_table_definition';
  elsif renamed is not null then
    raise exception 'the column % has another name on its server: give it the same one there', renamed using errcode = 'feature_not_supported';
  end if;
  perform sqlir.dblink_path();
end
$$;

-- Makes the coordinator's schema, or clears it for new views and functions. Synonyms, grants and users' views stay.
create or replace function sqlir.open_sharded(name text, key_types text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  if sqlir.is_sharded(name) then
    perform sqlir.hold_sharded(name);
    perform sqlir.drop_private_parts(name);
    perform sqlir.set_aside(name);
  else
    perform sqlir.check_new_schema(name);
    execute format('create schema %1$I; comment on schema %1$I is %2$L', name, '{{ mark }}');
    execute key_types;
  end if;
end
$$;

-- Changes to one index take turns.
create or replace function sqlir.hold_sharded(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if not pg_has_role(sqlir.owner_of(name), 'usage') then
    raise exception 'role "%" does not own the index "%": connect as its owner', current_user, name using errcode = 'insufficient_privilege';
  end if;
  execute format('lock table %I.synonyms in share update exclusive mode', name);
end
$$;

create or replace function sqlir.close_sharded(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.hand_over(name);
  perform sqlir.close_group(name);
  execute format('grant select on %1$I._source, %1$I._state, %1$I._synonyms to public', name);
end
$$;

-- Raises an error if dropping the coordinator's schema would lose anything of a user's.
create or replace function sqlir.check_may_drop_sharded(name text, keeps_synonyms boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  obstacle text;
begin
  perform sqlir.hold_sharded(name);
  obstacle := sqlir.obstacle_to_dropping(name);
  if obstacle is not null then
    raise exception 'dropping the index "%" would drop % too: drop or move that first', name, obstacle
      using errcode = 'dependent_objects_still_exist';
  elsif keeps_synonyms and sqlir.run_as_owner(name, format('select exists (select from %I.synonyms)', name))::boolean then
    raise exception 'the index "%" has synonyms, which would be lost: add --force', name using errcode = 'dependent_objects_still_exist';
  end if;
end
$$;
