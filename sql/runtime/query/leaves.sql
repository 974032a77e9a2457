-- From the text of one token to the leaves of a program.
--
-- A text with compounds or accents has several readings, and a row may match any. The main one divides the text at
-- punctuation only. The others divide or join it further, or leave out its accents, and weigh less together:
-- otherwise a row would score for the same word twice.
{% set other_readings_weight = 0.25 %}
{# Thai and its neighbours have alphabets, and one pair of letters means little. So short a run is taken for a word. #}
{% set spaceless_word_letters = 12 %}

create or replace function sqlir.leaf(token sqlir.clause, kind text, terms text[], distance int) returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, 0, terms, token.field, distance, token.boost, token.scores, token.matches)::sqlir.clause
$$;

-- The leaf for terms in a row; NULL for none.
create or replace function sqlir.phrase_leaf(token sqlir.clause, terms text[], distance int) returns sqlir.clause
language sql immutable parallel safe as $$
  select case
    when cardinality(terms) > 1 then sqlir.leaf(token, 'phrase', terms, distance)
    when cardinality(terms) = 1 then sqlir.leaf(token, 'term', terms, 0)
  end
$$;

-- Whether a bare word is its pairs of characters side by side, rather than a phrase of them.
create or replace function sqlir.is_run_of_pairs(word text) returns boolean
language sql immutable parallel safe as $$
  select sqlir.has_pairs(word)
    and (length(word) > {{ spaceless_word_letters }} or word collate "C" !~ ('[' || sqlir.unicode_spaceless() || ']'))
$$;

-- The program for one reading of a token: its `words`, and their `terms`.
create or replace function sqlir.reading_program(token sqlir.clause, words text[], terms text[], analyzer text)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  size constant int := cardinality(words);
  -- Pairs are found anywhere in a run, which leaves nothing for a wildcard or a typo to do.
  is_open_at_end constant boolean := token.kind in ('prefix', 'unfinished', 'infix', 'phrase_prefix')
    and (analyzer = 'whitespace' or not sqlir.has_pairs(words[size]));
  is_open_at_start constant boolean := token.kind in ('suffix', 'infix')
    and (analyzer = 'whitespace' or not sqlir.has_pairs(words[1]));
  leaf sqlir.clause;
  program sqlir.clause[];
  operands int := 0;
begin
  if token.kind = 'phrase_prefix' and is_open_at_end and size > 1 then
    return array[sqlir.leaf(token, token.kind, terms[:size - 1] || sqlir.fold(words[size], analyzer), token.distance)];
  elsif token.kind = 'fuzzy' and (analyzer = 'whitespace' or not sqlir.has_pairs(array_to_string(words, ''))) then
    for i in 1..size loop
      program := program || case
        when not sqlir.is_hidden(terms[i])
          then array[sqlir.leaf(token, 'fuzzy', array[sqlir.fold(words[i], analyzer), terms[i]], token.distance)]
        when size > 1 then array[sqlir.phrase_leaf(token, terms[i:i], 0)]
        else sqlir.or_stop_word(sqlir.leaf(token, 'fuzzy', array[sqlir.fold(words[i], analyzer), ''], token.distance), terms[i])
      end;
    end loop;
    return sqlir.joined(program, 'and', size);
  elsif size = 1 and (is_open_at_start or is_open_at_end) then
    return sqlir.wildcard(token, replace(token.kind, 'phrase_', ''), sqlir.fold(words[1], analyzer), terms[1], true);
  end if;

  -- XR-9* is xr AND 9*.
  if is_open_at_start then
    program := array[sqlir.leaf(token, 'suffix', array[sqlir.fold(words[1], analyzer)], 0)];
    operands := 1;
  end if;
  leaf := sqlir.phrase_leaf(
    token, terms[1 + is_open_at_start::int:size - is_open_at_end::int], case when token.kind ~ '^phrase' then token.distance else 0 end);
  if leaf.kind is not null then
    if leaf.kind = 'term' and analyzer <> 'whitespace' and sqlir.is_lone_character(leaf.terms[1]) then
      leaf.kind := 'character';
    end if;
    program := program || leaf;
    operands := operands + 1;
  end if;
  if is_open_at_end then
    program := program || sqlir.wildcard(token, 'prefix', sqlir.fold(words[size], analyzer), terms[size], false);
    operands := operands + 1;
  end if;
  return sqlir.joined(program, 'and', operands);
end
$$;

-- Wildcards and typos stand for no stop words, but for the one that was typed.
create or replace function sqlir.or_stop_word(leaf sqlir.clause, typed_term text) returns sqlir.clause[]
language sql immutable parallel safe as $$
  select case
    when sqlir.is_hidden(typed_term) then array[leaf, sqlir.leaf(leaf, 'term', array[typed_term], 0), sqlir.operator_step('or', 2)]
    else array[leaf]
  end
$$;

-- The program for one word with a wildcard, or with an end that is still being typed.
create or replace function sqlir.wildcard(token sqlir.clause, kind text, letters text, typed_term text, is_alone boolean) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
declare
  leaf constant sqlir.clause := case token.kind
    when 'unfinished' then sqlir.leaf(token, token.kind, letters || case when is_alone then array[typed_term] else '{}' end, token.distance)
    else sqlir.leaf(token, kind, array[letters], 0)
  end;
begin
  return sqlir.or_stop_word(leaf, typed_term);
end
$$;

create or replace function sqlir.has_counted_term(terms text[]) returns boolean
language sql stable parallel safe as $$
  select array_to_string(terms, ' ') collate "C" ~ '(?:^| )[^A-Z]'
$$;

