{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% import "index/write/macros.sql" as w with context %}
{% set inputs = "(select unnest(job.inputs) as id, unnest(job.shifts) as shift) s" %}
{# The value of `column` up to which no input has more than its share of `budget` in `table`. Null if none has that much left. #}
{% macro step_end(table, column, cost) -%}
(select min(b.last)
 from unnest(job.inputs) s (id),
 lateral (
   select b.last
   from (
     select b.{{ column }} as last, sum({{ cost }}) over (order by b.{{ column }} rows unbounded preceding) as cost
     from {{ store }}.{{ table }} b
     where b.segment = s.id and b.{{ column }} >= low
   ) b
   where b.cost * cardinality(job.inputs) >= budget
   limit 1
 ) b)
{%- endmacro %}
{# The blocks of the input `s` that may hold something from `low` to `high`. #}
{% macro blocks(table) -%}
(select * from {{ store }}.{{ table }} b where b.segment = s.id and b.last >= low and b.last < high
 union all
 (select * from {{ store }}.{{ table }} b where b.segment = s.id and b.last >= high order by b.last limit 1))
{%- endmacro %}
{% set bucket_hits %}
select h.*
from (
  select h.term, case when h.doc < 0 then -1 else new_docs[s.shift + h.doc] end as doc,
    {{ m.each(fields, "h.tf_@, h.joined_@") }}, hashtext(h.term) as hash
  from {{ inputs }},
  lateral {{ blocks("buckets") | indent(2) }} b,
  lateral {{ lists.bucket_hits() | indent(2) }} h
  offset 0
) h
where h.hash between low and high
{% endset %}
{% set last_text = "repeat(chr(1114111), 100)" %}
-- The steps of a merge that take a range of terms or words. Each starts at the job's cursor, does about `budget` of
-- work, and gives the next cursor, or null at the end. Counts are added up whatever became of their documents, since
-- a deletion's negative counts may be in a segment outside the merge.

-- For small inputs, by ranges of their terms' hashes. The new segment may be of either kind.
create function {{ store }}.merge_buckets(job {{ store }}.jobs, seg {{ store }}.segments, budget bigint) returns text
language plpgsql set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  new_docs constant int[] := job.new_docs || '{}'::int[];
  low constant int := coalesce(job.cursor::int, -2147483648);
  high constant int := coalesce({{ step_end("buckets", "last", "octet_length(b.terms) / case when " ~ m.is_small("seg.id") ~ " then 4 else 2 end") | indent(2) }}, 2147483647);
begin
  if {{ m.is_small("seg.id") }} then
    {% filter indent(4) %}{% call w.write_buckets("high") %}{{ bucket_hits }}{% endcall %}{% endfilter %};
  else
    insert into {{ store }}.postings
    {% filter indent(4) %}{% call w.with_summaries() %}{% call w.large_lists(lists.counts("h.term")) %}{{ bucket_hits }}order by h.doc{% endcall %}{% endcall %}{% endfilter %};
  end if;
  return nullif(high, 2147483647) + 1;
end
{% endfilter %};

-- For large inputs, by ranges of terms. A list's counts ride on its first row, `is_first`, which even an empty list has.
create function {{ store }}.merge_lists(job {{ store }}.jobs, seg {{ store }}.segments, budget bigint) returns text
language plpgsql set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  new_docs constant int[] := job.new_docs || '{}'::int[];
  low constant text collate "C" := coalesce(job.cursor, '');
  high constant text collate "C" := coalesce(
    {{ step_end("postings", "term", list_cost ~ " + (coalesce(pg_column_size(b.once), 0) + coalesce(pg_column_size(b.repeated), 0)) / 4") | indent(4) }},
    {{ last_text }});
begin
  insert into {{ store }}.postings
{% set counts = ["df", "cf", "counted_df", "counted_cf"] %}
  {% filter indent(2) %}{% call w.with_summaries() %}{% call w.large_lists(m.each(counts, "sum(h.@)::int as @")) %}
select h.term, new_docs[s.shift + h.doc] as doc, {{ m.each(counts, "case when h.is_first then h.@ end as @") }},
  {{ m.each(fields, "coalesce(h.tf_@, (s.main_field = @)::int) as tf_@, h.joined_@") }}
from (select s.*, (select i.main_field from {{ store }}.segments i where i.id = s.id) from {{ inputs }} offset 0) s,
lateral (
  select p.term, {{ m.each(counts, "p.@") }}, unnest('{true}'::boolean[]) as is_first, unnest(p.repeated || p.once) as doc,
    {{ m.each(fields, "unnest(p.tf_@) as tf_@, unnest(p.joined_@) as joined_@") }}
  from {{ store }}.postings p
  where p.segment = s.id and p.term between low and high
) h
order by 2
{% endcall %}{% endcall %}{% endfilter %};
  return nullif(high, {{ last_text }}) || chr(1);
end
{% endfilter %};

create function {{ store }}.merge_words(job {{ store }}.jobs, seg {{ store }}.segments, budget bigint) returns text
language plpgsql as {% filter body %}
declare
  low constant text collate "C" := coalesce(job.cursor, '');
  high constant text collate "C" := coalesce({{ step_end("words", "last", word_cost ~ " * cardinality(b.counts)") | indent(2) }}, {{ last_text }});
begin
  {% filter indent(2) %}{% call w.write_words() %}
select w.word, w.term, w.count
from unnest(job.inputs) s (id),
lateral {{ blocks("words") }} b,
lateral (select {{ v.entries("b") }}) w
where w.folded between low and high
{% endcall %}{% endfilter %};
  return nullif(high, {{ last_text }}) || chr(1);
end
{% endfilter %};
