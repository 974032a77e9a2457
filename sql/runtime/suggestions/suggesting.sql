-- The parts of suggesting and correcting that need no index.

create or replace function sqlir.empty_tally(size bigint) returns sqlir.tally
language sql immutable parallel safe as $$
  select (size, '{}', '{}', 0)::sqlir.tally
$$;

-- Whether an entry with this count would be among the best. Equal counts go by the entry.
create or replace function sqlir.would_enter(tally sqlir.tally, entry text, count bigint) returns boolean
language plpgsql immutable parallel safe as $$
begin
  return count > tally.least_count or count = tally.least_count and count > 0 and entry collate "C" < tally.entries[tally.size];
end
$$;

create or replace function sqlir.with_entry(tally sqlir.tally, entry text, count bigint) returns sqlir.tally
language plpgsql immutable parallel safe as $$
declare
  ahead int := cardinality(tally.counts);
  kept constant int := least(tally.size, cardinality(tally.counts) + 1);
begin
  while tally.counts[ahead] < count or tally.counts[ahead] = count and tally.entries[ahead] > entry collate "C" loop
    ahead := ahead - 1;
  end loop;
  tally.entries := (tally.entries[:ahead] || entry || tally.entries[ahead + 1:])[:kept];
  tally.counts := (tally.counts[:ahead] || count || tally.counts[ahead + 1:])[:kept];
  if kept = tally.size then
    tally.least_count := tally.counts[kept];
  end if;
  return tally;
end
$$;

-- A query for at least the rows that `head` and one more word can match. What is written onto that word may be a field
-- or the first part of a compound, and a head of stop words is dropped once a word follows.
create or replace function sqlir.context_of(head text, analyzer text, stop_words text[]) returns text
language plpgsql stable parallel safe as $$
declare
  context constant text := regexp_replace(head collate "C", '[^ ("]*:[("]?$', '');
begin
  return case when sqlir.query_terms(context, analyzer, stop_words) = '{}' or context ~ ' OR +$' then '*' else context end;
end
$$;

-- Whether all that a program matches holds each of `terms`, as its conjunctions show. Null for null.
create or replace function sqlir.requires_all(program sqlir.clause[], terms text[]) returns boolean
language plpgsql immutable strict parallel safe as $$
declare
  term text collate "C";
  step sqlir.clause;
  stack boolean[];
  depth int;
begin
  foreach term in array terms loop
    depth := 0;
    foreach step in array program loop
      depth := depth - step.arity + 1;
      stack[depth] := case step.kind when 'and' then true = any (stack[depth:depth + step.arity - 1]) when 'term' then step.terms = array[term] end;
    end loop;
    if stack[1] is not true then
      return false;
    end if;
  end loop;
  return true;
end
$$;

-- Whether a program asks for just the `required` terms and the only term of `added`.
create or replace function sqlir.adds_one_term(program sqlir.clause[], required text[], added text[]) returns boolean
language plpgsql immutable strict parallel safe as $$
declare
  terms constant text[] := sqlir.conjunction(program);
begin
  return cardinality(added) = 1 and terms @> (required || added) and terms <@ (required || added);
end
$$;

{# Costs, in bytes of text read: of finding a document, and of a term's list in a segment, which adds one for so many of its documents. #}
{% set document_cost, list_cost, documents_per_cost = 700, 8000, 20 %}
-- For how many terms the lists of some segments cost as much as reading `matches` of their documents.
create or replace function sqlir.lists_worth_reading(matches bigint, bytes float8, documents bigint, segments bigint) returns float8
language sql immutable parallel safe as $$
  select coalesce(matches * ({{ document_cost }} + bytes / greatest(documents, 1)) / (segments * {{ list_cost }} + documents / {{ documents_per_cost }}), 0)
$$;

-- The letters with which two words both begin.
create or replace function sqlir.shared_beginning(one text, other text) returns text
language plpgsql immutable strict parallel safe as $$
begin
  while not starts_with(other collate "C", one) loop
    one := left(one, -1);
  end loop;
  return one;
end
$$;

-- The indexed terms of a document that begin with some letters. It is inlined, and makes no row for any other term.
create or replace function sqlir.terms_beginning(stored text, letters text) returns table (term text)
language sql immutable parallel safe as $$
  select letters || split_part(unnest((string_to_array(sqlir.as_indexed(' ' || stored), ' ' || letters))[2:]), ' ', 1)
$$;

-- A query cut into pieces, with the words that may be corrected at the even places. Left alone are short words, stop
-- words, codes, wildcards, fuzzy words, field names, operators, and words that share their place.
create or replace function sqlir.correctable_words(query text, analyzer text, stop_words text[]) returns text[]
language plpgsql stable parallel safe as $$
declare
  characters constant text[] collate "C" := string_to_array(query, null);
  typed constant record := sqlir.typed_words(query, analyzer);
  words constant text[] collate "C" := typed.words;
  starts constant int[] := typed.starts;
  ends constant int[] := typed.ends;
  written text collate "C";
  done int := 1;
  pieces text[] := '{}';
begin
  for i in 1..cardinality(words) loop
    written := array_to_string(characters[starts[i]:ends[i] - 1], '');
    continue when length(words[i]) < 3 or words[i] ~ '[0-9*~:]' or written in ('AND', 'NOT') or characters[starts[i] - 1] = '*'
      or array_to_string(characters[ends[i]:ends[i] + 63], '') ~ '^(?:[*~]|(?:_[^ :]+)?:[^ ])'
      or ends[i - 1] > starts[i] or starts[i + 1] < ends[i] or sqlir.query_terms(words[i], analyzer, stop_words) = '{}';
    pieces := pieces || array_to_string(characters[done:starts[i] - 1], '') || written;
    done := ends[i];
  end loop;
  return pieces || coalesce(array_to_string(characters[done:], ''), '');
end
$$;

-- Each guess that a forgiving search made, given the `expansions` with which it ended. For a typo or a completion,
-- `correction` is still the word to look up.
create or replace function sqlir.corrections(
  query text, syntax text, analyzer text, stop_words text[], fields text[], synonyms jsonb, expansions jsonb
) returns table (word text, kind text, correction text, edits int)
language plpgsql stable parallel safe as $$
declare
  tokens sqlir.clause[] := sqlir.exclusions_as_text(sqlir.lex(query collate "C", false, fields));
begin
  if syntax not in ('forgiving', 'typing') or tokens is null then
    return;
  elsif synonyms is not null then
    tokens := sqlir.add_synonyms(tokens, synonyms, analyzer, stop_words);
  end if;
  return query
  select (tokens[w.place]).terms[1], case g.kind when 'fuzzy' then 'typo' when 'prefix' then 'completion' else g.kind end,
    array_to_string(g.terms, ' '), g.distance
  from unnest(sqlir.included_words(tokens, analyzer)) with ordinality w (compounds, place),
    unnest(sqlir.doubt(w.compounds collate "C", analyzer, sqlir.stemmer(analyzer), sqlir.stop_list(stop_words, analyzer), expansions)) with ordinality g
  where g.arity = 0 and w.compounds is not null
  order by w.place, g.ordinality;
end
$$;
