{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% import "index/write/macros.sql" as w with context %}
{% macro digest(value) %}hashtextextended({{ value }}, 0){% endmacro %}
{% macro report(problem, count) -%}
return query select {{ problem | literal }}, found.count from ({{ count }}) found (count) where found.count > 0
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

  {{ report("nothing can be merged, as the row of _merger is missing", "select 1 - count(*) from " ~ store ~ ".merger") }};

  open source no scroll for select * from {{ store }}.source_versions;
  {% filter indent(2) %}{% call w.each_batch("source") %}
source_rows := source_rows + cardinality(batch);
select source_sum + sum({{ digest("row(a.scope, " ~ m.content("a") ~ ")::text") }}),
  word_sum + coalesce(sum((select sum({{ digest("w.word || ' ' || w.term") }}) from (select {{ w.words_of("a", 1) }}) w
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
  having coalesce(sum({{ digest("row(d.scope, " ~ m.content("d") ~ ")::text") }}), 0) <> source_sum;

  return query
  select 'the counts of written words are wrong', null::bigint
  from (
    select unnest(string_to_array(b.words, ' ')) as word, unnest(string_to_array(b.terms, ' ')) as term, unnest(b.counts) as count
    from {{ store }}.words b
    union all
    select {{ w.words_of("p", "p.sign") }} from {{ store }}.pending p
  ) w
  where not sqlir.is_hashed(w.word)
  having coalesce(sum({{ digest("w.word || ' ' || w.term") }}::numeric * w.count), 0) <> word_sum;
  {{ report("segments have wrong lists for suggestions or typos", "select " ~ store ~ ".count_wrong_word_lists()") }};

  {{ report("searches skip pending entries, as after a sequence was set back",
    "select count(*) from " ~ store ~ ".pending p where p.id < (select max(s.floor) from " ~ store ~ ".segments s where " ~ m.in_scope("s", "p.scope") ~ ")") }};

  return query
  select 'pending deletions name no row', count(*)
  from (
    {{ m.resolve(store ~ ".pending", stored) | indent(4) }}
  ) r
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
      sqlir.to_bits(array_agg({{ m.doc_of("d.id") }}) filter (where {{ m.doc_of("d.id") }} < s.size), s.size) as live,
      bool_or({{ m.stored_max_tf("d.id", stored) | indent(8) }}
        is distinct from {{ m.max_tf("d.terms") | indent(8) }}
        or {{ m.each(fields, "d.length_@ is distinct from s.lengths_@[width_bucket(" ~ m.doc_of("d.id") ~ ", s.starts)]", "\n        or ") }}) as has_wrong_length
    from {{ store }}.documents d
    where {{ m.in_segment("d", "s.id") }}
  ) d
  where d.has_wrong_length
    or (s.documents, s.bytes, s.live, {{ m.each(fields, "s.tokens_@") }}) <> (d.documents, d.bytes, d.live, {{ m.each(fields, "d.tokens_@") }})
  having count(*) > 0;

{% if key_block %}
  return query
  select 'packed keys disagree with the documents', count(*)
  from {{ store }}.documents d
  where d.key_1 is distinct from (
    {{ k.key_of(m.segment_of("d.id"), m.doc_of("d.id"), stored) }})
  having count(*) > 0;

{% endif %}
  -- Each occurrence of a term adds a hash of document, field and term: once from each of the two indexes.
  return query
  select 'postings disagree with the documents', null::bigint
  where (
    select coalesce(sum(hashtextextended(t.term, t.id * {{ fields | length }} + t.field)), 0)
    from (
      select d.id, f.field, unnest(sqlir.tokens({{ m.field_terms("d.terms", "f.field") }})) as term
      from {{ store }}.documents d, (values {{ m.each(fields, "(@)") }}) f (field)
    ) t
  ) <> (
    select coalesce(sum({{ m.each(fields, "hashtextextended(h.term, (s.first_id + h.doc) * " ~ fields | length ~ " + @)::numeric * coalesce(h.tf_@, (s.main_field = @)::int)", "\n      + ") }}), 0)
    from (select s.id, {{ m.first_id("s.id") }} as first_id, s.main_field, s.size, substring(s.live from 1) as live from {{ store }}.segments s offset 0) s,
    lateral (
      select p.term, unnest(p.repeated || p.once) as doc, {{ m.each(fields, "unnest(p.tf_@) as tf_@") }}
      from {{ store }}.postings p
      where p.segment = s.id
    ) h
    where case when s.live is not null and h.doc between 0 and s.size - 1 then get_bit(s.live, h.doc) = 1 else true end);

  {{ report("terms have lists that are out of order", "select count(*) from " ~ store ~ ".postings p\n    where p.once <> array(select unnest(p.once) order by 1) or p.repeated <> array(select unnest(p.repeated) order by 1)") }};

  return query
  select 'terms have a wrong bitmap or bound', count(*)
  from {{ store }}.segments s
  join {{ store }}.postings p on p.segment = s.id
  where num_nonnulls(p.sparse_bits, p.dense_bits, p.champions) > 0
    and row(p.sparse_bits, p.dense_bits, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }})
      is distinct from {{ store }}.summarize(s, p.once, p.repeated, {{ m.each(fields, "p.tf_@") }})
  having count(*) > 0;

  {{ report("rows have a wrong bound on their norm", "select " ~ store ~ ".count_wrong_floors()") }};

{% if filters %}
  {{ report("filter columns disagree with the documents",
    "select sum(" ~ store ~ ".filter_faults(s.id, s.size, s.live))::bigint from " ~ store ~ ".segments s") }};

{% endif %}
  return query
  with counted as (
    select c.scope, c.term, sum(c.df) filter (where c.is_stored) as stored_df,
      sum(case when c.is_stored then c.df else -c.df end) <> 0 or sum(case when c.is_stored then c.cf else -c.cf end) <> 0 as is_wrong
    from (
      select s.scope, p.term, true as is_stored, p.df, p.cf from {{ store }}.segments s join {{ store }}.postings p on p.segment = s.id
      union all
      select s.scope, t.term, false, 1, t.tf
      from {{ store }}.segments s,
      lateral (select d.terms from {{ store }}.documents d where {{ m.in_segment("d", "s.id") }} offset 0) d,
      lateral (select t.term, count(*) as tf from (select unnest(sqlir.tokens(d.terms)) as term) t group by t.term) t
    ) c
    group by c.scope, c.term
  )
  select 'terms have a wrong df or cf', count(*) from counted c where c.is_wrong having count(*) > 0
  union all
  select 'the number of distinct terms is wrong', null
  from counted c
  where c.stored_df > 0
  having count(*) <> (select coalesce(sum(s.new_terms), 0) from {{ store }}.segments s);
end
{% endfilter %};
