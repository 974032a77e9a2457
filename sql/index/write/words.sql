{% import "index/format/word_macros.sql" as v with context %}
-- For a large vocabulary, the lists that spare searches from reading all of it.

-- The commonest sixteenth of a segment's words, but for stop words.
create function {{ store }}.rank_words(the_segment int) returns setof {{ store }}.frequent_words
language sql stable as {% filter body %}
  select the_segment, ascii(w.folded), row_number() over (order by w.count desc, w.word)::int, w.count, w.folded, w.word
  from (
    select w.*
    from (
      select unnest({{ v.folded("b") }}) as folded, unnest(string_to_array(b.words, ' ')) as word,
        unnest(string_to_array(b.terms, ' ')) as term, unnest(b.counts) as count
      from {{ store }}.words b where b.segment = the_segment
    ) w
    where w.count > 0 and not sqlir.is_hidden(w.term)
    order by w.count desc, w.word
    limit (select sum(cardinality(b.counts)) / 16 from {{ store }}.words b where b.segment = the_segment)
  ) w
{% endfilter %};

create function {{ store }}.shelve_spellings(the_segment int, part int, parts int) returns setof {{ store }}.spellings
language sql stable as {% filter body %}
  with spellings as materialized (
    select length(w.folded) as letters, array_agg(w.folded) as words
    from (
      select distinct w.folded
      from (select unnest({{ v.folded("b") }}) as folded from {{ store }}.words b where b.segment = the_segment) w
      where length(w.folded) % parts = part
    ) w
    where sqlir.has_spelling(w.folded, {{ analyzer }})
    group by 1
  )
  select the_segment, t.letters::smallint, t.third::smallint, b.last, b.folded
  from (select s.*, third, sqlir.third_offset(s.letters, third) as skipped from spellings s, generate_series(0, 2) third offset 0) t,
  lateral (
    select max(n.turned) as last, string_agg(n.folded, ' ') as folded
    from (
      select w.*, row_number() over (order by w.turned rows unbounded preceding) / {{ block_words }} as block
      from (
        select w.folded, substr(w.folded, t.skipped + 1) || left(w.folded, t.skipped) as turned from (select unnest(t.words) as folded) w
      ) w
    ) n
    group by n.block
  ) b
{% endfilter %};

-- Writes one part of a large vocabulary's lists, and tells whether it was the last. All parts must be given the same `share`:
-- the number of words that a part should have.
create function {{ store }}.write_word_lists(new_segment int, part int, share int) returns boolean
language plpgsql as {% filter body %}
declare
  vocabulary constant int := (select coalesce(sum(cardinality(b.counts)), 0) from {{ store }}.words b where b.segment = new_segment);
  parts constant int := least(vocabulary / share + 1, {{ most_spelling_parts }});
begin
  if vocabulary <= {{ large_vocabulary }} then
    return true;
  elsif part < parts then
    insert into {{ store }}.spellings select * from {{ store }}.shelve_spellings(new_segment, part, parts) order by 2, 3, 4;
    return false;
  end if;
  insert into {{ store }}.frequent_words select * from {{ store }}.rank_words(new_segment) order by 2, 3;
  return true;
end
{% endfilter %};

-- The segments whose lists are not those of their words.
create function {{ store }}.count_wrong_word_lists() returns bigint
language sql stable as {% filter body %}
{% macro differs(table, function) -%}
(select sum(hashtextextended(l::text, 0)) from {{ store }}.{{ table }} l where l.segment = s.segment)
      is distinct from (select sum(hashtextextended(l::text, 0)) from {{ store }}.{{ function }} l where s.is_large)
{%- endmacro %}
  select count(*)
  from (
    select b.segment, sum(cardinality(b.counts)) > {{ large_vocabulary }} and b.segment & 1 = 0 as is_large
    from {{ store }}.words b join {{ store }}.segments s on s.id = b.segment
    group by b.segment
  ) s
  where {{ differs("frequent_words", "rank_words(s.segment)") }}
    or {{ differs("spellings", "shelve_spellings(s.segment, 0, 1)") }}
{% endfilter %};
