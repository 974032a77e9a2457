{% set mark = "sqlir: an index over shards" %}
-- Making, changing and dropping the coordinator's schema of an index over shards: see group/shards.sql.

create or replace function sqlir.is_sharded(name text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (select from pg_namespace n where n.nspname = name and obj_description(n.oid, 'pg_namespace') = '{{ mark }}')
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
  if sqlir.is_distributed(source) then
    perform sqlir.check_distributed_source(source, key_columns);
    return;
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

-- Every shard that may have an index. On Citus those are found even after the table has gone.
create or replace function sqlir.indexes_to_drop(name text) returns sqlir.shard[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if to_regnamespace(sqlir.anchor_schema(name)) is not null then
    return sqlir.indexes_on_nodes(name, '{}');
  end if;
  return sqlir.partition_shards(name, sqlir.source_of(name));
end
$$;

create or replace function sqlir.drop_sharded(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  perform sqlir.run_propagated(format('drop schema if exists %I, %I cascade', name, sqlir.anchor_schema(name)));
  perform sqlir.retire();
end
$$;

-- Runs a script on each shard, in a transaction of its own, with all servers working at the same time. Where they
-- `are_queries`, each gives one text, which must be no word in capitals. Null `patience` has no end.
create or replace function sqlir.on_shards(name text, shards sqlir.shard[], scripts text[], are_queries boolean, patience interval) returns text[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if shards[1].server is not null and shards[1].link is null then
    return sqlir.on_nodes(name, shards, scripts, are_queries, patience);
  end if;
  return sqlir.on_partitions(name, shards, scripts, are_queries, patience);
end
$$;
