{# A pattern has this many letters of each word, so that few different ones are left. Beyond so many it is not worth having. #}
{% set pattern_letters, most_starts = 4, 100 %}
{# Of so many times `top` words, those that a mask leaves commonest mostly rule out all others. #}
{% set spare_words = 4 %}
-- The parts of index/match/visible_words.sql that need no index.

-- As much of a query as statistics need: a clause for the term of each of `listed`. Its terms are null if `listed` is empty.
create or replace function sqlir.clause_for_each(listed sqlir.word_count[]) returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  asked sqlir.parsed_query := sqlir.empty_query();
begin
  select array_agg(l.term), array_agg(l.ordinality), array_agg(1) into asked.terms, asked.term_clauses, asked.qtf from unnest(listed) with ordinality l;
  return asked;
end
$$;

-- Those of `listed` whose count in the visible rows follows from their term's occurrences in all rows and in the visible
-- ones, and those that are still in doubt. `are_fewer_hidden` says that it is quicker to count those in the hidden rows.
--
-- A word's visible count is at least its total less its term's hidden occurrences, and at most its total or its term's
-- visible ones. It is known where those bounds meet.
create or replace function sqlir.sort_out_words(
  listed sqlir.word_count[], all_cf float8[], visible_cf float8[], needs_counts boolean,
  out known sqlir.word_count[], out doubtful sqlir.word_count[], out are_fewer_hidden boolean
)
language plpgsql stable parallel safe as $$
begin
  select array_agg(row(l.word, l.term, case when needs_counts then l.fewest else 1 end)::sqlir.word_count) filter (where l.is_known and l.fewest > 0),
    array_agg(row(l.word, l.term, l.count)::sqlir.word_count) filter (where not l.is_known),
    needs_counts and sum(l.hidden - l.shown) filter (where not l.is_known) < 0
  into known, doubtful, are_fewer_hidden
  from (
    select l.*, l.count - l.hidden as fewest, l.shown = 0 or l.count - l.hidden = least(l.count, l.shown) or not needs_counts and l.count > l.hidden as is_known
    from (select (unnest(listed)).*, unnest(all_cf) - unnest(visible_cf) as hidden, unnest(visible_cf) as shown) l
  ) l;
end
$$;

-- Sorts `listed` again, given the `found_words` of some rows. For counts those must be all visible rows that hold the terms,
-- or if they `were_hidden`, all hidden ones.
create or replace function sqlir.take_found_words(
  listed sqlir.word_count[], found_words jsonb, needs_counts boolean, were_hidden boolean, out known sqlir.word_count[], out doubtful sqlir.word_count[]
)
language plpgsql stable parallel safe as $$
begin
  select array_agg(row(l.word, l.term, case when needs_counts then c.count else 1 end)::sqlir.word_count) filter (where c.count > 0),
    array_agg(l) filter (where c.count = 0)
  into known, doubtful
  from unnest(listed) l,
  lateral (
    select case when were_hidden then l.count - sum(f.count) else sum(f.count) end as count
    from (select distinct w.word, coalesce(found_words -> (w.word || ' ' || l.term), '0')::bigint as count from string_to_table(l.word, ' ') w (word)) f
  ) c;
end
$$;

-- A regular expression for the pieces of a text between spaces that may hold one of the words, whatever their case. Analysis
-- leaves a word's first ASCII letters as they are written, and its first digit. It changes what is not ASCII, and takes a
-- DEL for sqlir.seam(), so any piece with such a character may hold one too.
create or replace function sqlir.piece_pattern(listed sqlir.word_count[]) returns text
language plpgsql stable parallel safe as $$
declare
  starts constant text[] := array(
    select distinct substring(w.word from '^(?:[0-9]|[a-z]{1,{{ pattern_letters }}})') from unnest(listed) l, string_to_table(l.word, ' ') w (word));
begin
  return case when cardinality(starts) > {{ most_starts }} or array_position(starts, null) is not null then '[^ ]+'
    else E'[^ ]*(?:[^\\u0001-\\u007e]|' || array_to_string(starts, '|') || ')[^ ]*'
  end;
end
$$;

-- How often each word occurs in `pieces` of text, which occur `counts` times: an object with the keys 'word term'.
create or replace function sqlir.count_in_pieces(pieces text[], counts bigint[], languages text[], analyzer text, stop_words text[])
returns jsonb
language plpgsql stable parallel safe as $$
declare
  has_languages constant boolean := languages is not null;
begin
  -- A few long texts are quicker to analyse than many short ones.
  select array_agg(t.text), array_agg(t.count), array_agg(t.language) into pieces, counts, languages
  from (
    select string_agg(p.piece, ' ') as text, p.count, p.language from unnest(pieces, counts, languages) p (piece, count, language)
    group by p.count, p.language, sqlir.is_ascii(p.piece)
  ) t;
  return (
    select jsonb_object_agg(w.key, w.count)
    from (
      select w.word || ' ' || w.term as key, sum(counts[a.n]) as count
      from (
        select * from sqlir.encode(pieces, analyzer, stop_words) where not has_languages
        union all
        select * from sqlir.encode_in_languages(pieces, languages, analyzer, stop_words, false, false) where has_languages
      ) a, sqlir.written_words(a.words, a.terms) w
      group by 1
    ) w);
end
$$;

-- Which of `listed` to count in the visible rows, to find the `top` commonest words there; with a null `top`, all. The first
-- round takes those that are commonest in all rows. The second takes any others that could beat what that has `counted`.
create or replace function sqlir.words_to_count(listed sqlir.word_count[], counted sqlir.word_count[], top bigint, round int)
returns sqlir.word_count[]
language plpgsql stable parallel safe as $$
begin
  if top is null then
    return case round when 1 then listed end;
  end if;
  return array(
    select unnest(w.entries)
    from (
      select array_agg(l) as entries, sum(l.count) as count, row_number() over (order by sum(l.count) desc, l.word) <= {{ spare_words }} * top::numeric as is_first
      from unnest(listed) l
      group by l.word
    ) w
    where w.is_first = (round = 1)
      and (w.count < (select sum(c.count) from unnest(counted) c group by c.word order by 1 desc offset greatest(top - 1, 0) limit 1)) is not true);
end
$$;
