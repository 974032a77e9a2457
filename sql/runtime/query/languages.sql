-- A query to an index of several languages: see analysis/languages.sql. It is read once for each, without tags, and
-- the readings are then united.

-- An index's expansions as one language sees them.
create or replace function sqlir.expansions_in(expansions jsonb, tag text) returns jsonb
language plpgsql stable strict parallel safe as $$
begin
  return (
    -- The terms of the commonest completions were made without tags.
    select jsonb_object_agg(p.key, case when starts_with(p.key, 'commonest') then p.value else (
      select coalesce(jsonb_object_agg(split_part(t.key, '/', 1), t.value), '{}')
      from jsonb_each(p.value) t
      where t.key = sqlir.with_tag(split_part(t.key, '/', 1), tag)) end)
    from jsonb_each(expansions) p);
end
$$;

-- Synonyms are found by the terms of the index's own analyzer. This gives them the keys that another one makes of the
-- same words of the query.
create or replace function sqlir.synonyms_in(synonyms jsonb, query text, analyzer text, own_analyzer text, stop_words text[])
returns jsonb
language plpgsql stable parallel safe as $$
declare
  own_terms text[];
  terms text[];
begin
  if synonyms is null or analyzer = own_analyzer then
    return synonyms;
  end if;
  own_terms := sqlir.word_terms(
    sqlir.words_of(sqlir.split_compounds(query collate "C", own_analyzer), sqlir.seam(), own_analyzer),
    own_analyzer, sqlir.stemmer(own_analyzer), sqlir.stop_list(stop_words, own_analyzer));
  terms := sqlir.word_terms(
    sqlir.words_of(sqlir.split_compounds(query collate "C", analyzer), sqlir.seam(), analyzer),
    analyzer, sqlir.stemmer(analyzer), sqlir.stop_list(stop_words, analyzer));
  return (
    select jsonb_object_agg(k.key, s.value)
    from jsonb_each(synonyms) s,
    lateral (
      select string_agg(terms[w.place], ' ' order by w.number) as key
      from (
        select t.number, array_position(own_terms, t.term collate "C") as place
        from string_to_table(s.key, ' ') with ordinality t (term, number)
      ) w
      where not sqlir.is_hidden(terms[w.place]) or sqlir.is_hidden(own_terms[w.place])
    ) k
    where k.key is not null);
end
$$;

create or replace function sqlir.with_tags(terms text[], tag text) returns text[]
language plpgsql stable parallel safe as $$
begin
  return case
    when tag = '' or terms = '{}' then terms
    else string_to_array(sqlir.with_tag(array_to_string(terms, ' '), tag), ' ')
  end;
end
$$;

create or replace function sqlir.unite_languages(readings sqlir.parsed_query[], analyzers text[], own_analyzer text)
returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  asked sqlir.parsed_query := sqlir.empty_query();
  reading sqlir.parsed_query;
  tag text;
  terms text[];
  places int[];
  key text collate "C";
  keys text[] collate "C" := '{}';
  clauses sqlir.clause[] := '{}';
  step sqlir.clause;
  program sqlir.clause[] := '{}';
  is_union boolean := true;
begin
  for language in 1..cardinality(analyzers) loop
    reading := readings[language];
    tag := sqlir.language_tag(analyzers[language], own_analyzer);
    reading.terms := sqlir.with_tags(reading.terms, tag);
    for clause in 1..cardinality(reading.qtf) loop
      places := array_positions(reading.term_clauses, clause);
      continue when places = '{}';
      terms := reading.terms[places[1]:places[cardinality(places)]];
      -- A clause whose terms have no tag is the same in every reading, and scores once.
      key := concat(reading.fields[clause], ':', cardinality(terms), ':', reading.labels[clause], case when terms::text ~ '/' then tag end);
      continue when key = any (keys) and terms::text !~ '/' and terms = (clauses[array_position(keys, key)]).terms;
      keys := keys || key;
      clauses := clauses || (
        reading.labels[clause] || case when terms::text ~ '/' then tag else '' end, reading.qtf[clause], terms, reading.fields[clause], 0,
        reading.boosts[clause] * reading.qtf[clause], true, true)::sqlir.clause;
    end loop;

    is_union := is_union and reading.program is null;
    asked.matches_termless := asked.matches_termless or reading.matches_termless;
    if reading.program is null then
      program := program || sqlir.any_term(reading);
    else
      foreach step in array reading.program loop
        step.terms := case step.kind when 'begun' then step.terms[1] || sqlir.with_tags(step.terms[2:], tag) else sqlir.with_tags(step.terms, tag) end;
        program := program || step;
      end loop;
    end if;
    program := program || sqlir.language_step(analyzers[language]) || sqlir.operator_step('and', 2);
  end loop;

  if not is_union then
    asked.program := sqlir.joined(program, 'or', cardinality(analyzers));
  end if;
  return sqlir.with_clauses(asked, clauses);
end
$$;

-- The step that matches the rows of one language.
create or replace function sqlir.language_step(language text) returns sqlir.clause
language sql immutable parallel safe as $$
  select ('term', 0, array[sqlir.language_term(language)], 0, 0, 1, false, true)::sqlir.clause
$$;

-- A filter that also keeps only the rows of one language. A blank name is no language, as NULL is.
create or replace function sqlir.with_language(filter jsonb, language text) returns jsonb
language plpgsql stable parallel safe as $$
begin
  if coalesce(btrim(language), '') = '' then
    return filter;
  elsif sqlir.language_of(language) is null then
    perform sqlir.refuse_parameter('language', language, 'a code or a name, such as de, de-AT or german');
  end if;
  return jsonb_build_object('$language', sqlir.language_of(language), 'filter', filter);
end
$$;

create or replace function sqlir.language_program(filter jsonb) returns sqlir.clause[]
language sql immutable parallel safe as $$
  select array[sqlir.language_step(filter ->> '$language')]
$$;
