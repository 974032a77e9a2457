-- From a program and the expansions of its patterns to what an index runs and scores.
{# In a program of no more steps, without wildcards, finding repeats would cost more than running them. #}
{% set short_program = 64 %}

create or replace function sqlir.multi_term_label(terms text[]) returns text
language plpgsql immutable parallel safe as $$
begin
  return (select string_agg(sqlir.shown(t.term), '|') from unnest(terms) t (term));
end
$$;

-- The clauses that a leaf scores as, each with its label as the kind, its share as the boost, and `matches` true if
-- every row that the leaf matches has one of its terms. Last, with no boost, the term or phrase that matches.
create or replace function sqlir.resolve_leaf(step sqlir.clause, expansions jsonb) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  pattern sqlir.clause;
  term text;
  clause sqlir.clause;
  clauses sqlir.clause[];
begin
  step.boost := 1;
  step.matches := true;
  if step.kind = 'term' then
    clauses := array[sqlir.leaf(
      step, case cardinality(step.terms) when 1 then sqlir.shown(step.terms[1]) else sqlir.multi_term_label(step.terms) end, step.terms, 0)];
  elsif step.kind = 'unfinished' then
    return sqlir.unfinished_clauses(step, expansions);
  elsif step.kind not in ('phrase', 'phrase_prefix') then
    clauses := case step.kind
      when 'fuzzy' then sqlir.fuzzy_clauses(step, expansions -> sqlir.pattern_key(step))
      else array[sqlir.pattern_clause(step, step, expansions)]
    end;
    step := sqlir.leaf(step, 'term', clauses[cardinality(clauses)].terms, 0);
  else
    if step.kind = 'phrase_prefix' then
      pattern := sqlir.pattern('prefix', step.terms[cardinality(step.terms)]);
      step.terms := trim_array(step.terms, 1);
    end if;
    foreach term in array step.terms loop
      if expansions ? sqlir.pattern_key(sqlir.pattern('character', term)) then
        clauses := clauses || sqlir.pattern_clause(step, sqlir.pattern('character', term), expansions);
      else
        clauses := clauses || sqlir.leaf(step, sqlir.shown(term), array[term], 0);
      end if;
    end loop;
    if step.kind = 'phrase_prefix' then
      -- A stop word may end the phrase, and is no term of the prefix's clause.
      clause := sqlir.pattern_clause(step, pattern, expansions);
      clause.matches := false;
      clauses := clauses || clause;
      step.kind := 'phrase';
      step.terms := step.terms || ''::text || array(select jsonb_object_keys(expansions -> sqlir.pattern_key(pattern)));
    end if;
  end if;
  step.boost := null;
  return clauses || step;
end
$$;

-- Leaves out each operand of `and` or `or` that repeats an earlier one, but for its leaves' scores.
create or replace function sqlir.match_repeats_once(program sqlir.clause[]) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  step sqlir.clause;
  keys text[] collate "C";  -- for each set on the stack, a digest of how it comes about,
  starts int[];  -- and where in the program that begins
  depth int := 0;
  lowest int;
  distinct_keys text[] collate "C";
begin
  for i in 1..cardinality(program) loop
    step := program[i];
    continue when not step.matches;
    lowest := depth - step.arity + 1;
    distinct_keys := '{}';
    for operand in lowest..depth loop
      if step.kind = 'at_least' or array_position(distinct_keys, keys[operand]) is null then
        distinct_keys := distinct_keys || keys[operand];
        continue;
      end if;
      for repeated in starts[operand]..case when operand < depth then starts[operand + 1] else i end - 1 loop
        program[repeated].matches := false;
      end loop;
      program[i].arity := cardinality(distinct_keys) + depth - operand;
    end loop;
    if step.arity = 0 then
      starts[lowest] := i;
    end if;
    keys[lowest] := sha256(convert_to(concat(step.kind, ':', step.field, ':', step.distance, ':', step.scores, step.terms, distinct_keys), 'UTF8'));
    depth := lowest;
  end loop;
  return array(select s from unnest(program) s where s.matches or s.scores);
end
$$;

-- Adds up `clauses`, each of which is typed `arity` times, with `boost` as the sum of their boosts.
create or replace function sqlir.with_clauses(asked sqlir.parsed_query, clauses sqlir.clause[]) returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  clause sqlir.clause;
  key text collate "C";
  keys text[] collate "C" := '{}';
  number int;
  terms text[] := '{}';
  term_clauses int[] := '{}';
  labels text[] := '{}';
  fields int[] := '{}';
  qtf float8[] := '{}';
  boosts float8[] := '{}';
begin
  foreach clause in array clauses loop
    key := concat(clause.field, ':', cardinality(clause.terms), ':', sqlir.is_hidden(clause.terms[1]), clause.kind);
    number := array_position(keys, key);
    if number is null then
      keys := keys || key;
      number := cardinality(keys);
      labels[number] := clause.kind;
      fields[number] := clause.field;
      terms := array_cat(terms, clause.terms);
      term_clauses := array_cat(term_clauses, array_fill(number, array[cardinality(clause.terms)]));
      asked.has_multi_term := asked.has_multi_term or cardinality(clause.terms) > 1;
    end if;
    -- A term that is typed twice has the mean of its boosts.
    boosts[number] := (coalesce(boosts[number] * qtf[number], 0) + clause.boost) / (coalesce(qtf[number], 0) + clause.arity);
    qtf[number] := coalesce(qtf[number], 0) + clause.arity;
  end loop;
  asked.terms := terms;
  asked.term_clauses := term_clauses;
  asked.labels := labels;
  asked.fields := fields;
  asked.qtf := qtf;
  asked.boosts := boosts;
  return asked;
end
$$;

-- The clauses that score, from those of each distinct leaf, whose number they have as `distance`. A leaf is typed
-- `counts` times, with `boosts` as the sum of its boosts.
--
-- Stop words score only where nothing else does. But a ranking looks only at rows that have some clause's term. So if
-- stop words `suffice` to match, each leaf with nothing else keeps one of them at no weight.
create or replace function sqlir.scoring_clauses(clauses sqlir.clause[], counts int[], boosts float8[], suffice boolean)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  clause sqlir.clause;
  counted sqlir.clause[] := '{}';
  hidden sqlir.clause[] := '{}';
  is_covered boolean[];  -- for each leaf: every row that it matches has the term of a clause
  has_counted_term boolean := false;
begin
  foreach clause in array clauses loop
    continue when counts[clause.distance] is null;
    clause.arity := counts[clause.distance];
    clause.boost := clause.boost * boosts[clause.distance];
    if sqlir.is_hidden(clause.terms[1]) then
      hidden := hidden || clause;
    else
      counted := counted || clause;
      has_counted_term := has_counted_term or clause.terms <> '{}';
      is_covered[clause.distance] := is_covered[clause.distance] or clause.matches;
    end if;
  end loop;
  if not has_counted_term then
    return hidden || counted;
  elsif not suffice then
    return counted;
  end if;
  foreach clause in array hidden loop
    continue when is_covered[clause.distance];
    is_covered[clause.distance] := true;
    clause.boost := 0;
    counted := counted || clause;
  end loop;
  return counted;
end
$$;

-- What a program with these expansions scores and matches. With `all_rows`, only what it excludes is no match.
create or replace function sqlir.resolve(program sqlir.clause[], expansions jsonb, all_rows boolean) returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  asked sqlir.parsed_query := sqlir.empty_query();
  step sqlir.clause;
  steps sqlir.clause[] := '{}';
  is_union boolean := true;
  may_lack_terms boolean;
  stop_steps int[];  -- the places of the leaves that stop words alone may match
  -- Each distinct leaf is resolved once.
  key text collate "C";
  keys text[] collate "C" := '{}';
  number int;
  leaves sqlir.clause[];
  counts int[];
  boosts float8[];
  is_matched boolean[];
  clause sqlir.clause;
  clauses sqlir.clause[] := '{}';
  terms bigint := 0;
begin
  if expansions is not null or cardinality(program) > {{ short_program }} then
    program := sqlir.match_repeats_once(program);
  end if;
  foreach step in array program loop
    if step.terms is not null then
      key := concat(step.kind, ':', step.field, ':', step.distance, ':', step.scores, array_to_string(step.terms, ' '));
      number := array_position(keys, key);
      if number is null then
        keys := keys || key;
        number := cardinality(keys);
        foreach clause in array sqlir.resolve_leaf(step, expansions) loop
          if clause.boost is null then
            leaves[number] := clause;
          else
            clause.distance := number;
            clauses := clauses || clause;
          end if;
        end loop;
      end if;
      if cardinality(leaves[number].terms) > 1 and (step.matches or counts[number] is null) then
        terms := sqlir.count_expansion(step, cardinality(leaves[number].terms), terms);
      end if;
      if step.scores then
        counts[number] := coalesce(counts[number], 0) + 1;
        boosts[number] := coalesce(boosts[number], 0) + step.boost;
      end if;
      is_matched[number] := is_matched[number] or step.matches;
      -- A leaf that only scores leaves a union whole only if it repeats one that matches.
      is_union := is_union and is_matched[number] is true;
      continue when not step.matches;
      if step.scores and sqlir.is_hidden(step.terms[1]) then
        stop_steps := stop_steps || cardinality(steps) + 1;
      end if;
      step := leaves[number];
      if all_rows and step.scores then
        step.kind := 'all';
      end if;
    end if;
    steps := steps || step;
    is_union := is_union and (step.kind = 'or' or step.kind = 'term' and step.scores);
    may_lack_terms := may_lack_terms or step.kind in ('not', 'all', 'begun');
  end loop;

  if not is_union then
    asked.program := steps;
    asked.matches_termless := case when may_lack_terms then sqlir.matches_termless(steps) else false end;
  end if;
  foreach number in array coalesce(stop_steps, '{}') loop
    steps[number].kind := 'all';
  end loop;
  return sqlir.with_clauses(
    asked, sqlir.scoring_clauses(clauses, counts, boosts, case when stop_steps is null then false else sqlir.matches_termless(steps) end));
end
$$;

-- The same for a query that any of these terms matches.
create or replace function sqlir.resolve_terms(typed text[]) returns sqlir.parsed_query
language plpgsql immutable strict parallel safe as $$
declare
  term text collate "C";
  terms text[] collate "C";
  number int;
  numbers int[];
  qtf float8[];
begin
  foreach term in array typed loop
    number := coalesce(array_position(terms, term), cardinality(terms) + 1, 1);
    terms[number] := term;
    numbers[number] := number;
    qtf[number] := coalesce(qtf[number] + 1, 1);
  end loop;
  if terms is null then
    return sqlir.empty_query();
  end if;
  return row(terms, numbers, terms, array_fill(0, array[cardinality(terms)]), qtf, array_fill(1::float8, array[cardinality(terms)]),
    false, null, false)::sqlir.parsed_query;
end
$$;
