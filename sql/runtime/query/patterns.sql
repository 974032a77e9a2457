-- A pattern is a wildcard, a fuzzy word or a lone character. An index looks it up in its vocabulary, which gives its
-- expansion: an object from each term that it stands for to the number of that term's occurrences. `expansions` holds
-- those of a query under their patterns' keys.
{% set max_scans = 20 %}
{% set max_expansion = 200000 %}
{% set max_terms = 500000 %}

create or replace function sqlir.pattern_key(pattern sqlir.clause) returns text
language sql stable parallel safe as $$
  select concat(pattern.kind, pattern.distance, ':', case pattern.kind when 'held' then array_to_string(pattern.terms, ' ') else pattern.terms[1] end)
$$;

create or replace function sqlir.pattern(kind text, letters text, edits int default 0) returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, 0, array[letters], 0, edits, 1, true, true)::sqlir.clause
$$;

-- The distinct prefixes, suffixes, infixes, fuzzy words and lone characters of a program, or its questions, that are
-- not yet in `expansions`; NULL if there are none.
create or replace function sqlir.patterns(program sqlir.clause[], expansions jsonb default null) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  step sqlir.clause;
  pattern sqlir.clause;
  term text;
  patterns sqlir.clause[];
  lookups int := 0;
  scans int := 0;
begin
  foreach step in array program loop
    if sqlir.is_question(step) then
      patterns := patterns || step;
    elsif step.kind in ('prefix', 'suffix', 'infix', 'fuzzy', 'character') then
      patterns := patterns || sqlir.pattern(step.kind, step.terms[1], step.distance);
    elsif step.kind = 'unfinished' then
      patterns := patterns || sqlir.unfinished_patterns(step);
    elsif step.kind in ('phrase', 'phrase_prefix') then
      if step.kind = 'phrase_prefix' then
        patterns := patterns || sqlir.pattern('prefix', step.terms[cardinality(step.terms)]);
      end if;
      foreach term in array step.terms loop
        continue when not sqlir.is_lone_character(term);
        patterns := patterns || sqlir.pattern('character', term);
      end loop;
    end if;
  end loop;
  if cardinality(patterns) > 1 or patterns is not null and expansions <> '{}' then
    patterns := array(select distinct p from unnest(patterns) p where (expansions ? sqlir.pattern_key(p)) is not true order by p);
    foreach pattern in array patterns loop
      if pattern.kind = 'fuzzy' then
        lookups := sqlir.count_typo_lookup(lookups);
      end if;
      scans := scans + (pattern.kind in ('suffix', 'infix'))::int;
    end loop;
    if scans > {{ max_scans }} then
      raise exception 'the query has more words that begin with * than the limit of {{ max_scans }}: shorten it' using errcode = '54000';
    end if;
  end if;
  return nullif(patterns, '{}');
end
$$;

create or replace function sqlir.fits_pattern(word text, kind text, letters text) returns boolean
language sql immutable parallel safe as $$
  select case
    when kind in ('prefix', 'stray') then starts_with(word, letters)
    when kind = 'suffix' then right(word, length(letters)) = letters
    else strpos(word, letters) > 0
  end
$$;

-- No word that a wildcard or a lone character stands for sorts before this.
create or replace function sqlir.lowest_word(pattern sqlir.clause) returns text
language sql immutable parallel safe as $$
  select case when pattern.kind in ('prefix', 'stray') then pattern.terms[1] when pattern.kind = 'character' then E'\u0e00' else '!' end
$$;

-- All of them sort before this.
create or replace function sqlir.past_words(pattern sqlir.clause) returns text
language sql immutable parallel safe as $$
  select sqlir.past(case when pattern.kind in ('prefix', 'stray') then pattern.terms[1] else '' end)
$$;

create or replace function sqlir.max_expansion() returns int
language sql immutable parallel safe as $$
  select {{ max_expansion }}
$$;

-- `total` and the `size` terms that a leaf stands for, unless that passes a limit.
create or replace function sqlir.count_expansion(leaf sqlir.clause, size bigint, total bigint) returns bigint
language plpgsql stable parallel safe as $$
begin
  if size > {{ max_expansion }} and leaf.kind in ('prefix', 'stray', 'suffix', 'infix', 'character') then
    raise exception '% stands for more terms than the limit of {{ max_expansion }}: type more of the word', sqlir.pattern_label(leaf)
      using errcode = 'program_limit_exceeded';
  elsif total + size > {{ max_terms }} then
    raise exception 'the query stands for more terms than the limit of {{ max_terms }}: use fewer or longer prefixes'
      using errcode = 'program_limit_exceeded';
  end if;
  return total + size;
end
$$;

-- A pattern as it is typed.
create or replace function sqlir.pattern_label(pattern sqlir.clause) returns text
language sql stable parallel safe as $$
  select concat(
    case when pattern.kind in ('suffix', 'infix') then '*' end, pattern.terms[1],
    case when pattern.kind in ('prefix', 'infix') then '*' when pattern.kind = 'fuzzy' then '~' || pattern.distance end)
$$;

-- A fuzzy word as up to three clauses, each with its label as the kind, and each holding the terms of the one before.
-- The typed term has half the weight, and with the commoner near terms 95%. Rarer ones are likely misspelt
-- themselves, and get so little that even a short row with one stays below a long row with the typed word.
create or replace function sqlir.fuzzy_clauses(step sqlir.clause, expansion jsonb) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  typed constant text[] collate "C" := array_remove(step.terms[2:2], '');
  label constant text := sqlir.pattern_label(step);
  others text[] collate "C";
  commoner text[] collate "C";
  clauses sqlir.clause[];
  share float8 := 0.5;
  clause sqlir.clause := sqlir.leaf(step, typed[1], typed, 0);
begin
  select array_agg(n.key order by n.key collate "C") filter (where n.key collate "C" <> all (typed)),
    array_agg(n.key order by n.key collate "C") filter (where n.value > expansion -> typed[1])
  into others, commoner
  from jsonb_each(expansion) n
  where not sqlir.is_hidden(n.key);
  if expansion -> typed[1] is null or others is null then
    return array[sqlir.leaf(step, case when others is null and typed <> '{}' then typed[1] else label end, typed || others, 0)];
  end if;

  if commoner is not null then
    clause.boost := step.boost * share;
    clauses := array[clause];
    clause := sqlir.leaf(step, case when commoner = others then label else label || ' common' end, typed || commoner, 0);
    share := 0;
  end if;
  clause.boost := step.boost * (share + case when commoner = others then 0.5 else 0.45 end);
  clauses := clauses || clause;
  if commoner is distinct from others then
    clause := sqlir.leaf(step, label, typed || others, 0);
    clause.boost := step.boost * 0.05;
    clauses := clauses || clause;
  end if;
  return clauses;
end
$$;

-- The clause that a wildcard or a lone character scores as.
create or replace function sqlir.pattern_clause(step sqlir.clause, pattern sqlir.clause, expansions jsonb) returns sqlir.clause
language plpgsql stable parallel safe as $$
begin
  return sqlir.leaf(
    step, sqlir.pattern_label(pattern),
    array(select e.term from jsonb_object_keys(expansions -> sqlir.pattern_key(pattern)) e (term) where not sqlir.is_hidden(e.term)), 0);
end
$$;
