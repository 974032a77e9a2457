{# With fewer letters, too many values begin alike or are one edit apart. #}
{% set letters_to_complete, letters_to_correct = 3, 4 %}
-- The clauses that `search` adds to a query, for values that are the whole query or nearly so.

create or replace function sqlir.typed_value(query text, syntax text, asked sqlir.parsed_query, field_names text[], analyzer text)
returns sqlir.typed_value
language plpgsql stable as $$
declare
  is_forgiving constant boolean := syntax in ('forgiving', 'typing');
  name text collate "C" := query;
  typed sqlir.typed_value := row(null, 0, is_forgiving, is_forgiving, syntax = 'typing');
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
  typed.is_fuzzy := typed.is_fuzzy and length(typed.value) >= {{ letters_to_correct }}
    and (not typed.is_being_typed or strpos(array_to_string(asked.labels, ' '), '~') > 0);
  return typed;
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
