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
select h.term, case when h.doc < 0 then -1 else new_docs[s.shift + h.doc] end as doc, {{ m.each(fields, "h.tf_@, h.joined_@") }}
from {{ inputs }},
lateral {{ blocks("buckets") }} b,
lateral {{ lists.bucket_hits() }} h
where h.term between low and high
{% endset %}
{% set list_postings = lists.listed_at_most("b") %}
{% set input_buckets %}(select b.* from unnest(job.inputs) s (id), lateral {{ blocks("buckets") }} b){% endset %}
{# What it costs to merge the row `b`. A hit has about 7 bytes of `terms`, and costs twice as much on its way into a list. #}
{% set bucket_cost %}octet_length(b.terms) / case when {{ m.is_small("seg.id") }} then 4 else 2 end{% endset %}
{% set list_or_pack_cost %}coalesce(octet_length(b.pack) / {{ pack_bytes_per_cost }}, {{ list_cost }} + {{ list_postings }}){% endset %}
{% set joined_slices %}case when count(l.joined_@) > 0 then
    sqlir.concatenate(coalesce(l.joined_@, array_fill(null::int, array[coalesce(cardinality(l.repeated), 0)]))) end{% endset %}
{% set last_text = "repeat(chr(1114111), 100)" %}
-- The steps of a merge that take a range of terms or words. Each starts at the job's cursor, does about `budget` of
-- work, and gives the next cursor, or null at the end. Counts are added up whatever became of their documents, since
-- a deletion's negative counts may be in a segment outside the merge. A range includes its `high`, so the next cursor is
-- the first text after that: `high || chr(1)`.

-- The merged lists of the terms from `low` to `high`. Of large inputs it takes only the documents from `first_doc` to
-- `last_doc`, and the counts only along with document 0. A list's counts ride on its first row, which even an empty one has.
create function {{ store }}.merged_lists(job {{ store }}.jobs, seg {{ store }}.segments, low text, high text, first_doc int, last_doc int)
returns table ({{ m.each(lists.count_columns, "@ int") }}, term text, {{ lists.each_array("@ int[]") }})
language plpgsql set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  new_docs constant int[] := job.new_docs || '{}'::int[];
begin
  if {{ m.is_small("job.inputs[1]") }} then
    return query
    {% filter indent(4) %}{% call w.gather_lists(lists.counts("h.term")) %}{{ bucket_hits }}order by 2{% endcall %}{% endfilter %};
    return;
  end if;
  return query
  {% filter indent(2) %}{% call w.gather_lists(m.each(lists.count_columns, "sum(h.@)::int as @")) %}
select h.term, case when h.doc between first_doc and last_doc then h.doc end as doc, {{ m.each(lists.count_columns, "h.@") }},
  {{ m.each(fields, "h.tf_@, h.joined_@") }}
from (
  select h.term, new_docs[s.shift + h.doc] as doc, {{ m.each(lists.count_columns, "case when h.has_counts then h.@ end as @") }},
    {{ m.each(fields, "coalesce(h.tf_@, (s.main_field = @)::int) as tf_@, h.joined_@") }}
  from (select s.*, (select i.main_field from {{ store }}.segments i where i.id = s.id) from {{ inputs }} offset 0) s,
  lateral (
    select l.term, {{ m.each(lists.count_columns, "l.@") }}, unnest(case first_doc when 0 then '{true}'::boolean[] end) as has_counts,
      unnest(l.repeated || l.once) as doc, {{ m.each(fields, "unnest(l.tf_@) as tf_@, unnest(l.joined_@) as joined_@") }}
    from (
      {{ lists.large_lists_between("s.id", "low", "high", stored) | indent(6) }}
    ) l
  ) h
) h
where h.doc between first_doc and last_doc or h.df is not null
order by 2
{% endcall %}{% endfilter %};
end
{% endfilter %};

-- A range of terms ends with a whole list, which may be far more than the budget. Such a range is merged in slices, each
-- for a share of the new segment's documents, and one more step joins them.
create function {{ store }}.merge_postings(job {{ store }}.jobs, seg {{ store }}.segments, budget bigint) returns text
language plpgsql set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  new_docs int[];
  low constant text collate "C" := coalesce(job.cursor, '');
  high text collate "C" := job.sliced_until;
  slice_start constant int := coalesce(job.next_doc, 0);
  slice_end int := seg.size;
begin
  if {{ m.is_small("job.inputs[1]") }} then
    high := coalesce({{ step_end("buckets", "last", bucket_cost) | indent(4) }}, {{ last_text }});
  else
    high := coalesce(high, {{ step_end("postings", "term", list_or_pack_cost) | indent(4) }}, {{ last_text }});
    select slice_start + ceil((seg.size + 1) / greatest(sum({{ list_postings }})::float8 / ({{ slice_postings }} * budget / {{ step_cost }}), 1)) into slice_end
    from {{ store }}.postings b
    where b.segment = any (job.inputs) and b.term = high;
  end if;

  if {{ m.is_small("seg.id") }} then
    new_docs := job.new_docs || '{}'::int[];
    {% filter indent(4) %}{% call w.write_buckets(input_buckets) %}{{ bucket_hits }}{% endcall %}{% endfilter %};
    return nullif(high, {{ last_text }}) || chr(1);
  elsif slice_start > 0 or slice_end < seg.size then
    if slice_start < seg.size then
      insert into {{ store }}.slices select seg.id, slice_start, l.* from {{ store }}.merged_lists(job, seg, low, high, slice_start, slice_end - 1) l;
      update {{ store }}.jobs j set sliced_until = high, next_doc = slice_end where j.id = job.id;
      return low;
    end if;
    update {{ store }}.jobs j set sliced_until = null, next_doc = null where j.id = job.id;
  end if;

  insert into {{ store }}.postings
  {% filter indent(2) %}{% call w.as_rows() %}
select {{ m.each(lists.count_columns, "l.@") }}, l.term collate "C" as term, {{ lists.each_array("l.@") }}
from {{ store }}.merged_lists(job, seg, low, high, 0, seg.size) l
where slice_start = 0
union all
select {{ m.each(lists.count_columns, "sum(l.@)::int") }}, l.term, sqlir.concatenate(l.once), sqlir.concatenate(l.repeated),
  {{ m.each(fields, "sqlir.concatenate(l.tf_@)") }},
  {{ m.each(fields, joined_slices) }}
from (select * from {{ store }}.slices l where slice_start > 0 and l.segment = seg.id order by l.first_doc) l
group by l.term
{% endcall %}{% endfilter %};
  delete from {{ store }}.slices l where slice_start > 0 and l.segment = seg.id;
  return nullif(high, {{ last_text }}) || chr(1);
end
{% endfilter %};

create function {{ store }}.merge_words(job {{ store }}.jobs, seg {{ store }}.segments, budget bigint) returns text
language plpgsql as {% filter body %}
declare
  low constant text collate "C" := coalesce(job.cursor, '');
  high constant text collate "C" := coalesce({{ step_end("words", "last", word_cost ~ " * cardinality(b.counts)") | indent(2) }}, {{ last_text }});
begin
  {% filter indent(2) %}{% call w.write_words("min(w.folded)") %}
select w.*
from unnest(job.inputs) s (id),
lateral {{ blocks("words") }} b,
{{ v.entries("b") }} w
where w.folded between low and high
{% endcall %}{% endfilter %};
  return nullif(high, {{ last_text }}) || chr(1);
end
{% endfilter %};

-- A deletion's negative counts meet their term only in a merge, and some segments are too large for one. This erases
-- the terms and words whose counts over those large segments come to nothing. The caller has stopped upkeep.
create function {{ store }}.cancel_counts(unmerged int[]) returns void
language plpgsql {{ w.own_compression() }} as {% filter body %}
declare
  seg {{ store }}.segments;
  gone text[] collate "C";
  gone_words text[] collate "C";  -- each with its term
  old_blocks {{ store }}.words[];
begin
  -- At REPEATABLE READ this fails if a job that the snapshot does not see is copying one of them.
  perform from {{ store }}.segments s where s.id = any (unmerged) for no key update;
  perform sqlir.prefer_lz4();
  gone := array(
    select l.term from unnest(unmerged) s (id), {{ store }}.lists_of(s.id) l
    group by l.term
    having {{ m.each(lists.count_columns, "sum(l.@) = 0", " and ") }});
  if gone <> '{}' then
    with holders as (
      delete from {{ store }}.postings p
      where p.ctid = any (array(
        select (select o.ctid from {{ store }}.postings o where o.segment = s.id and o.term >= g.term order by o.term limit 1)
        from unnest(unmerged) s (id), unnest(gone) g (term)))
        and (p.pack is not null or p.term in (select unnest(gone)))
      returning p.segment, p.term, p.pack
    )
    insert into {{ store }}.postings (segment, term, pack)
    select l.segment, max(split_part(l.line, ' ', 1)), string_agg(E'\n' || l.line, '' order by split_part(l.line, ' ', 1))
    from (select p.segment, p.term, string_to_table(substr(p.pack, 2), E'\n') as line from holders p) l
    where (split_part(l.line, ' ', 1) in (select unnest(gone))) is not true
    group by l.segment, l.term;
    delete from {{ store }}.surveys t where t.surveyed && unmerged;
  end if;

  gone_words := array(
    select w.word || ' ' || w.term from {{ store }}.words b, {{ v.entries("b") }} w
    where b.segment = any (unmerged)
    group by w.word, w.term
    having sum(w.count) = 0);
  for seg in
    select * from {{ store }}.segments s
    where gone_words <> '{}' and s.id = any (unmerged) and exists (
      select from {{ store }}.words b, {{ v.entries("b") }} w where b.segment = s.id and w.word || ' ' || w.term in (select unnest(gone_words)))
  loop
    with old as (delete from {{ store }}.words b where b.segment = seg.id returning b) select array_agg(old.b) into old_blocks from old;
    {% filter indent(4) %}{% call w.write_words("min(w.folded)") %}
select w.* from unnest(old_blocks) b, {{ v.entries("b") }} w where (w.word || ' ' || w.term in (select unnest(gone_words))) is not true
{% endcall %}{% endfilter %};
    delete from {{ store }}.spellings t where t.segment = seg.id;
    delete from {{ store }}.frequent_words t where t.segment = seg.id;
    perform {{ store }}.write_word_lists(seg.id, 0, {{ 2 ** 30 }}), {{ store }}.write_word_lists(seg.id, 1, {{ 2 ** 30 }});
  end loop;
end
{% endfilter %};
