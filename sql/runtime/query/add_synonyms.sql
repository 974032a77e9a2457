-- Putting synonyms among a query's tokens, before the grammar reads them.
--
-- `synonyms` maps the terms of some words, joined by spaces, to a list of their alternatives as written. Two more kinds
-- of token come of it: `plain` is one word that no operator takes, and `multi_term` has terms that count as one.

create or replace function sqlir.token(kind text, terms text[], field int default 0, boost float8 default 1)
returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, 0, terms, field, 0, boost, true, true)::sqlir.clause
$$;

-- Gives each `(` the index of its `)` again, after tokens were added.
create or replace function sqlir.pair_parentheses(tokens sqlir.clause[]) returns sqlir.clause[]
language plpgsql immutable strict parallel safe as $$
declare
  open_groups int[];
  depth int := 0;
begin
  for i in 1..cardinality(tokens) loop
    if tokens[i].kind = '(' then
      depth := depth + 1;
      open_groups[depth] := i;
    elsif tokens[i].kind = ')' then
      tokens[open_groups[depth]].distance := i;
      depth := depth - 1;
    end if;
  end loop;
  return tokens;
end
$$;

create or replace function sqlir.stands_free(previous sqlir.clause, next sqlir.clause) returns boolean
language sql immutable parallel safe as $$
  select (previous.kind in ('NOT', '+', 'AND', 'OR') or next.kind in ('AND', 'OR')) is not true
$$;

-- Gives each compound of a plain query, and each pair of a bare run of characters, a token of its own.
create or replace function sqlir.separate_words(tokens sqlir.clause[], analyzer text) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
declare
  token sqlir.clause;
  separated sqlir.clause[];
  word text;
  depth int := 0;
begin
  for i in 1..cardinality(tokens) loop
    token := tokens[i];
    depth := depth + (token.kind = '(')::int - (token.kind = ')')::int;
    if token.kind = 'plain'
      or token.kind = 'word' and depth = 0 and sqlir.stands_free(tokens[i - 1], tokens[i + 1])
        and sqlir.is_run_of_pairs(token.terms[1])
    then
      foreach word in array sqlir.unspaced(sqlir.split_compounds(token.terms[1], analyzer)) loop
        separated := separated || sqlir.token('plain', array[word], token.field, token.boost);
      end loop;
    elsif token.kind <> 'stray' then
      separated := separated || token;
    end if;
  end loop;
  return separated;
end
$$;

-- The tokens of (typed OR alternative OR ...). Alternatives of one term make a multi-term clause, with a typed one.
-- Longer ones are phrases, which weigh no more than what was typed.
create or replace function sqlir.with_alternatives(
  typed sqlir.clause[], key text, alternatives jsonb, analyzer text, stop_words text[]
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  size constant int := cardinality(string_to_array(key, ' '));
  tokens sqlir.clause[] := array[sqlir.token('(', null, typed[1].field, typed[1].boost)];
  token sqlir.clause;
  known text[] := array[key];
  terms text[];
  single_terms text[];
  phrases sqlir.clause[];
begin
  for i in 0..jsonb_array_length(alternatives) - 1 loop
    terms := sqlir.synonym_terms(alternatives ->> i, analyzer, stop_words);
    continue when terms = '{}' or array_to_string(terms, ' ') = any (known);
    known := known || array_to_string(terms, ' ');
    if cardinality(terms) = 1 and not sqlir.is_lone_character(terms[1]) then
      single_terms := single_terms || terms;
    else
      phrases := phrases || sqlir.token('OR', null);
      phrases := phrases || sqlir.token('phrase', array[alternatives ->> i], 0, least(size::float8 / cardinality(terms), 1));
    end if;
  end loop;
  if single_terms is null and phrases is null then
    return typed;
  end if;

  if size = 1 and not sqlir.is_lone_character(key) then
    tokens := tokens || sqlir.token('multi_term', key || single_terms);
  else
    -- A single word needs no group, and next to OR it stays the phrase of its parts.
    tokens := tokens || case when cardinality(typed) > 1 then array[sqlir.token('(', null)] end;
    foreach token in array typed loop
      tokens := tokens || sqlir.token(token.kind, token.terms);
    end loop;
    tokens := tokens || case when cardinality(typed) > 1 then array[sqlir.token(')', null)] end
      || case when single_terms is not null then array[sqlir.token('OR', null), sqlir.token('multi_term', single_terms)] end;
  end if;
  return tokens || phrases || sqlir.token(')', null);
end
$$;

-- From left to right, the longest run of words that has synonyms gets them.
create or replace function sqlir.add_synonyms(tokens sqlir.clause[], synonyms jsonb, analyzer text, stop_words text[])
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  longest constant int := (select max(length(key)) from jsonb_object_keys(synonyms) key);
  keys text[];  -- of each token that is a word; '' for a stop word
  key text;
  found_key text;
  first int := 1;
  last int;
  token sqlir.clause;
  widened sqlir.clause[];
begin
  tokens := sqlir.separate_words(tokens, analyzer);
  for i in 1..coalesce(cardinality(tokens), 0) loop
    keys[i] := case when tokens[i].kind in ('word', 'plain') then sqlir.synonym_key(tokens[i].terms[1], analyzer, stop_words) end;
  end loop;

  while first <= cardinality(tokens) loop
    last := first;
    key := nullif(keys[first], '');
    found_key := case when synonyms ? key then key end;
    for i in first + 1..cardinality(tokens) loop
      exit when (length(key) < longest and keys[i] is not null and sqlir.stands_free(tokens[first - 1], tokens[i + 1])
        and tokens[i].field = tokens[first].field and tokens[i].boost = tokens[first].boost) is not true;
      continue when keys[i] = '';
      key := key || ' ' || keys[i];
      if synonyms ? key then
        found_key := key;
        last := i;
      end if;
    end loop;

    foreach token in array case
      when found_key is null then array[tokens[first]]
      when last = first then sqlir.with_alternatives(array[tokens[first]], found_key, synonyms -> found_key, analyzer, stop_words)
      else sqlir.with_alternatives(tokens[first:last], found_key, synonyms -> found_key, analyzer, stop_words)
    end loop
      widened := widened || token;
    end loop;
    first := last + 1;
  end loop;
  return sqlir.pair_parentheses(widened);
end
$$;
