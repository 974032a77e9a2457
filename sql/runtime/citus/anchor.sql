{# A value for a shard is looked for among this many. One of a thousand equal shards is missed with a chance of e^-30. #}
{% set candidates = 30000 %}
-- An index's anchor (see finding.sql), and the runtime that its shards need. Without Citus, these do nothing.

-- SQL that makes a value of this type from the integer `n`, or null.
create or replace function sqlir.nth_value_of(type regtype) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format(case
    when t.typtype = 'd' then null  -- A domain might refuse it.
    when t.typcategory in ('N', 'S') or t.oid = 'bytea'::regtype then 'n::text::%s'
    when t.typcategory = 'D' then '(date ''2000-01-01'' + n)::text::%s'
    when t.oid = 'uuid'::regtype then 'lpad(n::text, 32, ''0'')::%s'
  end, format_type(t.oid, -1))
  from pg_type t where t.oid = type
$$;

create or replace function sqlir.check_distributed_source(source regclass, key_columns text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  distributed_by constant pg_attribute := sqlir.distribution_column(source);
begin
  if distributed_by.attname is null then
    raise exception '% is a table of Citus that has no distribution column, and sqlir indexes only those that are distributed by hash', source
      using errcode = 'feature_not_supported';
  elsif sqlir.nth_value_of(distributed_by.atttypid) is null then
    raise exception '% is distributed by a column of the type %, where sqlir needs a number, text, uuid, date or timestamp',
      source, distributed_by.atttypid::regtype using errcode = 'feature_not_supported';
  elsif distributed_by.attname <> all (key_columns) then
    raise exception '% is distributed by %, which the key (%) lacks: two shards could then have the same key',
      source, distributed_by.attname, array_to_string(key_columns, ', ') using errcode = 'invalid_table_definition';
  elsif exists (
    select from pg_dist_shard s join pg_dist_placement p using (shardid) where s.logicalrelid = source group by s.shardid having count(*) > 1)
  then
    raise exception 'the shards of % have several placements, and sqlir needs citus.shard_replication_factor to be 1', source
      using errcode = 'feature_not_supported';
  end if;
end
$$;

-- Citus gives every worker, also a later one, whatever a view depends on. So a view that names all of the runtime takes
-- that there. It also keeps the runtime from being retired while shards use it.
create or replace function sqlir.share_runtime(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  runtime constant regnamespace := 'sqlir'::regnamespace;
  holder constant text := format('%I.%s', sqlir.anchor_schema(name), runtime);
begin
  if to_regnamespace(sqlir.anchor_schema(name)) is not null and to_regclass(holder) is null then
    perform sqlir.run_propagated(format('create view %1$s as select array[%2$s]::oid[] as parts; alter view %1$s owner to %3$s', holder, (
      select string_agg(format('%L::%s', d.objid, case d.classid when 'pg_type'::regclass then 'regtype' when 'pg_proc'::regclass then 'regprocedure' else 'regclass' end), ', ')
      from pg_depend d where d.refclassid = 'pg_namespace'::regclass and d.refobjid = runtime and d.deptype = 'n'), sqlir.owner_of(name)));
  end if;
end
$$;

-- For when every shard has this runtime.
create or replace function sqlir.release_older_runtimes(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  holder regclass;
begin
  for holder in
    select c.oid from pg_class c
    where c.relnamespace = to_regnamespace(sqlir.anchor_schema(name)) and c.relkind = 'v' and c.relname <> 'sqlir'::regnamespace::name
  loop
    perform sqlir.run_propagated(format('drop view %s', holder));
  end loop;
  perform sqlir.run_propagated('select sqlir.retire()');
end
$$;

-- Makes the anchor, unless it is colocated with the source already. Its values are made up, so anyone may read them.
create or replace function sqlir.place_anchor(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  source constant regclass := sqlir.source_of(name);
  distributed_by pg_attribute;
begin
  if not sqlir.is_distributed(source) then
    return;
  elsif sqlir.anchor_of(name, source) is null then
    distributed_by := sqlir.distribution_column(source);
    perform sqlir.check_distributed_source(source, array[distributed_by.attname]);
    perform sqlir.run_propagated(format(
      'create schema if not exists %1$I authorization %2$s;
       drop table if exists %1$I.anchor;
       create table %1$I.anchor (value %3$s %4$s primary key);
       alter table %1$I.anchor owner to %2$s;
       select create_distributed_table(''%1$I.anchor'', ''value'', colocate_with => %5$L);
       grant usage on schema %1$I to public;
       grant select on %1$I.anchor to public',
      sqlir.anchor_schema(name), sqlir.owner_of(name), format_type(distributed_by.atttypid, -1),
      'collate ' || nullif(distributed_by.attcollation, 0)::regcollation, source));
  end if;
end
$$;

-- Gives each of the anchor's shards its row, with a value whose hash belongs there, as a split requires. The shard of an
-- isolated tenant has room for one hash only, and so is never split: any value will do for it.
create or replace function sqlir.fill_anchor(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source constant regclass := sqlir.source_of(name);
  anchor regclass;
  shards sqlir.shard[];
begin
  if not sqlir.is_distributed(source) then
    return;
  end if;
  anchor := sqlir.anchor_of(name, source);
  shards := sqlir.citus_shards(name, source);
  perform sqlir.on_nodes(name, shards, array(
    select format(
      'insert into %1$s
       select coalesce((select v from generate_series(1, {{ candidates }}) n, lateral (select %2$s) c (v) where worker_hash(v) between %3$s and %4$s limit 1), %2$s)
       from (values (0)) v (n) where not exists (select from %1$s)
       on conflict do nothing',
      shard_name(anchor, a.shardid), sqlir.nth_value_of((sqlir.distribution_column(anchor)).atttypid), a.shardminvalue, a.shardmaxvalue)
    from unnest(shards) with ordinality s join pg_dist_shard a on a.shardid = sqlir.anchor_shard(s.index)
    order by s.ordinality), false, sqlir.shard_timeout());
end
$$;
