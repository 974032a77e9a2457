{% import "index/macros.sql" as m with context %}
{% import "index/write/guard_macros.sql" as g with context %}
{% set pinned = "set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan" %}
{% set source %}(select t.source from {{ store }}.source_table t){% endset %}
{% set guard_columns = ["server_version", "handler", "storage_id", "derivation", "relations", "fingerprints", "catalog_fingerprint", "is_sound"] %}
{% set guard_columns = guard_columns + (["link_triggers"] if index.links else []) %}
{# Tables of segments that a large index may well leave empty, or whose loss a comparison shows. #}
{% set seldom_filled = ["slices", "buckets", "row_ids", "idf_overrides", "filter_steps"] %}
{% macro row_hash(row, text_hash) -%}
{{ row }}.sign * hashtextextended(row({{ row }}.scope, {{ m.each(carried, row ~ ".@") }}, {{ text_hash }})::text collate "C", 0)::numeric
{%- endmacro %}
{% macro is_named(relation, table) -%}
sqlir.is_named({{ relation }}, {{ table.schema | literal if table.schema else "null" }}, {{ table.table | literal }})
{%- endmacro %}
-- Comparing the index with the relations that hold the source's rows. runtime/admin/agreement.sql says when and why.

-- Whether the index holds just the rows of the source, or of one partition. Null if policies hide them from their owner.
create function {{ store }}.has_rows_of(relation regclass, is_partition boolean) returns boolean
language plpgsql stable set extra_float_digits = 1 as {% filter body %}
declare
  total numeric := 0;
begin
  if pg_relation_size(relation) > 0 then
    if row_security_active(relation) then
      return null;
    end if;
    execute format(
      {% filter literal %}select coalesce(sum({{ row_hash("e", m.text_hash("e")) }}), 0) from only %s r, %s.read(1, r.*) e{% endfilter %},
      relation, {{ store | literal }})
    into total;
  end if;
{% if index.links %}
  -- Marked rows may differ, so they count as the index has them.
  total := total - (
    select coalesce(sum(h.hash), 0)
    from (select distinct * from {{ store }}.marked_keys()) k,
    lateral (
      select {{ row_hash("s", m.text_hash("s")) }} from {{ store }}.source_versions s where {{ m.same_key("s", "k") }}
      union all
      select {{ row_hash("u", "u.text_hash") }} from {{ m.undone("k", store ~ ".documents", store ~ ".segments", store ~ ".pending") | indent(6) }} u
    ) h (hash));
{% endif %}
  if is_partition then
    return total = (select coalesce(sum({{ row_hash("i", "i.text_hash") }}), 0) from {{ store }}.indexed_rows i where i.partition = relation);
  end if;
  return total = (select coalesce(sum({{ row_hash("i", "i.text_hash") }}), 0) from {{ store }}.indexed_rows i);
end
{% endfilter %};

create function {{ store }}.compare_relations(budget bigint, is_current boolean default false) returns setof sqlir.comparison
language plpgsql stable {{ pinned }} set enable_seqscan = off as {% filter body %}
declare
  source constant regclass := {{ source }};
  known sqlir.known_relations;
begin
  select k.xmin = k.written_by and count(*) over () = 1, k.server_version, k.storage_id, k.relations, k.fingerprints
  into known.is_original, known.server_version, known.storage_id, known.relations, known.fingerprints
  from {{ store }}.guard k;
  if pg_relation_filenode(source) is null then  -- It is partitioned.
    known.indexed_partitions := array(select p.partition from {{ store }}.indexed_partitions p);
    known.marked_fingerprints := array(select k.fingerprint from {{ store }}.marks k where k.partition is not null);
  end if;
  return query select * from sqlir.compare_relations({{ store | literal }}, source, {{ g.linked_tables() }}, known, budget, is_current);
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
  insert into {{ store }}.guard ({{ guard_columns | join(", ") }})
  select sqlir.major_version(), k.handler, sqlir.storage_id(c.reltoastrelid, c.relfilenode), k.derivation, r.relations, r.fingerprints,
    {{ g.table_fingerprint("c", "k") | indent(4) }} # r.of_partitions,
    -- Two things can happen later without changing the fingerprint: a table takes a name that the source or a related
    -- table has given up, or one of them gets a child while it is still marked as having had one.
    r.all_agree and stems_alike and (c.relkind = 'p' or not c.relhassubclass) and {{ is_named("c", index) }}
{% for link in index.links %}
      and exists (select from pg_class l where l.oid = ({{ store }}.linked_tables())[{{ loop.index + 1 }}] and not l.relhassubclass and {{ is_named("l", link.join) }})
      {{- ",\n    k.link_triggers" if loop.last }}
{% endfor %}
  from pg_class c,
    (select {{ (store ~ ".on_write") | literal }}::regproc::oid as handler, sqlir.derivation({{ (store ~ ".source_versions") | literal }}) as derivation
{% if index.links %}
       , sqlir.trigger_rows(to_regproc({{ (store ~ ".on_related_write") | literal }})) as link_triggers
{% endif %}
     offset 0) k,
    (select array_agg(r.relation::oid) as relations, array_agg(case when r.agrees then r.fingerprint end) as fingerprints,
       coalesce(bit_xor(r.fingerprint) filter (where r.relation <> source), 0) as of_partitions, bool_and(r.agrees is true) as all_agree
     from {{ store }}.compare_relations(budget, is_current) r) r
  where c.oid = source
  on conflict (id) do update
  set {{ m.each(guard_columns[:4], "@ = excluded.@") }},
    {{ m.each(guard_columns[4:], "@ = excluded.@") }};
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

-- The materialized view `after_restore` calls this at the end of every full restore, so that the comparison is done
-- then, and not by each search of a database that nobody writes to.
create or replace function {{ store }}.settle_after_restore() returns boolean
language plpgsql {{ pinned }} as {% filter body %}
begin
  if not exists (select from {{ store }}.guard k where not k.xmin = k.written_by) then
    return false;
  end if;
  perform {{ store }}.settle_relations(null);
  -- The comparison reads no postings or words. If a table of those is empty, the dump may have left its data out.
  if exists (select from {{ store }}.segments) and not row_security_active({{ source }}) and (
    not exists (select from {{ store }}.buckets) and exists (select from {{ store }}.segments s where {{ m.is_small("s.id") }})
    or sqlir.has_empty_table({{ store | literal }}, '{ {{- segment_tables | reject("in", seldom_filled) | join(",") -}} }'))
  then
    update {{ store }}.state set is_ready = false where exists (select from {{ store }}.check());
  end if;
  return true;
exception when others then
  return false;
end
{% endfilter %};
