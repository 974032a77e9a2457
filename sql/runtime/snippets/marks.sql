-- What a query matches in one field's text. A mark is a start and an end offset, and a label that tells which part of
-- the query it answers.

-- What to mark: the leaves of a program that are not excluded, as terms, phrases, lone characters and `begun` words.
create or replace function sqlir.marked_leaves(program sqlir.clause[], expansions jsonb) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  step sqlir.clause;
  resolved sqlir.clause[];
  known sqlir.clause[] := '{}';
  leaves sqlir.clause[] := '{}';
begin
  foreach step in array program loop
    continue when not step.scores or step = any (known);
    known := known || step;
    if step.kind not in ('term', 'phrase', 'character') then
      resolved := sqlir.resolve_leaf(step, expansions);
      step := resolved[cardinality(resolved)];
    end if;
    leaves := leaves || step;
  end loop;
  return leaves;
end
$$;

-- The marks of one phrase, among the tokens that sqlir.find_terms found. An exact phrase is one mark, and a sloppy one
-- has a mark for each term.
create or replace function sqlir.phrase_marks(leaf sqlir.clause, hits sqlir.found_terms) returns table (start int, stop int)
language plpgsql stable parallel safe as $$
declare
  phrase constant sqlir.phrase := sqlir.prepare_phrase(leaf.terms, leaf.distance);
  terms constant text[] := hits.terms;
  starts constant int[] := hits.starts;
  ends constant int[] := hits.ends;
  chain int[];
  token int;
begin
  for chain in select * from sqlir.phrase_matches(phrase, terms, hits.firsts, hits.lasts, true) loop
    if phrase.slop = 0 then
      token := chain[cardinality(chain)];
      -- A lone character at either end may be half of a pair.
      start := starts[chain[1]] + length(terms[chain[1]]) - length(phrase.terms[1]);
      stop := ends[token] - coalesce(length(terms[token]) - length(phrase.terms[cardinality(chain)]), 0);
      return next;
    else
      foreach token in array chain loop
        start := starts[token];
        stop := ends[token];
        return next;
      end loop;
    end if;
  end loop;
end
$$;

-- The marks of `leaves` in the order of their starts; NULL arrays if there are none. A leaf is a phrase, a lone
-- character, a `begun` word, or any number of terms.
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
  hits sqlir.found_terms;
  value text;
  value_starts int[] := '{1}';
begin
  foreach leaf in array leaves loop
    continue when leaf.field not in (0, field);
    if leaf.kind = 'begun' then
      hits := sqlir.find_any_terms(content, null, analyzer, stop_words, false);
      leaf := sqlir.leaf(leaf, 'term', leaf.terms[2:] || array(select distinct t from unnest(hits.terms) t where starts_with(t, leaf.terms[1])), 0);
    end if;
    kept := kept || leaf;
    sought := sought || array_remove(leaf.terms, '');
    has_phrase := has_phrase or leaf.kind = 'phrase';
    has_character := has_character or leaf.kind <> 'term'
      and (sqlir.is_lone_character(leaf.terms[1]) or sqlir.is_lone_character(leaf.terms[cardinality(leaf.terms)]));
  end loop;
  if sought = '{}' then
    return;
  end if;
  hits := sqlir.find_terms(content, case when not has_character then sought end, analyzer, stop_words, has_phrase);
  if hits.terms is null or not has_phrase and not has_character and cardinality(sought) <= cardinality(kept) then
    starts := hits.starts;
    ends := hits.ends;
    labels := hits.terms;
    return;
  end if;

  if has_values and has_phrase then
    foreach value in array string_to_array(content collate "C", sqlir.value_separator()) loop
      value_starts := value_starts || value_starts[cardinality(value_starts)] + length(value) + 1;
    end loop;
    select array_agg(w.first + w.gaps), array_agg(w.last + w.gaps) into hits.firsts, hits.lasts
    from (
      select unnest(hits.firsts) as first, unnest(hits.lasts) as last,
        width_bucket(unnest(hits.starts), (select value_starts || '{}')) * sqlir.value_gap() as gaps
    ) w;
  end if;

  with words as (
    select unnest(hits.starts) as start, unnest(hits.ends) as stop, unnest(hits.terms) collate "C" as term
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
    from leaf l, sqlir.phrase_marks(kept[l.label], hits) p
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
