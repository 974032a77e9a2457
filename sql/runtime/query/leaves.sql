-- From the text of one token to the leaves of a program.

create or replace function sqlir.leaf(token sqlir.clause, kind text, terms text[], distance int) returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, 0, terms, token.field, distance, token.boost, token.scores, token.matches)::sqlir.clause
$$;

-- The program of a word, phrase, prefix, fuzzy word or plain query; NULL if it has no term. A token is bare if no
-- operator takes it.
create or replace function sqlir.parse_words(
  token sqlir.clause, is_bare boolean, operator text, analyzer text, stemmer regdictionary, stop_list text[]
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  words text[] := sqlir.word_array(token.terms[1], analyzer);
  word text;
  terms text[];
  term text;
  leaves sqlir.clause[];
  has_pairs boolean;
begin
  if token.kind = 'pool' then
    return array[sqlir.leaf(token, 'term', token.terms, 0)];
  elsif cardinality(words) = 0 then
    return null;
  end if;
  foreach word in array words loop
    term := coalesce(sqlir.term(word, analyzer, stemmer, stop_list), '');
    terms := terms || term;
    if not sqlir.is_ascii(term) then
      has_pairs := has_pairs or analyzer <> 'whitespace' and sqlir.is_cjk(term);
    end if;
  end loop;
  if cardinality(terms) = 1 and token.kind not in ('prefix', 'fuzzy') and has_pairs is not true then
    return case when term <> '' then array[sqlir.leaf(token, 'term', terms, 0)] end;
  end if;

  if token.kind = 'plain' or token.kind = 'word' and is_bare and has_pairs then
    foreach term in array array_remove(terms, '') loop
      leaves := leaves || sqlir.phrase_leaf(token, array[term], 0, has_pairs);
    end loop;
  -- Pairs are found anywhere in a run, which leaves nothing for * to do.
  elsif token.kind = 'prefix' and (has_pairs and sqlir.is_cjk(term)) is not true then
    -- XR-9* is xr AND 9*.
    operator := 'and';
    leaves := array_remove(array[
      sqlir.phrase_leaf(token, trim_array(terms, 1), 0, has_pairs),
      sqlir.leaf(token, 'prefix', array[sqlir.fold(word, analyzer)], 0)
    ], null);
  elsif token.kind = 'fuzzy' and has_pairs is not true then
    operator := 'and';
    for i in 1 .. cardinality(words) loop
      continue when terms[i] = '' and cardinality(words) > 1;
      leaves := leaves || sqlir.leaf(token, 'fuzzy', array[sqlir.fold(words[i], analyzer), terms[i]], token.distance);
    end loop;
  else
    token := sqlir.phrase_leaf(token, terms, case token.kind when 'phrase' then token.distance else 0 end, has_pairs);
    return case when token.kind is not null then array[token] end;
  end if;
  return sqlir.joined(leaves, operator, cardinality(leaves));
end
$$;

-- The leaf for terms in a row, without the stop words at either end; NULL if none is left.
create or replace function sqlir.phrase_leaf(token sqlir.clause, terms text[], distance int, has_pairs boolean)
returns sqlir.clause
language plpgsql immutable parallel safe as $$
begin
  terms := string_to_array(btrim(array_to_string(terms, ' ', '')), ' ');
  if cardinality(terms) > 1 then
    return sqlir.leaf(token, 'phrase', terms, distance);
  elsif cardinality(terms) = 0 then
    return null;
  elsif has_pairs then
    if length(terms[1]) = 1 and sqlir.is_cjk(terms[1]) then
      return sqlir.leaf(token, 'character', terms, 0);
    end if;
  end if;
  return sqlir.leaf(token, 'term', terms, 0);
end
$$;
