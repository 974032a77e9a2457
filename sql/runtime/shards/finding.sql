-- The shards of a table. Each partition of a table with postgres_fdw partitions is one, and has an ordinary index beside its
-- rows. The coordinator stores no list of them: the catalog says where they are at each search.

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

create or replace function sqlir.shards_of(name text) returns sqlir.shard[]
language plpgsql stable as $$
declare
  source constant regclass := sqlir.source_of(name);
begin
  if sqlir.is_distributed(source) then
    return sqlir.citus_shards(name, source);
  elsif (select c.relkind from pg_catalog.pg_class c where c.oid = source) <> 'p' then
    raise exception '% is no longer distributed: drop the index "%", and create it again', source, name using errcode = 'object_not_in_prerequisite_state';
  end if;
  return sqlir.partition_shards(name, source);
end
$$;

-- A link's name changes with the role, the server's address and the remote user, so that no connection outlives them.
create or replace function sqlir.partition_shards(name text, source regclass) returns sqlir.shard[]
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
    -- Look-ups, where joins would read all of pg_class.
    from (select t.relid from pg_partition_tree(source) t where t.isleaf order by t.relid) t
    cross join lateral (select c.relname, c.relnamespace from pg_class c where c.oid = t.relid offset 0) c
    cross join lateral (select n.nspname from pg_namespace n where n.oid = c.relnamespace offset 0) n
    left join lateral (select f.ftserver, f.ftoptions from pg_foreign_table f where f.ftrelid = t.relid offset 0) f on true
    left join lateral (select s.oid, s.srvname, s.srvfdw, s.srvoptions from pg_foreign_server s where s.oid = f.ftserver offset 0) s on true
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
