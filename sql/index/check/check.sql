{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
{% macro row_digest(row) %}hashtextextended(row({{ row }}.scope, {{ m.content(row) }})::text, 0){% endmacro %}
{% set word_digest = "hashtextextended(w.word || ' ' || w.term, 0)" %}
{% macro hit_hash(term, segment) -%}
hashtextextended({{ term }}, hash_array_extended(array[{{ segment }}, h.doc, {{ m.each(fields, "h.tf_@, h.joined_@") }}], 0))
{%- endmacro %}
{# Reports the problem if the query in the caller's block counts any. #}
{% macro report(problem) -%}
return query select {{ problem | literal }}, found.count from ({{ caller() }}) found (count) where found.count > 0
{%- endmacro %}
-- Compares the index with its source, and its parts with each other, in one snapshot. No rows: all is well.
-- Large sets are compared through sums of hashes, which takes little memory.
create function {{ store }}.check() returns table (problem text, times bigint)
language plpgsql stable
set search_path = pg_catalog, pg_temp set row_security = off set work_mem = '32MB' set jit = off set extra_float_digits = 1
as {% filter body %}
declare
  fault text;
  source refcursor;
  source_rows bigint := 0;
  source_sum numeric := 0;
  word_sum numeric := 0;
begin
  perform sqlir.check_visible(t.source) from {{ store }}.source_table t;
  -- Unlike a search, this does not trust the server's version: a minor release may change stems too.
  fault := coalesce(
    {{ ix }}._fault(),
    case when {{ store }}.stems_differently() then 'this server stems words differently from the one that built it' end);
  if fault is not null then
    return query select fault, null::bigint;
    return;
  end if;

  open source no scroll for select * from {{ store }}.source_versions;
  {% filter indent(2) %}{% call w.each_batch("source") %}
source_rows := source_rows + cardinality(batch);
select source_sum + sum({{ row_digest("a") }}),
  word_sum + coalesce(sum((select sum({{ word_digest }}) from sqlir.written_words(a.words, a.terms) w
    where not sqlir.is_hashed(w.word))), 0)
into source_sum, word_sum
from {{ store }}.analyze(batch) a;
{% endcall %}{% endfilter %}

  return query
  select case
      when count(*) < source_rows then 'rows of the table are missing from the index'
      when count(*) > source_rows then 'the index holds rows that the table does not'
      else 'rows of the index differ from those of the table'
    end,
    nullif(abs(count(*) - source_rows), 0)
  from {{ ix }}._live_documents d
  having coalesce(sum({{ row_digest("d") }}), 0) <> source_sum;

  return query
  select 'the counts of written words are wrong', null::bigint
  from (
    select w.word, w.term, w.count
    from {{ ix }}._segments s join {{ store }}.words b on b.segment = s.id, sqlir.block_words(b.folded, b.words, b.terms, b.counts) w
    union all
    select w.word, w.term, p.sign from {{ ix }}._pending p, sqlir.written_words(p.words, p.terms) w
  ) w
  where not sqlir.is_hashed(w.word)
  having coalesce(sum({{ word_digest }}::numeric * w.count), 0) <> word_sum;
  {% call report("segments have wrong lists for suggestions or typos") %}select sqlir.count_wrong_word_lists({{ store | literal }}, {{ analyzer }}, {{ large_vocabulary }}){% endcall %};

  return query
  select 'searches skip pending entries', count(*) - (select count(*) from {{ ix }}._pending_of(p.scope))
  from {{ ix }}._pending p
  group by p.scope
  having count(*) <> (select count(*) from {{ ix }}._pending_of(p.scope));

  return query
  select 'pending deletions name no row', count(*)
  from (select distinct p.scope from {{ ix }}._pending p) p, {{ ix }}._pending_fates(p.scope) r
  where r.fate = 'unmatched'
  having count(*) > 0;

  return query
  select 'segments disagree with their documents', count(*)
  from (
    select s.id, s.size, s.documents, s.bytes, {{ m.each(fields, "s.tokens_@, s.lengths_@ || '{}' as lengths_@") }},
      s.starts || '{}' as starts, coalesce(substring(s.live from 1), ~sqlir.no_bits(s.size)) as live
    from {{ store }}.segments s
    offset 0
  ) s,
  lateral (
    select count(*) as documents, coalesce(sum(d.bytes), 0) as bytes, {{ m.each(fields, "coalesce(sum(d.length_@), 0) as tokens_@") }},
      sqlir.to_bits(array_agg(doc), s.size) as live,
      bool_or({{ m.present_id("d", stored) | indent(6) }} <> {{ m.first_id("s.id") }} + doc
        or {{ m.stored_max_tf("(" ~ m.first_id("s.id") ~ " + doc)", stored) | indent(8) }}
          is distinct from {{ m.max_tf("d.terms") | indent(10) }}
{% if key_block %}
        or d.key_1 is distinct from ({{ k.key_of("s.id", "doc", stored) }})
{% endif %}
        or {{ m.each(fields, "d.length_@ is distinct from s.lengths_@[width_bucket(doc, s.starts)]", "\n        or ") }}) as differs
    from generate_series(0, s.size - 1) doc, lateral {{ m.document_at("s.id", "doc", stored) | indent(4) }} d
  ) d
  where d.differs
    or (s.documents, s.bytes, s.live, {{ m.each(fields, "s.tokens_@") }}) <> (d.documents, d.bytes, d.live, {{ m.each(fields, "d.tokens_@") }})
  having count(*) > 0;

  -- For each term, the counts and a hash of the hits: added from the lists, and subtracted from the documents.
  return query
  with sides as (
    select s.scope, s.partition, l.term, l.df, l.cf, l.counted_df, l.counted_cf, (
        select sum({{ hit_hash("l.term", "s.id") }})
        from (
          select h.doc, {{ m.each(fields, "coalesce(h.tf_@, (s.main_field = @)::int) as tf_@, h.joined_@") }}
          from (select unnest(l.repeated || l.once) as doc, {{ m.each(fields, "unnest(l.tf_@) as tf_@, unnest(l.joined_@) as joined_@") }}) h
        ) h
        where case when s.live is not null and h.doc between 0 and s.size - 1 then get_bit(s.live, h.doc) = 1 else true end
      ) as hash,
      l.once <> array(select unnest(l.once) order by 1) or l.repeated <> array(select unnest(l.repeated) order by 1) as is_unsorted
    from (select s.id, s.scope, s.partition, s.main_field, s.size, substring(s.live from 1) as live from {{ ix }}._segments s offset 0) s,
      {{ ix }}._lists_of(s.id) l
    union all
    select s.scope, s.partition, l.term, -l.df, -l.cf, -l.counted_df, -l.counted_cf, -l.hash, false
    from {{ ix }}._segments s,
    lateral (
      select h.term, {{ lists.counts("h.term") | indent(6) }}, sum({{ hit_hash("h.term", "s.id") }}) as hash
      from (
        select doc, h.*
        from generate_series(0, s.size - 1) doc, lateral {{ m.document_at("s.id", "doc", stored) | indent(8) }} d,
        lateral {{ w.hits() | indent(8) }} h
      ) h
      group by h.term
    ) l
  ),
  terms as (
    select sum(c.hash) <> 0 as has_wrong_list, bool_or(c.is_unsorted) as is_unsorted,
      (sum(c.df), sum(c.cf), sum(c.counted_df), sum(c.counted_cf)) <> (0, 0, 0, 0) as has_wrong_count
    from sides c
    group by c.scope, c.partition, c.term
  )
  select f.problem, count(*)
  from terms t,
  lateral (values
    ('postings disagree with the documents', t.has_wrong_list), ('terms have lists that are out of order', t.is_unsorted),
    ('terms have a wrong df or cf', t.has_wrong_count)) f (problem, is_found)
  where f.is_found
  group by f.problem;

  return query
  select 'terms are stored where a search would not look', count(*)
  from (
    select b.last, lag(b.last) over (partition by b.segment order by b.last) as before, b.terms
    from (
      select b.segment, b.last, b.terms from {{ store }}.buckets b
      union all
      select p.segment, p.term, regexp_replace(p.pack, E'\n([^ ]*) [^\n]*', E'\\1 ', 'g') from {{ store }}.postings p
    ) b
  ) b
  where exists (select from unnest(sqlir.unspaced(b.terms)) t (term) where t.term > b.last or t.term <= b.before)
  having count(*) > 0;

  return query
  select 'terms have a wrong bitmap or bound', count(*)
  from {{ store }}.segments s
  join {{ store }}.postings p on p.segment = s.id
  where num_nonnulls(p.sparse_bits, p.dense_bits, p.champions) > 0
    and row(p.sparse_bits, p.dense_bits, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }})
      is distinct from {{ store }}.summarize(s, p.once, p.repeated, {{ m.each(fields, "p.tf_@") }})
  having count(*) > 0;

  {% call report("rows have a wrong bound on their norm") %}select sqlir.count_wrong_norm_bounds({{ store | literal }}){% endcall %};

{% if filters %}
  {% call report("filter columns disagree with the documents") -%}
    select sum({{ store }}.filter_faults(s.id, s.size, s.live))::bigint from {{ store }}.segments s
  {%- endcall %};

{% endif %}
  return query
  select 'the number of distinct terms is wrong', null::bigint
  from {{ store }}.reference r
  where r.terms <> (
    select count(*) from (select from unnest(r.surveyed) s (id), {{ store }}.lists_of(s.id) p group by p.term having sum(p.counted_df) > 0) t)
  limit 1;
end
{% endfilter %};
