-- The word that is still being typed. Its first letters begin thousands of words, too many to list for each keystroke.
-- So it scores as its few commonest completions, and matches by a leaf of the kind `begun`, which an index checks on
-- as few rows as it can (index/match/unfinished.sql). That takes two kinds of pattern:
--
--   commonest  the terms of the completions that score. If there are further ones, it has the key '' too
--   stray      the terms that do not begin with the letters, though a word of theirs does: `run` for `runni`, and stop words
--
-- The last word of a compound only matches. What scores there is the completions of the joined form.
--
-- A token or leaf of the kind `unfinished` has as its distance how far it reaches:
{% set commonest_only, all_words, stop_words_too = 0, 1, 2 %}
--   {{ commonest_only }}  the completions that score
--   {{ all_words }}  all completions, as a prefix does
--   {{ stop_words_too }}  stop words too
{# A ranking's time grows with the postings of its terms. So completions stop scoring once they occur this often together. #}
{% set enough_occurrences = 20000 %}
{% set least_scored, most_scored = 2, 8 %}

create or replace function sqlir.ends_unfinished(query text) returns boolean
language sql stable parallel safe as $$
  select query collate "C" !~ ('[[:space:])"' || sqlir.unicode_spaces() || ']$')
$$;

create or replace function sqlir.unfinished_token(compounds text, is_short boolean, is_needed boolean) returns sqlir.clause
language sql immutable parallel safe as $$
  select ('unfinished', 0, array[compounds], 0, case when is_short then {{ commonest_only }} when is_needed then {{ stop_words_too }} else {{ all_words }} end,
    1, true, true)::sqlir.clause
$$;

create or replace function sqlir.unfinished_patterns(leaf sqlir.clause) returns sqlir.clause[]
language sql immutable parallel safe as $$
  select case when cardinality(leaf.terms) > 1 then array[sqlir.pattern('commonest', leaf.terms[1])] end
    || case when leaf.distance > {{ commonest_only }} then array[sqlir.pattern('stray', leaf.terms[1])] end
$$;

-- How many completions sqlir.commonest_expansion needs.
create or replace function sqlir.completions_to_list() returns int
language sql immutable parallel safe as $$
  select {{ most_scored + 1 }}
$$;

-- The expansion of a pattern `commonest`, from the words that complete it, commonest first.
create or replace function sqlir.commonest_expansion(words text[], counts bigint[], analyzer text, stop_words text[]) returns jsonb
language plpgsql stable parallel safe as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  term text;
  occurrences bigint := 0;
  expansion jsonb := '{}';
begin
  for i in 1..coalesce(cardinality(words), 0) loop
    if i > {{ most_scored }} or i > {{ least_scored }} and occurrences >= {{ enough_occurrences }} then
      return expansion || '{"": 0}';
    end if;
    occurrences := occurrences + counts[i];
    term := sqlir.term(case analyzer when 'whitespace' then words[i] else translate(words[i], sqlir.joiners(), '') end, analyzer, stemmer, stop_list);
    -- A word of one language can be a stop word in another.
    continue when sqlir.is_hidden(term);
    expansion := expansion || jsonb_build_object(term, counts[i] + coalesce(expansion -> term, '0')::bigint);
  end loop;
  return expansion;
end
$$;

-- What sqlir.resolve_leaf gives for an unfinished word. Each completion weighs by its share of their occurrences, which
-- is how likely it is to be meant.
create or replace function sqlir.unfinished_clauses(step sqlir.clause, expansions jsonb) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  letters constant text := step.terms[1];
  commonest constant jsonb := case cardinality(step.terms) when 1 then '{"": 0}' else expansions -> sqlir.pattern_key(sqlir.pattern('commonest', letters)) end;
  terms text[];
  counts float8[];
  total float8;
  strays text[];
  has_stop_word boolean;
  clause sqlir.clause;
  clauses sqlir.clause[];
begin
  select coalesce(array_agg(c.key), '{}'), array_agg(c.value::float8), sum(c.value::float8) into terms, counts, total
  from (select * from jsonb_each(commonest - '') c order by c.value desc, c.key collate "C") c;
  for i in 1..cardinality(terms) loop
    -- Under the label of the typed word, its own term becomes one clause with it.
    clause := sqlir.leaf(step, case terms[i] when step.terms[2] then terms[i] else letters || '* ' || terms[i] end, terms[i:i], 0);
    clause.boost := counts[i] / total;
    clauses := clauses || clause;
  end loop;
  if step.distance > {{ commonest_only }} then
    select array_agg(s.term), bool_or(sqlir.is_hidden(s.term)) into strays, has_stop_word
    from jsonb_object_keys(expansions -> sqlir.pattern_key(sqlir.pattern('stray', letters))) s (term)
    where step.distance = {{ stop_words_too }} or not sqlir.is_hidden(s.term);
  end if;
  step := case
    when step.distance > {{ commonest_only }} and (commonest ? '' or has_stop_word) then sqlir.leaf(step, 'begun', letters || strays, 0)
    else sqlir.leaf(step, 'term', terms, 0)
  end;
  step.boost := null;
  return clauses || step;
end
$$;

-- The letters that were typed, if a label is that of a completion. Else null.
create or replace function sqlir.unfinished_letters(label text) returns text
language sql immutable parallel safe as $$
  select nullif(split_part(label collate "C", '* ', 1), label)
$$;

-- Whether a document's stored terms pass a leaf of the kind `begun`, which has the letters and then the stray terms.
-- Those are the keys of `strays`. It is inlined.
create or replace function sqlir.has_begun(stored text, letters text, strays jsonb) returns boolean
language sql immutable parallel safe as $$
  select strpos(sqlir.as_indexed(stored), ' ' || letters collate "C") > 0 or strays <> '{}' and strays ?| string_to_array(sqlir.as_indexed(stored), ' ')
$$;
