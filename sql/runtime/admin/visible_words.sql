{# Patterns are cut to this many letters, so that few are left. #}
{% set pattern_letters = 4 %}
{# Of so many times `top` words, those that a mask leaves commonest mostly rule out all others. #}
{% set spare_words = 4 %}
-- The parts of index/match/visible_words.sql that need no index.

-- As much of a query as statistics need, with a clause for the term of each of `listed`. It has no terms if there is none.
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

-- The same, given what was `found` in some rows. Counts need all of the visible rows that hold a term, or all of the hidden ones.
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

-- Patterns for LIKE. A piece of ASCII text between spaces that holds one of the words fits one of them in lower case.
create or replace function sqlir.piece_patterns(listed sqlir.word_count[]) returns text[]
language plpgsql stable parallel safe as $$
begin
  return array(
    select distinct '%' || substring(w.word from '^(?:[0-9]|[a-z]{0,{{ pattern_letters }}})') || '%' from unnest(listed) l, string_to_table(l.word, ' ') w (word));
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
