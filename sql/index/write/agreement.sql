{% import "index/macros.sql" as m with context %}
{% import "index/write/guard_macros.sql" as g with context %}
{% set pinned = "set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan" %}
{% set major_version = "current_setting('server_version_num')::int / 10000" %}
{% set handler = (store ~ ".on_write") | literal ~ "::regproc" %}
{% set link_handler = "to_regproc(" ~ (store ~ ".on_related_write") | literal ~ ")" %}
{% set derivation = "sqlir.derivation(" ~ (store ~ ".source_versions") | literal ~ ")" %}
{% set source = "(select t.source from " ~ store ~ ".source_table t)" %}
{# Beyond its budget, a writer compares this much for each row that it has inserted into a relation. #}
{% set budget_per_row = 2 ** 14 %}
{# Tables of segments that a large index may well leave empty, or whose loss a comparison shows. #}
{% set seldom_filled = ["slices", "buckets", "row_ids", "idf_overrides", "filter_steps"] %}
{% macro row_hash(row, text_hash) -%}
{{ row }}.sign * hashtextextended(row({{ row }}.scope, {{ m.each(carried, row ~ ".@") }}, {{ text_hash }})::text collate "C", 0)::numeric
{%- endmacro %}
-- Which of the relations that hold the source's rows the index agrees with.
--
-- Rows can change without a trigger firing: a trigger is switched off and on, a partition is attached or truncated, a
-- dump is restored in part. Each such event leaves a trace in the catalog, and so changes the relation's fingerprint.
-- A relation with a new fingerprint is compared with the index, by sums of hashes of their rows. If they agree, `guard`
-- notes the fingerprint, and nobody compares them again. Until then every search does.

create function {{ store }}.hash_of_relation(relation regclass) returns numeric
language plpgsql stable as {% filter body %}
declare
  total numeric := 0;
begin
  if pg_relation_size(relation) = 0 then
    return 0;
  elsif row_security_active(relation) then
    return null;
  end if;
  execute format({{ ("select coalesce(sum(" ~ row_hash("e", m.text_hash("e")) ~ "), 0) from only %s r, %s.read(1, r.*) e") | literal }},
    relation, {{ store | literal }}) into total;
  return total;
end
{% endfilter %};

-- Each relation that the source has, or had rows in. `agrees` is null where `budget` bytes did not suffice to tell; a
-- null budget has no limit. With `is_current` the caller vouches for all of them, as a build can.
create function {{ store }}.compare_relations(budget bigint, is_current boolean default false)
returns table (relation regclass, fingerprint bigint, agrees boolean, fault text, bytes_read bigint)
language plpgsql stable {{ pinned }} set extra_float_digits = 1 set enable_seqscan = on as {% filter body %}
declare
  source constant regclass := {{ source }};
  known record;
  r record;
  is_restored boolean;
  trusts_known boolean;
  is_partitioned constant boolean := (select c.relkind = 'p' from pg_class c where c.oid = source);
  row_budget constant int := case when pg_current_xact_id_if_assigned() is null then 0 else {{ budget_per_row }} end;
  in_table numeric;
  in_index numeric;
begin
  select k.*, k.xmin = k.written_by and count(*) over () = 1 as is_original into known from {{ store }}.guard k;
  for r in
    select coalesce(w.relation, i.partition) as relation, w.fingerprint, w.holds_rows, w.fault, w.relation is null as is_gone, i.partition is not null as is_indexed,
      w.fingerprint = k.fingerprint as is_known
    from sqlir.watched_relations(source, {{ handler }}, coalesce(sqlir.derivation_fingerprint({{ derivation }}), 0)
      {%- if index.links %} # coalesce((select * from sqlir.links_fingerprint(sqlir.trigger_rows({{ link_handler }}), false)), 0){% endif %}) w
    left join unnest(known.relations, known.fingerprints) k (relation, fingerprint) on k.relation = w.relation
    full join (select p.partition from {{ store }}.indexed_partitions p where is_partitioned) i on i.partition = w.relation
    order by w.relation is distinct from source
  loop
    if r.relation = source then
      -- What changes the source's own fingerprint, such as a new definition of a field's function, concerns all partitions.
      trusts_known := known.is_original and r.is_known;
      -- A table that was rewritten may have been unlogged, and have lost its rows in a crash. It is then small or just loaded.
      trusts_known := trusts_known and not exists (
        select from pg_class c
        where c.oid = source and {{ g.storage_id("c") }} <> known.storage_id and not row_security_active(source)
          and pg_relation_size(source) <= {{ writers_comparison_bytes }} + row_budget * pg_stat_get_xact_tuples_inserted(source));
      is_restored := r.is_known is not true and (known.is_original and known.server_version = {{ major_version }}) is not true;
    end if;
    relation := r.relation;
    fingerprint := r.fingerprint;
    fault := r.fault;
{% if index.links %}
    fault := coalesce(fault, sqlir.link_fault({{ store }}.linked_tables(), {{ link_handler }}));
{% endif %}
    agrees := fault is null;
    bytes_read := 0;
    if r.is_gone then
      agrees := false;
    elsif agrees and not is_current and r.holds_rows and (trusts_known and r.is_known) is not true
      and not exists (select from {{ store }}.marks k where k.partition = r.relation and k.fingerprint = r.fingerprint)
    then
      bytes_read := {{ "(select sum(pg_relation_size(t)) from unnest(" ~ store ~ ".linked_tables()) t)" if index.links else "pg_relation_size(relation)" }};
      if is_partitioned and (bytes_read = 0 or not r.is_indexed) and not row_security_active(relation) then
        -- One side is empty, as after a partition was attached or truncated.
        execute format('select not exists (select from only %s)', relation) into agrees;
        agrees := agrees and not r.is_indexed;
        bytes_read := 0;
      elsif bytes_read > budget + row_budget * pg_stat_get_xact_tuples_inserted(relation) then
        agrees := null;
        bytes_read := 0;
      else
        budget := budget - least(bytes_read, budget);  -- Null stays null.
        in_table := {{ store }}.hash_of_relation(relation);
{% if index.links %}
        -- Marked rows may differ, so they count as the index has them.
        in_table := in_table - (
          select coalesce(sum(h.hash), 0)
          from (select distinct * from {{ store }}.marked_keys()) k,
          lateral (
            select {{ row_hash("s", m.text_hash("s")) }} from {{ store }}.source_versions s where {{ m.same_key("s", "k") }}
            union all
            select {{ row_hash("u", "u.text_hash") }} from {{ m.undone("k", store ~ ".documents", store ~ ".segments", store ~ ".pending") | indent(12) }} u
          ) h (hash));
{% endif %}
        if is_partitioned then
          in_index := (select coalesce(sum({{ row_hash("i", "i.text_hash") }}), 0) from {{ store }}.indexed_rows i where i.partition = r.relation);
        else
          in_index := (select coalesce(sum({{ row_hash("i", "i.text_hash") }}), 0) from {{ store }}.indexed_rows i);
        end if;
        -- Rows that are hidden even from their owner cannot be compared. A table that was restored along with its index is
        -- taken to be right, unless only the table came with rows.
        agrees := coalesce(in_table = in_index,
          is_restored and (known.id is not null or (select c.reltuples <= 0 from pg_class c where c.oid = relation)));
        fault := case
          when agrees then null
          when in_table is null then format('it may have missed writes to %s, whose rows are hidden from their owner', relation)
          when is_partitioned then null  -- It is only stale: see write/partitions.sql.
          else 'it has missed writes, was restored without its table, or reads a function that was redefined'
        end;
      end if;
    end if;
    return next;
  end loop;
end
{% endfilter %};

-- Whether this server would not make the terms that the index holds.
create function {{ store }}.stems_differently() returns boolean
language sql stable as {% filter body %}
  select exists (select from {{ store }}.state s where s.analyzer_fingerprint <> {{ m.analyzer_fingerprint() }})
{% endfilter %};

-- Whether the catalog is as it was when `guard` found that all relations agree.
create function {{ store }}.is_settled() returns boolean
language plpgsql stable {{ pinned }} as {% filter body %}
begin
  return '{t}' = array(
    select k.is_sound and k.xmin = k.written_by and k.catalog_fingerprint = {{ g.table_fingerprint("c", "k") | indent(4) }}
        # case c.relkind when 'p' then sqlir.partitions_fingerprint(c.oid, k.handler) else 0 end
      -- A partition that was made, written and dropped leaves the catalog as it was.
      and (c.relkind <> 'p' or not exists (select from {{ store }}.indexed_partitions p where p.partition <> all (k.relations)))
    from {{ store }}.guard k, pg_class c
    where c.oid = {{ source }});
end
{% endfilter %};

-- Compares what needs it, within `budget`, and notes the outcome in `guard`.
create function {{ store }}.settle_relations(budget bigint, is_current boolean default false) returns void
language plpgsql {{ pinned }} as {% filter body %}
declare
  source constant regclass := {{ source }};
  stems_alike boolean;
begin
  lock table {{ store }}.guard in share update exclusive mode;
  stems_alike := is_current or not {{ store }}.stems_differently();
  -- One statement, so that all fingerprints are those of one snapshot.
  insert into {{ store }}.guard (server_version, handler, storage_id, derivation, {{ "link_triggers, " if index.links }}relations, fingerprints, catalog_fingerprint, is_sound)
  select {{ major_version }}, k.handler, {{ g.storage_id("c") }}, k.derivation, {{ "k.link_triggers, " if index.links }}r.relations, r.fingerprints,
    {{ g.table_fingerprint("c", "k") | indent(4) }} # r.of_partitions,
    -- Two things can happen later without changing the fingerprint: a table takes a name that the source or a related
    -- table has given up, or one of them gets a child while it is still marked as having had one.
    r.all_agree and stems_alike and (c.relkind = 'p' or not c.relhassubclass)
      and c.relname = {{ index.table | literal }}{% if index.schema %} and c.relnamespace = to_regnamespace({{ index.schema | ident | literal }}){% endif +%}
{% for link in index.links %}
      and exists (
        select from pg_class l
        where l.oid = ({{ store }}.linked_tables())[{{ loop.index + 1 }}] and not l.relhassubclass and l.relname = {{ link.join.table | literal }}{% if link.join.schema %} and l.relnamespace = to_regnamespace({{ link.join.schema | ident | literal }}){% endif %})
{% endfor %}
  from pg_class c,
    (select {{ handler }}::oid as handler, {{ derivation }} as derivation{% if index.links %}, sqlir.trigger_rows({{ link_handler }}) as link_triggers{% endif %} offset 0) k,
    (select array_agg(r.relation::oid) as relations, array_agg(case when r.agrees then r.fingerprint end) as fingerprints,
       coalesce(bit_xor(r.fingerprint) filter (where r.relation <> source), 0) as of_partitions, bool_and(r.agrees is true) as all_agree
     from {{ store }}.compare_relations(budget, is_current) r) r
  where c.oid = source
  on conflict (id) do update
  set server_version = excluded.server_version, handler = excluded.handler, storage_id = excluded.storage_id,
    derivation = excluded.derivation, {{ "link_triggers = excluded.link_triggers, " if index.links }}relations = excluded.relations, fingerprints = excluded.fingerprints,
    catalog_fingerprint = excluded.catalog_fingerprint, is_sound = excluded.is_sound;
  update {{ store }}.guard set written_by = xmin where id;
  -- A dump of the schema alone has neither of these rows, and its index is filled by this server.
  insert into {{ store }}.access_token select where not exists (select from {{ store }}.access_token) on conflict do nothing;
  insert into {{ store }}.state (is_ready, analyzer_fingerprint)
  select true, {{ m.analyzer_fingerprint() }} where not exists (select from {{ store }}.state)
  on conflict do nothing;
end
{% endfilter %};

-- For a writer, as it commits: in mid-statement a table has rows whose triggers have yet to fire. It never waits.
create function {{ store }}.settle_if_due() returns void
language plpgsql {{ pinned }} set lock_timeout = '1ms' as {% filter body %}
begin
  if {{ store }}.is_settled() or exists (select from {{ store }}.state s where not s.is_ready) then
    return;
  end if;
  begin
    perform {{ store }}.settle_relations({{ writers_comparison_bytes }});
  exception when serialization_failure or lock_not_available or deadlock_detected or insufficient_privilege then
    return;
  end;
end
{% endfilter %};

-- The last step of every full restore is to refresh materialized views. watch() makes one that calls this, so that the
-- comparison is done then, and not by each search of a database that nobody writes to.
create or replace function {{ store }}.settle_after_restore() returns boolean
language plpgsql {{ pinned }} as {% filter body %}
begin
  if not exists (select from {{ store }}.guard k where not k.xmin = k.written_by) then
    return false;
  end if;
  perform {{ store }}.settle_relations(null);
  -- The comparison reads no postings or words. If a table of those is empty, the dump may have left its data out.
  if exists (select from {{ store }}.segments) and not row_security_active({{ source }}) and not (
    (exists (select from {{ store }}.buckets) or not exists (select from {{ store }}.segments s where {{ m.is_small("s.id") }}))
{% for table in segment_tables if table not in seldom_filled %}
    and exists (select from {{ store }}.{{ table }}){{ ")" if loop.last }}
{% endfor %}
  then
    update {{ store }}.state set is_ready = false where exists (select from {{ store }}.check());
  end if;
  return true;
exception when others then
  return false;
end
{% endfilter %};
