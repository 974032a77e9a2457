-- The shards of a table that Citus distributes. Each has an ordinary index beside it, on its worker.
--
-- Citus runs a function on workers only for the rows of a distributed table. So an index has an *anchor*: a colocated
-- table with one row in each shard, which moves and splits with the source. A shard's index is named after the anchor's
-- shard, which is all that such a function can learn of where it runs.

-- The anchor has a schema of its own, which every role may use.
create or replace function sqlir.anchor_schema(name text) returns text
language sql stable parallel safe as $$
  select 'sqlir_anchor_' || sqlir.digest(array[name])
$$;

-- What the names of the shards' indexes start with.
create or replace function sqlir.shard_prefix(name text) returns text
language sql stable parallel safe as $$
  select 'sqlir_shard_' || sqlir.digest(array[name]) || '_'
$$;

-- Null unless it is colocated with the source.
create or replace function sqlir.anchor_of(name text, source regclass) returns regclass
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select a.logicalrelid from pg_dist_partition a, pg_dist_partition s
    where a.logicalrelid = to_regclass(sqlir.anchor_schema(name) || '.anchor') and s.logicalrelid = source and s.colocationid = a.colocationid);
end
$$;

create or replace function sqlir.distribution_column(source regclass) returns pg_catalog.pg_attribute
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select a from pg_dist_partition p join pg_attribute a on a.attrelid = p.logicalrelid
    where p.logicalrelid = source and p.partmethod = 'h' and a.attname = column_to_column_name(p.logicalrelid, p.partkey));
end
$$;

-- All of the source's shards, or the one that holds `only_value` of the distribution column.
create or replace function sqlir.citus_shards(name text, source regclass, only_value text default null) returns sqlir.shard[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  anchor constant regclass := sqlir.anchor_of(name, source);
  prefix constant text := sqlir.shard_prefix(name);
  schema constant text := (select n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = source);
  only_shard bigint;
begin
  if anchor is null then
    raise exception 'the index "%" does not know the shards that % has now: run `sqlir maintain %`', name, source, name
      using errcode = 'object_not_in_prerequisite_state';
  elsif only_value is not null then
    only_shard := get_shard_id_for_distribution_column(anchor, only_value);
  end if;
  return array(
    select distinct on (s.shardid) row(format('%I.%I', schema, t.relation), schema, t.relation, prefix || a.shardid, n.nodename || ':' || n.nodeport, null)::sqlir.shard
    from pg_dist_shard s
    join pg_dist_shard a on a.logicalrelid = anchor and a.shardminvalue = s.shardminvalue
    join pg_dist_placement p on p.shardid = s.shardid
    join pg_dist_node n on n.groupid = p.groupid and n.noderole = 'primary',
    lateral (select parts[cardinality(parts)] from parse_ident(shard_name(source, s.shardid)) parts) t (relation)
    where s.logicalrelid = source and a.shardid = coalesce(only_shard, a.shardid)
    order by s.shardid, p.placementid);
end
$$;

-- Whether `scope` is a value of the distribution column, and so lies in one shard. An integer may be out of its range.
create or replace function sqlir.is_in_one_shard(name text, source regclass, scope text) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  distributed_by constant pg_attribute := sqlir.distribution_column(source);
  bound constant bigint := case distributed_by.atttypid when 'int2'::regtype then {{ 2 ** 15 }} when 'int4'::regtype then {{ 2 ** 31 }} end;
begin
  if not exists (
    select from pg_rewrite r join pg_depend d on d.classid = r.tableoid and d.objid = r.oid
    where r.ev_class = to_regclass(format('%I._scope', name)) and (d.refobjid, d.refobjsubid) = (source::oid, distributed_by.attnum))
  then
    return false;
  elsif bound is null then
    return true;
  end if;
  return scope::bigint between -bound and bound - 1;
end
$$;

-- The id at the end of the name of an anchor's shard, or of the index beside it.
create or replace function sqlir.anchor_shard(name text) returns bigint
language sql immutable parallel safe as $$
  select pg_catalog.split_part(name, '_', -1)::bigint
$$;
