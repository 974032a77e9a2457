-- A partition's fingerprint changes whenever its rows may have changed without firing a trigger: when it is attached,
-- truncated, rewritten or restored, and when its copy of the index's trigger is switched off or on.

create or replace function sqlir.partition_fingerprints(source regclass, handler regproc)
returns table (relation regclass, fingerprint bigint, is_leaf boolean, is_watched boolean, is_logged boolean)
language sql stable set search_path = pg_catalog, pg_temp set enable_seqscan = on as $$
  with recursive below (id) as (
    select inhrelid from pg_inherits where inhparent = source and not inhdetachpending
    union all
    select inhrelid from below join pg_inherits on inhparent = below.id and not inhdetachpending
  )
  select c.oid::regclass, hash_record_extended(row(t.oid, t.xmin, nullif(c.relfilenode, 0)), 0), c.relkind = 'r',
    t.tgenabled is not distinct from 'A', c.relkind <> 'r' or c.relpersistence = 'p'
  from below
  join pg_class c on c.oid = below.id
  left join pg_trigger t on t.tgrelid = c.oid and t.tgfoid = handler
$$;

-- All those fingerprints in one, for every search: it takes no lock on a partition, and joins nothing.
create or replace function sqlir.partitions_fingerprint(handler regproc) returns bigint
language plpgsql stable set enable_seqscan = on as $$
begin
  return (
    select coalesce(bit_xor(hash_record_extended(row(t.oid, t.xmin, pg_relation_filenode(t.tgrelid)), 0)), 0)
    from pg_catalog.pg_trigger t
    where t.tgfoid = handler and t.tgparentid <> 0
    having not exists (select from pg_catalog.pg_inherits i where i.inhdetachpending));
end
$$;
