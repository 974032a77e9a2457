{# Beyond so many terms, a program costs too much to check on stored terms. #}
{% set wide_terms = 64 %}
-- Running a parsed query. sqlir.parse describes the program.

-- The members of at least `needed` of some sets. Each member has a binary counter, whose digits are bitmaps. It starts
-- so high that it overflows at `needed`.
create or replace function sqlir.in_at_least(sets varbit[], needed int) returns varbit
language plpgsql immutable parallel safe as $$
declare
  nothing constant varbit := sets[1] # sets[1];
  size constant int := ceil(log(2, needed));
  digits varbit[];
  carry varbit;
  before varbit;
  overflows varbit := nothing;
begin
  for digit in 1..size loop
    digits[digit] := case ((1 << size) - needed) >> (digit - 1) & 1 when 1 then ~nothing else nothing end;
  end loop;
  foreach carry in array sets loop
    for digit in 1..size loop
      before := digits[digit];
      digits[digit] := before # carry;
      carry := before & carry;
    end loop;
    overflows := overflows | carry;
  end loop;
  return overflows;
end
$$;

-- Applies an operator to the top `step.arity` of the first `depth` sets. Its result takes the place of the lowest.
create or replace function sqlir.combine(step sqlir.clause, stack varbit[], depth int) returns varbit
language plpgsql immutable parallel safe as $$
declare
  bits varbit := stack[depth];
begin
  if step.kind = 'at_least' then
    return sqlir.in_at_least(stack[depth - step.arity + 1:depth], step.distance);
  end if;
  for i in depth - step.arity + 1..depth - 1 loop
    bits := case step.kind when 'and' then bits & stack[i] else bits | stack[i] end;
  end loop;
  return case step.kind when 'not' then ~bits else bits end;
end
$$;

-- A bit for each of some documents, given by their stored terms: whether it passes a leaf.
create or replace function sqlir.match_leaf(step sqlir.clause, documents text[]) returns varbit
language plpgsql stable parallel safe as $$
declare
  phrase constant sqlir.phrase := case step.kind when 'phrase' then sqlir.prepare_phrase(step.terms, step.distance) end;
  is_sought constant jsonb := jsonb_object(step.terms, step.terms);
begin
  if step.field > 0 then
    documents := array(select split_part(unnest(documents), E'\t', step.field));
  end if;
  return (
    select string_agg(case
      when step.kind = 'all' then true
      when step.kind = 'phrase' then sqlir.has_phrase(d.terms, phrase)
      when step.kind = 'begun' then sqlir.has_begun(d.terms, step.terms[1], is_sought)
      when cardinality(step.terms) = 1 then strpos(sqlir.as_indexed(d.terms), ' ' || step.terms[1] || ' ') > 0
      else is_sought ?| sqlir.indexed_terms(d.terms)
    end::int::text, '')::varbit
    from (select unnest(documents) collate "C" as terms) d);
end
$$;

-- The same for a whole program.
create or replace function sqlir.match_stored(program sqlir.clause[], documents text[]) returns varbit
language plpgsql stable strict parallel safe as $$
declare
  step sqlir.clause;
  stack varbit[];
  depth int := 0;
begin
  foreach step in array program loop
    stack[depth - step.arity + 1] := case when step.arity > 0 then sqlir.combine(step, stack, depth) else sqlir.match_leaf(step, documents) end;
    depth := depth - step.arity + 1;
  end loop;
  return stack[1];
end
$$;

-- Whether a leaf may need the stored terms of documents.
create or replace function sqlir.reads_documents(program sqlir.clause[]) returns boolean
language plpgsql immutable parallel safe as $$
begin
  for i in 1..cardinality(program) loop
    if program[i].kind in ('phrase', 'begun') then
      return true;
    end if;
  end loop;
  return false;
end
$$;

-- Whether the `top` rows that score best are likely to match: the program is a union of the query's terms, perhaps with
-- exclusions, and a word that enough rows hold is a match by itself.
create or replace function sqlir.is_wide(asked sqlir.parsed_query, df float8[], top bigint) returns boolean
language plpgsql immutable parallel safe as $$
declare
  root constant text := asked.program[cardinality(asked.program)].kind;
  step sqlir.clause;
  term text collate "C";
  united text[] collate "C";
  has_word boolean := false;
  conditions int := 0;  -- the operands of `and` after the first, less those that exclude
begin
  if root is null or root = 'phrase' or root = 'and' and asked.program[cardinality(asked.program) - 1].scores or cardinality(asked.terms) > {{ wide_terms }} then
    return false;
  end if;
  foreach step in array asked.program loop
    conditions := conditions + case when step.kind in ('and', 'at_least') then step.arity - 1 when step.kind = 'not' then -1 else 0 end;
    continue when not step.scores;
    united := united || step.terms;
    has_word := has_word or step.kind = 'term' and df[asked.term_clauses[array_position(asked.terms, step.terms[1])]] >= top;
  end loop;
  foreach term in array asked.terms loop
    has_word := has_word and (term = any (united) or sqlir.is_hidden(term));
  end loop;
  return (has_word and conditions <= 0) is true;
end
$$;

-- Whether a row without any of the query's terms matches, as under NOT.
create or replace function sqlir.matches_termless(program sqlir.clause[]) returns boolean
language plpgsql immutable parallel safe as $$
declare
  step sqlir.clause;
  stack boolean[] := '{}';
  depth int := 0;
begin
  foreach step in array program loop
    stack[depth - step.arity + 1] := case step.kind
      when 'and' then true = all (stack[depth - step.arity + 1:depth])
      when 'or' then true = any (stack[depth - step.arity + 1:depth])
      when 'at_least' then cardinality(array_positions(stack[depth - step.arity + 1:depth], true)) >= step.distance
      when 'not' then not stack[depth]
      else step.kind in ('all', 'begun')
    end;
    depth := depth - step.arity + 1;
  end loop;
  return stack[1];
end
$$;

-- The terms of a program that only asks for all of some terms. Else null.
create or replace function sqlir.conjunction(program sqlir.clause[]) returns text[]
language plpgsql immutable parallel safe as $$
declare
  step sqlir.clause;
  terms text[];
begin
  foreach step in array program loop
    continue when step.kind = 'and';
    if step.kind <> 'term' or step.field <> 0 or cardinality(step.terms) <> 1 then
      return null;
    end if;
    terms := array_cat(terms, step.terms);
  end loop;
  return terms;
end
$$;

-- The clauses that every match of a conjunction or a phrase holds. Null for any other query.
create or replace function sqlir.required_clauses(asked sqlir.parsed_query) returns int[]
language plpgsql stable parallel safe as $$
declare
  required text[];
  clauses int[];
begin
  if cardinality(asked.program) = 1 and asked.program[1].kind = 'phrase' then
    required := sqlir.whole_terms(sqlir.prepare_phrase(asked.program[1].terms, 0));
  else
    required := sqlir.conjunction(asked.program);
  end if;
  for place in 1..cardinality(asked.terms) loop
    continue when (asked.terms[place] = any (required)) is not true or asked.term_clauses[place] = any (clauses);
    clauses := array_append(clauses, asked.term_clauses[place]);
  end loop;
  return clauses;
end
$$;

-- LIKE patterns, one of which a document matches if it holds one of `terms`. For many terms, looking costs more
-- than it saves, and every document matches. A space before the term would make LIKE stop at every word.
create or replace function sqlir.term_patterns(terms text[]) returns text[]
language sql stable parallel safe as $$
  select case
    when cardinality(terms) = 0 then '{}'
    when cardinality(terms) > 40 then array['%']
    else string_to_array('%' || translate(array_to_string(terms, E' \t\n\t'), E'%\\\t', '__%') || ' %', E'\n')
  end
$$;

-- A query that has no terms.
create or replace function sqlir.empty_query() returns sqlir.parsed_query
language plpgsql immutable parallel safe as $$
declare
  asked sqlir.parsed_query;
begin
  asked.terms := '{}';
  asked.term_clauses := '{}';
  asked.labels := '{}';
  asked.fields := '{}';
  asked.qtf := '{}';
  asked.boosts := '{}';
  asked.has_multi_term := false;
  asked.matches_termless := false;
  return asked;
end
$$;

-- The program under which any term makes a match. The terms of each field take one step.
create or replace function sqlir.any_term(asked sqlir.parsed_query) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  program sqlir.clause[];
begin
  if 0 = all (asked.fields) then
    return array[row('term', 0, asked.terms, 0, 0, 1, true, true)::sqlir.clause];
  end if;
  select array_agg(row('term', 0, f.terms, f.field, 0, 1, true, true)::sqlir.clause) into program
  from (
    select asked.fields[t.clause] as field, array_agg(t.term) as terms from unnest(asked.terms, asked.term_clauses) t (term, clause) group by 1
  ) f;
  return sqlir.joined(program, 'or', cardinality(program));
end
$$;
