{# Beyond its budget, a writer compares this much for each row that it has inserted into a relation. #}
{% set budget_per_row = 2 ** 14 %}
-- Which of the relations that hold the source's rows an index agrees with.
--
-- Rows can change without a trigger firing: a trigger is switched off and on, a partition is attached or truncated, a
-- dump is restored in part. Each such event leaves a trace in the catalog, and so changes the relation's fingerprint.
-- A relation with a new fingerprint is compared with the index, by sums of hashes of their rows. If they agree, the
-- store's `guard` notes the fingerprint, and nobody compares them again. Until then every search does.
-- index/write/agreement.sql has the sums, and writes `guard`.

-- It changes when ALTER TABLE rewrites the table, as SET LOGGED does, but mostly not with VACUUM FULL or CLUSTER.
create or replace function sqlir.storage_id(toast_table oid, file oid) returns oid
language sql immutable as $$ select coalesce(nullif(toast_table, 0), file) $$;

create or replace function sqlir.major_version() returns int
language sql stable as $$ select pg_catalog.current_setting('server_version_num')::int / 10000 $$;

-- Whether a relation still has the name that an index's definition has for it, and so no other can have that name.
create or replace function sqlir.is_named(relation pg_catalog.pg_class, schema text, name text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select relation.relname = name and (schema is null or relation.relnamespace = to_regnamespace(quote_ident(schema)))
$$;

-- Each relation that the source has, or had rows in. `linked` is null without related tables. A null `budget` has no
-- limit. With `is_current` the caller vouches for all relations, as a build can.
create or replace function sqlir.compare_relations(
  store regnamespace, source regclass, linked regclass[], known sqlir.known_relations, budget bigint, is_current boolean
) returns setof sqlir.comparison
language plpgsql stable
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = on
as $$
declare
  source_class constant pg_class := (select c from pg_class c where c.oid = source);
  is_partitioned constant boolean := source_class.relkind = 'p';
  row_budget constant int := case when pg_current_xact_id_if_assigned() is null then 0 else {{ budget_per_row }} end;
  others bigint := coalesce(sqlir.derivation_fingerprint(sqlir.derivation(format('%s.source_versions', store)::regclass)), 0);
  link_handler regproc;
  link_fault text;
  r record;
  trusts_known boolean;
  is_restored boolean;
  is_equal boolean;
  outcome sqlir.comparison;
begin
  if linked is not null then
    link_handler := to_regproc(format('%s.on_related_write', store));
    others := others # coalesce((select * from sqlir.links_fingerprint(sqlir.trigger_rows(link_handler), false)), 0);
    link_fault := sqlir.link_fault(linked, link_handler);
  end if;
  for r in
    select coalesce(w.relation, i.partition) as relation, w.fingerprint, w.holds_rows, coalesce(w.fault, link_fault) as fault,
      w.relation is null as is_gone, i.partition is not null as is_indexed, w.fingerprint = k.fingerprint as is_known
    from sqlir.watched_relations(source, format('%s.on_write', store)::regproc, others) w
    left join unnest(known.relations, known.fingerprints) k (relation, fingerprint) on k.relation = w.relation
    full join unnest(known.indexed_partitions) i (partition) on i.partition = w.relation
    order by w.relation is distinct from source
  loop
    if r.relation = source then
      -- What changes the source's own fingerprint, such as a new definition of a field's function, concerns all partitions.
      trusts_known := known.is_original and r.is_known;
      -- A table that was rewritten may have been unlogged, and have lost its rows in a crash. It is then small or just loaded.
      if sqlir.storage_id(source_class.reltoastrelid, source_class.relfilenode) <> known.storage_id and not row_security_active(source)
        and pg_relation_size(source) <= {{ writers_comparison_bytes }} + row_budget * pg_stat_get_xact_tuples_inserted(source)
      then
        trusts_known := false;
      end if;
      is_restored := r.is_known is not true and (known.is_original and known.server_version = sqlir.major_version()) is not true;
    end if;
    outcome := row(r.relation, r.fingerprint, r.fault is null and not r.is_gone, r.fault, 0)::sqlir.comparison;
    if not outcome.agrees or is_current or not r.holds_rows or trusts_known and r.is_known or r.fingerprint = any (known.marked_fingerprints) then
      return next outcome;
      continue;
    end if;

    outcome.bytes_read := (select sum(pg_relation_size(t)) from unnest(coalesce(linked, array[r.relation])) t);
    if is_partitioned and (outcome.bytes_read = 0 or not r.is_indexed) and not row_security_active(r.relation) then
      -- One side is empty, as after a partition was attached or truncated.
      execute format('select not $1 and not exists (select from only %s)', r.relation) into is_equal using r.is_indexed;
      outcome.agrees := is_equal;
      outcome.bytes_read := 0;
    elsif outcome.bytes_read > budget + row_budget * pg_stat_get_xact_tuples_inserted(r.relation) then
      outcome.agrees := null;
      outcome.bytes_read := 0;
    else
      budget := budget - least(outcome.bytes_read, budget);  -- Null stays null.
      execute format('select %s.has_rows_of($1, $2)', store) into is_equal using r.relation, is_partitioned;
      -- Rows that are hidden even from their owner cannot be compared. A table that was restored along with its index is
      -- taken to be right, unless only the table came with rows.
      outcome.agrees := coalesce(is_equal,
        is_restored and (known.server_version is not null or (select c.reltuples <= 0 from pg_class c where c.oid = r.relation)));
      outcome.fault := case
        when outcome.agrees then null
        when is_equal is null then format('it may have missed writes to %s, whose rows are hidden from their owner', r.relation)
        when is_partitioned then null  -- It is only stale: see index/write/partitions.sql.
        else 'it has missed writes, was restored without its table, or reads a function that was redefined'
      end;
    end if;
    return next outcome;
  end loop;
end
$$;

-- Whether any of a store's `tables` is empty.
create or replace function sqlir.has_empty_table(store regnamespace, tables text[]) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  name text;
  is_empty boolean := false;
begin
  foreach name in array tables loop
    execute format('select not exists (select from %s.%I)', store, name) into is_empty;
    exit when is_empty;
  end loop;
  return is_empty;
end
$$;
