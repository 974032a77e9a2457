-- What a query matches in one field's text. A mark is a start and an end offset, and a label that tells which part of
-- the query it answers.

-- The marks of one phrase, among the words that sqlir.find_terms found. A word's `part` is its value in an array or
-- jsonb field. An exact phrase is one mark, and a buffered one has a mark for each term.
create or replace function sqlir.phrase_marks(
  phrase sqlir.clause, starts int[], ends int[], terms text[], places int[], parts int[]
) returns table (start int, stop int)
language plpgsql immutable parallel safe as $$
declare
  size constant int := cardinality(phrase.terms);
  term text collate "C";
  holders int[];  -- the words that have each of the phrase's terms, one term after another
  next int[];     -- for each term, its first holder that is not yet passed
  last int[];
  chain int[];    -- the words of the match under way
  word int;
  earliest int;
begin
  for i in 1..size loop
    term := phrase.terms[i];
    continue when term = '';
    next[i] := coalesce(cardinality(holders), 0) + 1;
    holders := holders || case
      when sqlir.is_lone_character(term) then array(
        select t.n::int from unnest(terms) with ordinality t (found, n)
        where term = case i when 1 then right(t.found, 1) when size then left(t.found, 1) else t.found end)
      else array_positions(terms, term)
    end;
    last[i] := cardinality(holders);
  end loop;

  <<beginnings>>
  for beginning in 1..last[1] loop
    word := holders[beginning];
    chain := array[word];
    earliest := places[word];
    for i in 2..size loop
      earliest := earliest + 1;
      continue when next[i] is null;
      while next[i] <= last[i] and places[holders[next[i]]] < earliest loop
        next[i] := next[i] + 1;
      end loop;
      exit beginnings when next[i] > last[i];
      word := holders[next[i]];
      earliest := places[word];
      continue beginnings when earliest - places[chain[1]] - i >= phrase.distance or parts[word] <> parts[chain[1]];
      chain := chain || word;
    end loop;

    if phrase.distance = 0 then
      -- A lone character at either end may be half of a pair.
      start := starts[chain[1]] + length(terms[chain[1]]) - length(phrase.terms[1]);
      stop := ends[word] - length(terms[word]) + length(phrase.terms[size]);
      return next;
    else
      foreach word in array chain loop
        start := starts[word];
        stop := ends[word];
        return next;
      end loop;
    end if;
  end loop;
end
$$;

-- The marks of `leaves` in the order of their starts; NULL arrays if there are none. A leaf is a phrase, a lone
-- character, or any number of terms.
create or replace function sqlir.find_marks(
  content text, has_values boolean, field int, leaves sqlir.clause[], analyzer text, stop_words text[],
  out starts int[], out ends int[], out labels text[]
)
language plpgsql stable parallel safe set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  leaf sqlir.clause;
  kept sqlir.clause[];
  sought text[] := '{}';
  has_phrase boolean := false;
  has_character boolean := false;
  found record;
  value text;
  value_starts int[] := '{1}';
  parts int[];
begin
  foreach leaf in array leaves loop
    continue when leaf.field not in (0, field);
    kept := kept || leaf;
    sought := sought || array_remove(leaf.terms, '');
    has_phrase := has_phrase or leaf.kind = 'phrase';
    has_character := has_character or leaf.kind <> 'term'
      and (sqlir.is_lone_character(leaf.terms[1]) or sqlir.is_lone_character(leaf.terms[cardinality(leaf.terms)]));
  end loop;
  if sought = '{}' then
    return;
  end if;
  found := sqlir.find_terms(content, case when not has_character then sought end, analyzer, stop_words, has_phrase);
  if found.terms is null or not has_phrase and not has_character and cardinality(sought) <= cardinality(kept) then
    starts := found.starts;
    ends := found.ends;
    labels := found.terms;
    return;
  end if;

  if has_values then
    foreach value in array string_to_array(content collate "C", sqlir.value_separator()) loop
      value_starts := value_starts || value_starts[cardinality(value_starts)] + length(value) + 1;
    end loop;
    parts := array(select width_bucket(unnest(found.starts), (select value_starts || '{}')));
  end if;

  with words as (
    select unnest(found.starts) as start, unnest(found.ends) as stop, unnest(found.terms) collate "C" as term
  ),
  leaf as (select l.kind, l.terms, l.ordinality as label from unnest(kept) with ordinality l),
  marks as (
    select w.start, w.stop, l.label
    from words w
    -- A full join can only hash or merge, whatever the planner guesses about these arrays.
    full join (select unnest(l.terms) collate "C" as term, l.label from leaf l where l.kind = 'term') l on l.term = w.term
    where w.start + l.label is not null
    union all
    select half.start, half.start + 1, l.label
    from leaf l, words w, lateral (values (w.start, left(w.term, 1)), (w.stop - 1, right(w.term, 1))) half (start, letter)
    where l.kind = 'character' and half.letter = l.terms[1] collate "C"
    union all
    select p.start, p.stop, l.label
    from leaf l, sqlir.phrase_marks(kept[l.label], found.starts, found.ends, found.terms, found.places, parts) p
    where l.kind = 'phrase'
  )
  select array_agg(m.start), array_agg(m.stop), array_agg(m.label::text) into starts, ends, labels
  from (select distinct * from marks order by start, stop, label) m;
end
$$;

-- Marks that overlap or touch, as pairs of characters do, become one.
create or replace function sqlir.join_marks(starts int[], ends int[]) returns int4multirange
language plpgsql immutable strict parallel safe as $$
declare
  marks int4range[];
begin
  for i in 1..cardinality(starts) loop
    marks := marks || int4range(starts[i], ends[i]);
  end loop;
  return int4multirange(variadic marks);
end
$$;
