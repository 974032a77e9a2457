{# Searches that must compare more than this with the index are noticeably slower. #}
{% set noticeable_bytes = 2 ** 23 %}
-- An index's line in sqlir.status. These run as its owner. `name` is that of its schema today.

-- What searches must work through because upkeep has not, or null.
create or replace function sqlir.backlog(store regnamespace, source regclass, stale regclass[]) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  backlog text;
begin
  execute format(
    $query$
      select case
        when exists (select from %1$s.pending p group by p.scope having count(*) > {{ backlog_entries }}) then 'many pending writes'
        when exists (
          select from %1$s.segments s where s.merge_cost < {{ max_segment_cost // merge_fan_in }}
          group by s.scope, s.partition having count(*) > {{ backlog_segments }})
        then 'many segments that wait to be merged'
        when exists (select from %1$s.marks k where k.partition is null offset {{ flush_entries }})
          or exists (select from %2$s offset {{ flush_entries }})
          or exists (
            select from (select k.partition from %1$s.marks k union select unnest($2)) p
            where pg_relation_size(p.partition) > {{ flush_bytes }} and p.partition in (select t.relid from pg_partition_tree($1) t))
        then 'rows that they read from the table'
      end
    $query$,
    store, coalesce(to_regclass(format('%s.reached_keys', store))::text, '(select) no_related_tables'))
  into backlog using source, stale;
  return backlog;
end
$$;

-- 'ok', or what is wrong and its remedy. Whatever stops searches comes first.
create or replace function sqlir.health(name text, store regnamespace, stale regclass[]) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp set client_min_messages = error as $$
declare
  source constant regclass := sqlir.source_of(name);
  backlog text;
  compares_much boolean;
begin
  if (select c.relowner from pg_class c where c.oid = source) <> sqlir.owner_of(name) then
    return 'its table has a new owner: run `sqlir install` as a member of both roles, to hand the index over';
  end if;
  execute format('select %I._verify()', name);
  perform sqlir.check_source(source, sqlir.key_columns(name));
  backlog := sqlir.backlog(store, source, stale);
  if backlog is not null then
    return format('searches are slowed by a backlog of %s: run `sqlir maintain %s`', backlog, name);
  end if;
  execute format('select exists (select from %s.compare_relations({{ noticeable_bytes }}) c where c.agrees is null)', store) into compares_much;
  if compares_much then
    return format('searches are slowed by comparing the index with rows that may have changed unseen: run `sqlir maintain %s`', name);
  end if;
  return 'ok';
exception when object_not_in_prerequisite_state or invalid_table_definition then
  return sqlerrm;
end
$$;
