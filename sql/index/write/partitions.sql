{% import "index/macros.sql" as m with context %}
-- A partition is stale if it is gone, or if its rows are not those that the index holds for it: see sqlir.compare_relations.
-- Searches then skip its segments and entries, and read its rows, if it has any, from the source.

create function {{ store }}.stale_partitions() returns regclass[]
language plpgsql stable as {% filter body %}
begin
  if pg_relation_filenode({{ store }}.source()) is not null or {{ store }}.is_settled() then
    return '{}';
  end if;
  return array(select c.relation from {{ store }}.compare_relations(null) c where not c.agrees and c.fault is null);
end
{% endfilter %};

-- Forgets what the index holds of stale partitions, and marks their rows. A job sweeps up after each. It reads
-- up to `budget` bytes to find them.
create function {{ store }}.retire_partitions(budget bigint) returns void
language plpgsql as {% filter body %}
declare
  stale record;
  retired int[];
begin
  if pg_relation_filenode({{ store }}.source()) is not null or current_setting('transaction_isolation') <> 'read committed' then
    return;
  end if;
  lock table {{ store }}.marks in share update exclusive mode;
  for stale in select * from {{ store }}.compare_relations(budget) c where not c.agrees and c.fault is null loop
    delete from {{ store }}.marks k where k.partition = stale.relation;
    delete from {{ store }}.pending p where p.partition = stale.relation and p.partition <> 0;
    -- A flush or a merge that commits meanwhile adds a segment.
    loop
      with gone as (delete from {{ store }}.segments s where s.partition = stale.relation and s.partition <> 0 returning s.id)
      select array_agg(gone.id) into retired from gone;
      exit when retired is null;
      insert into {{ store }}.jobs (id, cost, inputs, phase) values ({{ store }}.next_segment(false), 0, retired, 'erase');
    end loop;
    insert into {{ store }}.marks (id, partition, fingerprint)
    select {{ store }}.next_entry(), stale.relation, stale.fingerprint where stale.fingerprint is not null;
  end loop;
  if found then
    perform {{ store }}.settle_relations(budget);
  end if;
end
{% endfilter %};

-- Deletes about `most` rows that the forward index has of retired segments, and tells how many it has looked at.
create function {{ store }}.erase(retired int[], most int) returns bigint
language plpgsql as {% filter body %}
begin
  with moved as (
    delete from {{ store }}.moves v
    where v.ctid = any (array(select v.ctid from {{ store }}.moves v where v.segment = any (retired) limit most / {{ move_block }} + 1))
    returning v.first_row_id, v.docs
  ),
  doomed as materialized (
    select v.first_row_id + generate_series(0, cardinality(v.docs) - 1) as row_id from moved v
    union all
    (select f.row_id
     from unnest(retired) s (id), lateral (select f.row_id from {{ store }}.forward f where {{ m.born_in("f", "s.id") }} offset 0) f
     limit most)
  ),
  erased as (delete from {{ store }}.forward f where f.row_id = any (array(select d.row_id from doomed d)))
  select count(*) into most from doomed;
  return most;
end
{% endfilter %};
