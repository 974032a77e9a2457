{# With fewer letters, too many values begin alike or are one edit apart. #}
{% set letters_to_complete, letters_to_correct = 3, 4 %}
-- The clauses that `search` adds to a query, for values that are the whole query or nearly so.

-- Whether some word stands for near ones, and has no completions that would explain it better.
create or replace function sqlir.has_typo(labels text[]) returns boolean
language plpgsql immutable as $$
declare
  label text collate "C";
begin
  foreach label in array labels loop
    if strpos(label, '~') > 0 and strpos(E'\n' || array_to_string(labels, E'\n'), E'\n' || split_part(label, '~', 1) || '* ') = 0 then
      return true;
    end if;
  end loop;
  return false;
end
$$;

create or replace function sqlir.typed_value(
  query text, syntax text, asked sqlir.parsed_query, field_names text[], analyzer text, stop_words text[]
) returns sqlir.typed_value
language plpgsql stable as $$
declare
  is_forgiving constant boolean := syntax in ('forgiving', 'typing');
  name text collate "C" := query;
  typed sqlir.typed_value := row(null, 0, is_forgiving, is_forgiving, syntax = 'typing', null);
  words text[];
begin
  if syntax <> 'plain' and name ~ '[-+:^~*"]' then
    if asked.fields[1] > 0 and asked.fields[1] = all (asked.fields) then
      typed.field := asked.fields[1];
      name := replace(name, field_names[typed.field] || ':', '');
    end if;
    typed.is_unfinished := is_forgiving or rtrim(name, '") ') like '%*';
    typed.is_fuzzy := is_forgiving or name ~ '[^")]~';
    -- Exclusions, signs, boosts and quotes are no part of a name. A query of only exclusions may be read as text.
    name := coalesce(nullif(btrim(regexp_replace(name, E'(^|\\s)-("[^"]*"|\\S+)|(^|\\s)[+]|[~^][0-9.]*|["*]', '', 'g')), ''), name);
  end if;
  typed.value := sqlir.whole_value(name, analyzer);
  typed.is_unfinished := typed.is_unfinished and length(typed.value) >= {{ letters_to_complete }};
  -- What is being typed is seldom a whole value yet, so there it takes a mistyped word to look for near ones.
  typed.is_fuzzy := typed.is_fuzzy and length(typed.value) >= {{ letters_to_correct }} and (not typed.is_being_typed or sqlir.has_typo(asked.labels));
  if typed.is_being_typed and typed.is_unfinished and not sqlir.ends_unfinished(query) then
    words := sqlir.words_of(sqlir.split_compounds(name, analyzer), sqlir.seam(), analyzer);
    typed.last_term := sqlir.term(words[cardinality(words)], analyzer, sqlir.stemmer(analyzer), sqlir.stop_list(stop_words, analyzer));
  end if;
  return typed;
end
$$;

-- A value has no spaces, so `red car ` begins `red carpet` as well as `red car park`. These patterns ask, for each of the
-- shortest such `others`, whether the finished word stands in it. Null if there is nothing to ask.
create or replace function sqlir.value_questions(typed sqlir.typed_value, others text[]) returns sqlir.clause[]
language plpgsql stable as $$
begin
  if typed.last_term is null or starts_with(others[1], typed.value) is not true then
    return null;
  end if;
  return array(
    select sqlir.question('held', array[typed.last_term, sqlir.value_term(o.value)], sqlir.longest_value_word())
    from (select distinct unnest(others) collate "C" as value) o
    order by length(o.value), o.value
    limit {{ search.MAX_VALUES + 1 }});
end
$$;

create or replace function sqlir.held_values(questions sqlir.clause[], expansions jsonb) returns text[]
language plpgsql stable as $$
begin
  return array(select sqlir.value_of(q.terms[2]) from unnest(questions) q where sqlir.answer(q, expansions) is not null);
end
$$;

-- Adds a clause for the typed value, and for the likeliest of `others`: values that begin with it, or are near it.
create or replace function sqlir.with_values(asked sqlir.parsed_query, typed sqlir.typed_value, others text[]) returns sqlir.parsed_query
language plpgsql stable as $$
declare
  values_ text[] := array[typed.value];
  likenesses float8[] := '{1}';
  -- A clause for a prefix or a typo has its sign in its label.
  is_in_doubt constant boolean := array_to_string(asked.labels, ' ') collate "C" ~ '[*~]';
  query_size float8 := 0;
begin
  for clause in 1..cardinality(asked.qtf) loop
    query_size := query_size + asked.qtf[clause] * asked.boosts[clause];
  end loop;
  if others <> '{}' then
    select values_ || array_agg(o.value), likenesses || array_agg(o.likeness) into values_, likenesses
    from (
      select o.value, 1 - sqlir.value_edits(typed.value, o.value) / greatest(length(o.value), length(typed.value))::float8 as likeness
      from (select distinct unnest(others) collate "C" as value) o
      where o.value <> typed.value
      order by 2 desc, 1
      limit {{ search.MAX_VALUES }}
    ) o;
  end if;
  for i in 1..cardinality(values_) loop
    asked.terms := asked.terms || sqlir.value_term(values_[i]);
    asked.labels := asked.labels || ('=' || values_[i]);
    asked.term_clauses := asked.term_clauses || cardinality(asked.labels);
    asked.fields := asked.fields || typed.field;
    asked.qtf := asked.qtf || 1::float8;
    asked.boosts := asked.boosts || {{ search.sql(
      "value_boost", likeness="likenesses[i]", query_size="query_size",
      is_meant="(i = 1 or is_in_doubt or typed.is_being_typed and starts_with(values_[i], typed.value))::int") }};
  end loop;
  return asked;
end
$$;

-- sqlir.edits counts only up to a few.
create or replace function sqlir.value_edits(typed text, value text) returns int
language sql immutable parallel safe as $$
  select case when starts_with(value, typed) then length(value) - length(typed) else sqlir.edits(value collate "C", typed collate "C") end
$$;

create or replace function sqlir.is_value_clause(asked sqlir.parsed_query, clause int) returns boolean
language sql immutable parallel safe as $$
  select starts_with(asked.labels[clause], '=') and sqlir.is_value_term(asked.terms[array_position(asked.term_clauses, clause)]) is true
$$;

-- Whether the last of the `held` clauses is for a value other than the typed one, which comes first among the values.
create or replace function sqlir.has_guessed_value(asked sqlir.parsed_query, held int[]) returns boolean
language sql immutable parallel safe as $$
  select sqlir.is_value_clause(asked, held[cardinality(held)] - 1) is true
$$;