-- The program that matches any reading of some compounds. With an `operator`, the words of the main one stand side
-- by side under it.
create or replace function sqlir.parse_readings(
  token sqlir.clause, compounds text, operator text, analyzer text, stemmer regdictionary, stop_list text[]
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  words text[] := sqlir.words_of(compounds, sqlir.seam(), analyzer);
  main_terms constant text[] := sqlir.word_terms(words, analyzer, stemmer, stop_list);
  is_counted constant boolean := sqlir.has_counted_term(main_terms);
  known text[] := array[array_to_string(main_terms, ' ')];
  program sqlir.clause[];
  other_words text[] := '{}';
  other_terms text[] := '{}';
  terms text[];
  joiners text;
  reading text;
  operands int := 0;
begin
  if operator is null or not is_counted then
    program := sqlir.reading_program(token, words, main_terms, analyzer);
  else
    for i in 1..cardinality(words) loop
      continue when operator = 'or' and sqlir.is_hidden(main_terms[i]);
      program := program || sqlir.reading_program(token, words[i:i], main_terms[i:i], analyzer);
      operands := operands + 1;
    end loop;
    program := sqlir.joined(program, operator, operands);
  end if;
  if sqlir.is_one_token(compounds, analyzer) then
    return program;
  end if;

  -- Only whole words and phrases are divided at seams: getUs* is no search for get.
  foreach joiners in array case when token.kind in ('word', 'plain', 'phrase', 'phrase_prefix') then '{""}' else '{}' end::text[] || sqlir.joiner_levels() loop
    continue when joiners = '' and strpos(compounds, sqlir.seam()) = 0 or joiners <> '' and translate(compounds, joiners, '') = reading;
    reading := translate(compounds, joiners, '');
    words := sqlir.words_of(reading, '', analyzer);
    for is_unaccented in 0..sqlir.stems_by_accents(compounds, analyzer)::int loop
      -- A wildcard or a typo is compared without accents anyway.
      exit when is_unaccented = 1 and cardinality(words) = 1 and token.kind not in ('word', 'plain', 'phrase');
      terms := sqlir.word_terms(
        case is_unaccented when 1 then sqlir.unspaced(sqlir.strip_accents(array_to_string(words, ' '))) else words end,
        analyzer, stemmer, stop_list);
      -- French thé is no search for the stop word that it would be without its accent.
      continue when array_to_string(terms, ' ') = any (known) or is_counted and not sqlir.has_counted_term(terms);
      -- The stemmer may take the last word for an ending. That suits fox's, but Model-S is no search for model.
      if terms <@ main_terms and token.kind in ('word', 'plain', 'phrase') then
        continue when compounds !~ '''s(?: |$)';
        if cardinality(terms) = 1 then
          return sqlir.reading_program(token, words, terms, analyzer);
        end if;
      end if;
      known := known || array_to_string(terms, ' ');
      other_words := other_words || array_to_string(words, ' ');
    end loop;
  end loop;

  if is_counted then
    token.boost := token.boost * {{ other_readings_weight }}::float8;
  end if;
  token.boost := token.boost / greatest(cardinality(other_words), 1);
  for i in 1..cardinality(other_words) loop
    program := program || sqlir.reading_program(token, sqlir.unspaced(other_words[i]), sqlir.unspaced(known[i + 1]), analyzer);
  end loop;
  return sqlir.joined(program, 'or', cardinality(known));
end
$$;

-- The program of a token; NULL if it has no term. `is_bare` says that no operator takes it.
create or replace function sqlir.parse_words(
  token sqlir.clause, is_bare boolean, drops_stop_word boolean, operator text, analyzer text, stemmer regdictionary, stop_list text[]
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  compounds text collate "C";
  compound text collate "C";
  term text collate "C";
  step sqlir.clause;
  program sqlir.clause[];
  operands int := 0;
begin
  if token.kind = 'multi_term' then
    return array[sqlir.leaf(token, 'term', token.terms, 0)];
  end if;
  compounds := btrim(sqlir.split_compounds(token.terms[1], analyzer));
  if coalesce(compounds, '') = '' then
    return null;
  elsif token.kind = 'word' and analyzer in ('french', 'italian') and compounds ~ '^[a-z]+''[^ ]+$' then
    -- The article in l'élève is no part of the word.
    if sqlir.is_hidden(sqlir.term(split_part(compounds, '''', 1), analyzer, stemmer, stop_list))
      and sqlir.has_counted_term(sqlir.word_terms(sqlir.words_of(compounds, '', analyzer), analyzer, stemmer, stop_list))
    then
      compounds := substr(compounds, strpos(compounds, '''') + 1);
    end if;
  end if;
  if not (token.kind = 'plain' or token.kind = 'word'
    and (strpos(compounds, ' ') = 0 or is_bare and analyzer <> 'whitespace' and sqlir.is_run_of_pairs(token.terms[1])))
  then
    return sqlir.parse_readings(token, compounds, null, analyzer, stemmer, stop_list);
  end if;

  foreach compound in array sqlir.unspaced(compounds) loop
    if analyzer = 'whitespace' or not sqlir.has_joiner(compound) then
      term := sqlir.term(compound, analyzer, stemmer, stop_list);
      continue when drops_stop_word and sqlir.is_hidden(term);
      if sqlir.is_ascii(compound) then
        program := program || sqlir.leaf(token, 'term', array[term], 0);
        operands := operands + 1;
        continue;
      end if;
    end if;
    foreach step in array sqlir.parse_readings(
      token, compound, case when token.kind = 'plain' or compound <> compounds then case operator when 'or' then 'or' else 'and' end end,
      analyzer, stemmer, stop_list)
    loop
      program := program || step;
    end loop;
    operands := operands + 1;
  end loop;
  return sqlir.joined(program, operator, operands);
end
$$;
