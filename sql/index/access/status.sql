-- The index's line in sqlir.status. `name` is that of its schema today.

-- 'ok', or what is wrong and its remedy. Whatever stops searches comes first.
create function {{ store }}.health(name text) returns text
language plpgsql stable set client_min_messages = error as {% filter body %}
declare
  source constant regclass := (select t.source from {{ store }}.source_table t);
  backlog text;
begin
  if (select c.relowner from pg_class c where c.oid = source) <> (select n.nspowner from pg_namespace n where n.nspname = name) then
    return 'its table has a new owner: run `sqlir install` as a member of both roles, to hand the index over';
  end if;
  perform {{ ix }}._verify();
  perform sqlir.check_source(source, sqlir.key_columns(name));
  if exists (select from {{ store }}.pending p group by p.scope having count(*) > {{ backlog_entries }}) then
    backlog := 'many pending writes';
  elsif exists (
    select from {{ store }}.segments s where s.merge_cost < {{ max_segment_cost // merge_fan_in }}
    group by s.scope, s.partition having count(*) > {{ backlog_segments }})
  then
    backlog := 'many segments that wait to be merged';
  elsif exists (select from {{ store }}.marks k where k.partition is null offset {{ flush_entries }})
{% if index.links %}
    or exists (select from {{ store }}.reached_keys offset {{ flush_entries }})
{% endif %}
    or exists (
      select from (select k.partition from {{ store }}.marks k union select unnest({{ store }}.stale_partitions())) p
      where pg_relation_size(p.partition) > {{ flush_bytes }} and p.partition in (select t.relid from pg_partition_tree(source) t))
  then
    backlog := 'rows that they read from the table';
  end if;
  if backlog is not null then
    return format('searches are slowed by a backlog of %s: run `sqlir maintain %s`', backlog, name);
  elsif exists (select from {{ store }}.compare_relations(8 << 20) c where c.agrees is null) then
    return format('searches are slowed by comparing the index with rows that may have changed unseen: run `sqlir maintain %s`', name);
  end if;
  return 'ok';
exception when object_not_in_prerequisite_state or invalid_table_definition then
  return sqlerrm;
end
{% endfilter %};

create function {{ store }}.status(name text) returns jsonb
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  health constant text := {{ store }}.health(name);
  stale constant regclass[] := {{ store }}.stale_partitions();
begin
  return (
    select jsonb_build_object('rows', s.documents + p.documents, 'segments', s.segments, 'pending', p.entries, 'health', health)
    from (select coalesce(sum(s.documents), 0) as documents, count(*) as segments from {{ store }}.segments s
      where s.partition <> all (stale)) s,
      (select coalesce(sum(p.sign), 0) as documents, count(*) as entries from {{ store }}.pending p where p.partition <> all (stale)) p);
end
{% endfilter %};
