{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
-- Building the index from its source, beside writers. With row_security off, a policy is an error and not a gap.

-- One of `parts` shares of the source, analysed.
create function {{ store }}.analyze_source_part(part int, parts int) returns setof {{ store }}.staged
language plpgsql stable parallel safe cost 1e6 as {% filter body %}
declare
  source refcursor;
begin
  open source no scroll for
    select * from {{ store }}.source_versions s
    where parts = 1 or abs(hashtext(row({{ m.each(keys, "s.@") }})::text collate "C") % parts) = part;
  {% filter indent(2) %}{% call w.each_batch("source") %}
-- A function's results lose modifiers such as that of varchar(9), and RETURN QUERY insists on them.
return query
select a.version, a.partition, a.text_hash, a.scope::{{ scope.type }},
  {% for name, column in carried.items() %}a.{{ name }}::{{ column.type }}, {% endfor %}{{ m.each(fields, "a.length_@") }},
  a.bytes, a.terms, a.words
from {{ store }}.analyze(batch) a;
raise notice 'sqlir: analysed % more rows', cardinality(batch);
{% endcall %}{% endfilter %}

end
{% endfilter %};

{{ w.in_parts("analyze_source", "", "", "setof " ~ store ~ ".staged", 3) }}

{% set word_counts = "table (word text, term text, count int)" %}
create function {{ store }}.staged_words_part(places tid[], part int, parts int) returns {{ word_counts }}
language plpgsql stable parallel safe cost 1e6 as {% filter body %}
begin
  return query
  select w.word, w.term, count(*)::int
  from {{ store }}.staged r, sqlir.written_words(r.words, r.terms) w
  where r.ctid = any (places[cardinality(places) * part / parts + 1:cardinality(places) * (part + 1) / parts])
  group by w.word, w.term;
end
{% endfilter %};

{{ w.in_parts("staged_words", "places tid[], ", "places, ", word_counts, 3) }}

-- Replaces all segments by those of the source as it is now.
create function {{ store }}.build() returns void
language plpgsql
{{ w.bulk_settings() }} set row_security = off {{ w.own_compression() }}
as {% filter body %}
declare
  is_first constant boolean := (select s.analyzer_fingerprint is null from {{ store }}.state s);
  part record;
  new_segment int;
  seg {{ store }}.segments;
  stored_rows bigint;
begin
  perform {{ store }}.stop_upkeep();
  perform sqlir.prefer_lz4();
  truncate {{ store }}.staged;
  insert into {{ store }}.staged select * from {{ store }}.analyze_source(
    exists (select from {{ store }}.source_versions offset {{ batch_rows }}) and not exists (
      -- Before PostgreSQL 17, a worker cannot enter an exception block.
      select from pg_proc f join pg_language l on l.oid = f.prolang
      where f.oid = any (sqlir.derivation({{ (store ~ ".source_versions") | literal }}))
        and (f.proparallel <> 's' or l.lanname = 'plpgsql' and current_setting('server_version_num')::int < 170000)));

  -- TRUNCATE would stop searches until the transaction ends.
{% for table in content_tables if table not in ("pending", "marks") %}
  delete from {{ store }}.{{ table }} where true;
{% endfor %}
  -- An index that is made after its rows is quicker and smaller. Nobody can be searching yet.
  if is_first then
    drop index {{ store }}.forward_by_key;
  end if;
  for part in
    select r.scope, r.partition, array_agg(r.place) as places, sum(r.cost) as cost
    from (
      select r.ctid as place, r.scope, r.partition, {{ m.cost("r") }} as cost,
        sum({{ m.cost("r") }}) over (partition by r.scope, r.partition rows unbounded preceding) / {{ max_segment_cost }} as number
      from {{ store }}.staged r
    ) r
    group by r.scope, r.partition, r.number
  loop
    new_segment := {{ store }}.next_segment(false);
    insert into {{ store }}.forward
    select {{ m.first_id("new_segment") }} - 1 + row_number() over (order by {{ w.shortest_first("r") }}), r.text_hash, {{ m.content("r") }}{{ ", r.words" if index.links }}
    from {{ store }}.staged r
    where r.ctid = any (part.places);
    seg := {{ store }}.describe_segment(new_segment, part.scope, part.partition);
    insert into {{ store }}.postings select * from {{ store }}.invert(seg, part.cost > {{ parallel_cost }});
    get diagnostics stored_rows = row_count;
    seg.merge_cost := seg.merge_cost + stored_rows;
    {% filter indent(4) %}{% call w.write_words() %}
select c.word collate "C", c.term collate "C", c.count from {{ store }}.staged_words(part.places, part.cost > {{ parallel_cost }}) c
{% endcall %}{% endfilter %};
    perform {{ store }}.write_word_lists(seg.id, 0, {{ 2 ** 30 }}), {{ store }}.write_word_lists(seg.id, 1, {{ 2 ** 30 }});
    perform {{ store }}.add_segment(seg);
    raise notice 'sqlir: stored % more rows', cardinality(part.places);
  end loop;
  if is_first then
    {{ m.index_keys() }};
  end if;
  perform {{ store }}.survey(s.scope) from (select distinct s.scope from {{ store }}.segments s) s;
end
{% endfilter %};

-- Replaces the pending entries by the difference between what was built and the source as it is now. It is one
-- statement, so each write is either in its snapshot, or leaves entries that it does not see and so keeps.
create function {{ store }}.catch_up() returns void
language plpgsql
set search_path = pg_catalog, pg_temp set row_security = off set work_mem = '32MB' set jit = off set enable_nestloop = off
as {% filter body %}
begin
  perform {{ store }}.settle_relations(0, true);
  with discarded as (delete from {{ store }}.pending where true),
  unmarked as (delete from {{ store }}.marks where true),
  differing as materialized (
    select r.ctid as old_place, {{ m.each(keys, "s.@") }}, s.version
    from {{ store }}.staged r
    full join {{ store }}.source_versions s on {{ m.same_key("r", "s") }} and r.version = s.version and r.partition = s.partition
{% if index.links %}
      and r.text_hash = {{ m.text_hash("s") }}
{% endif %}
    where r.version is null or s.version is null
  ),
  batches as (
    select array_agg(n.entry) as batch
    from (
      select s as entry, row_number() over () / 100 as number
      from differing d join {{ store }}.source_versions s on {{ m.same_key("d", "s") }} and d.version = s.version
    ) n
    group by n.number
  )
  insert into {{ store }}.pending (id, partition, text_hash, sign, scope, {{ m.content() }}, words)
  select {{ store }}.next_entry(), r.partition, r.text_hash, -1, r.scope, {{ m.content("r") }}, r.words
  from {{ store }}.staged r
  where r.ctid = any (array(select d.old_place from differing d where d.old_place is not null))
  union all
  select {{ store }}.next_entry(), a.partition, a.text_hash, 1, a.scope, {{ m.content("a") }}, a.words
  from batches b, {{ store }}.analyze(b.batch) a;
end
{% endfilter %};

-- Opens the index to searches and to merges.
create function {{ store }}.finish() returns void
language plpgsql set search_path = pg_catalog, pg_temp as {% filter body %}
begin
  truncate {{ store }}.staged;
  if (select s.analyzer_fingerprint <> {{ m.analyzer_fingerprint() }} from {{ store }}.state s) then
    reindex table {{ ix }}.synonyms;
  end if;
  update {{ store }}.state
  set is_ready = true, analyzer_fingerprint = {{ m.analyzer_fingerprint() }}
  where true;
  perform {{ store }}.settle_relations(null);
  perform {{ store }}.work(array(select distinct p.scope from {{ store }}.pending p), {{ max_segment_cost }}, 'writer');
end
{% endfilter %};
