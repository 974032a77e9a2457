-- The syntaxes 'forgiving' and 'typing': rewriting a query's tokens by what the rows hold.
--
-- These functions cannot read an index. They work from the `expansions` that it has given so far, and where one is
-- missing they give its pattern instead of a token. The index expands those and asks again, so that only words which
-- no row holds cost a search for typos. One kind of pattern is theirs alone: `held`, a term or a phrase, whose
-- expansion is empty if no row has it.
{# Shorter words are near too many others. #}
{% set letters_to_correct = 3 %}
{# Few words are within two edits of one so long, and the nearest need not be the one that was meant. #}
{% set letters_for_two_edits = 8 %}
{# A query of no more letters stands only for its commonest completions. #}
{% set few_letters = 2 %}
{% set letters_of_a_start = 4 %}
{% set letters_to_split = 2 %}

-- What an index first passes to sqlir.parse.
create or replace function sqlir.first_expansions(syntax text) returns jsonb
language sql immutable parallel safe as $$
  select case when syntax in ('forgiving', 'typing') then '{}'::jsonb end
$$;

-- Whether a step asks the index for an expansion. No token or leaf has a negative arity.
create or replace function sqlir.is_question(step sqlir.clause) returns boolean
language sql immutable parallel safe as $$
  select (step.arity < 0) is true
$$;

create or replace function sqlir.question(kind text, terms text[], distance int default 0) returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, -1, terms, 0, distance, 1, true, true)::sqlir.clause
$$;

-- Those of some questions that are still open; NULL if none is.
create or replace function sqlir.open_questions(steps sqlir.clause[], expansions jsonb) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  step sqlir.clause;
  questions sqlir.clause[];
begin
  foreach step in array coalesce(steps, '{}') loop
    continue when not sqlir.is_question(step) or expansions ? sqlir.pattern_key(step);
    questions := questions || step;
  end loop;
  return questions;
end
$$;

-- The distinct terms of which it is asked whether a row holds them.
create or replace function sqlir.terms_in_question(patterns sqlir.clause[]) returns text[]
language plpgsql immutable parallel safe as $$
begin
  if not sqlir.is_question(patterns[1]) then
    return '{}';
  end if;
  return array(select distinct p.terms[1] collate "C" from unnest(patterns) p where p.kind = 'held' and cardinality(p.terms) = 1);
end
$$;

create or replace function sqlir.answer(question sqlir.clause, expansions jsonb) returns jsonb
language sql stable parallel safe as $$
  select nullif(expansions -> sqlir.pattern_key(question), '{}')
$$;

-- The tokens of (one OR other OR ...), under the field and boost of `typed`. A group among them is one alternative.
create or replace function sqlir.any_of(typed sqlir.clause, alternatives sqlir.clause[]) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
declare
  tokens sqlir.clause[] := array[sqlir.token('(', null, typed.field, typed.boost)];
  token sqlir.clause;
  depth int := 0;
begin
  foreach token in array alternatives loop
    if depth = 0 and cardinality(tokens) > 1 then
      tokens := tokens || sqlir.token('OR', null);
    end if;
    tokens := tokens || token;
    depth := depth + (token.kind = '(')::int - (token.kind = ')')::int;
  end loop;
  return tokens || sqlir.token(')', null);
end
$$;

-- For a word that no row holds: a fuzzy token for its nearest words, a prefix for its completions, and the two words
-- that it splits into as a token of the kind `split`. Or questions.
create or replace function sqlir.guesses(word text, analyzer text, stemmer regdictionary, stop_list text[], expansions jsonb)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  folded constant text := sqlir.fold(word, analyzer);
  most_edits constant int := case when length(word) >= {{ letters_to_correct }} then sqlir.usual_edits(word) else 0 end;
  completions constant sqlir.clause := sqlir.question('commonest', array[folded]);
  questions sqlir.clause[] := array[completions];
  near sqlir.clause;
  halves sqlir.clause[];
  guess sqlir.clause;
  guesses sqlir.clause[] := '{}';
  rows bigint;
  most_rows bigint := 0;
begin
  -- Another number is no misspelling of this one.
  if word ~ '^[0-9]+$' or sqlir.is_overlong(word) then
    return guesses;
  end if;
  for letters in {{ letters_to_split }}..length(word) - {{ letters_to_split }} loop
    halves := halves || sqlir.question('held', array[sqlir.term(left(word, letters), analyzer, stemmer, stop_list)])
      || sqlir.question('held', array[sqlir.term(substr(word, letters + 1), analyzer, stemmer, stop_list)]);
  end loop;
  for edits in case when length(word) >= {{ letters_for_two_edits }} then most_edits else 1 end..most_edits loop
    near := sqlir.question('fuzzy', array[folded], edits);
    questions := questions || near;
    exit when not expansions ? sqlir.pattern_key(near);
    if sqlir.answer(near, expansions) is not null then
      guess := sqlir.token('fuzzy', array[word]);
      guess.distance := edits;
      guesses := array[guess];
      exit;
    end if;
  end loop;
  questions := sqlir.open_questions(questions || halves, expansions);
  if questions is not null then
    return questions;
  elsif sqlir.answer(completions, expansions) is not null then
    guesses := guesses || sqlir.token('prefix', array[word]);
  end if;

  -- The split whose rarer word is commonest. Too many words begin or end like a stop word for that to be a first choice.
  guess := null;
  for i in 1..coalesce(cardinality(halves), 0) by 2 loop
    continue when guesses <> '{}' and (sqlir.is_hidden(halves[i].terms[1]) or sqlir.is_hidden(halves[i + 1].terms[1]));
    rows := least(
      coalesce(sqlir.answer(halves[i], expansions) -> halves[i].terms[1], '0')::bigint,
      coalesce(sqlir.answer(halves[i + 1], expansions) -> halves[i + 1].terms[1], '0')::bigint);
    continue when rows <= most_rows;
    most_rows := rows;
    guess := sqlir.token('split', array[left(word, i / 2 + {{ letters_to_split }}), substr(word, i / 2 + {{ letters_to_split }} + 1)]);
  end loop;
  return case when guess.kind is null then guesses else guesses || guess end;
end
$$;

-- What a typed word or compound stands for beside itself: nothing if a row holds it, else its guesses, and for a
-- compound also a token of the kind `parts`. Or questions.
create or replace function sqlir.doubt(compounds text, analyzer text, stemmer regdictionary, stop_list text[], expansions jsonb)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  parts constant text[] := sqlir.words_of(compounds, '', analyzer);
  readings sqlir.clause[];
  reading sqlir.clause;
  kind text;
  questions sqlir.clause[];
begin
  if parts = '{}' or sqlir.has_pairs(compounds) and analyzer <> 'whitespace' then
    return '{}';
  end if;
  readings := sqlir.parse_words(sqlir.token('word', array[compounds]), false, false, 'or', analyzer, stemmer, stop_list);
  if cardinality(parts) = 1 and sqlir.is_hidden(readings[1].terms[1]) then
    return '{}';
  end if;
  -- Terms first, since a phrase takes far longer to find.
  foreach kind in array array['term', 'phrase'] loop
    foreach reading in array readings loop
      continue when reading.kind <> kind;
      if sqlir.answer(sqlir.question('held', reading.terms), expansions) is not null then
        return '{}';
      end if;
      questions := questions || sqlir.question('held', reading.terms);
    end loop;
    questions := sqlir.open_questions(questions, expansions);
    if questions is not null then
      return questions;
    end if;
  end loop;
  return case
      when strpos(compounds, ' ') = 0 then sqlir.guesses(array_to_string(parts, ''), analyzer, stemmer, stop_list, expansions)
    end || case when cardinality(parts) > 1 then array[sqlir.token('parts', parts)] end;
end
$$;

-- The tokens for what sqlir.doubt gives, and the questions that their own words raise.
create or replace function sqlir.spell_out(doubts sqlir.clause[], analyzer text, stemmer regdictionary, stop_list text[], expansions jsonb)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  token sqlir.clause;
  part text;
  own sqlir.clause[];
  tokens sqlir.clause[] := '{}';
begin
  foreach token in array doubts loop
    if token.kind = 'split' then
      tokens := tokens || array[
        sqlir.token('(', null), sqlir.token('word', token.terms[1:1]), sqlir.token('AND', null), sqlir.token('word', token.terms[2:2]),
        sqlir.token(')', null)];
    elsif token.kind = 'parts' then
      tokens := tokens || sqlir.token('(', null);
      foreach part in array token.terms loop
        own := sqlir.spell_out(sqlir.doubt(part, analyzer, stemmer, stop_list, expansions), analyzer, stemmer, stop_list, expansions);
        tokens := tokens || case own when '{}' then array[sqlir.token('word', array[part])] else sqlir.any_of(token, own) end;
      end loop;
      tokens := tokens || sqlir.token(')', null);
    else
      tokens := tokens || token;
    end if;
  end loop;
  return tokens;
end
$$;

-- In place of sqlir.doubt for the word that is being typed: nothing while it has completions and is short, or a compound.
-- Most short words are near it, and so are the compounds that begin alike. Or questions; or NULL if it is in doubt.
create or replace function sqlir.wait_for_more(compounds text, is_short boolean, analyzer text, expansions jsonb)
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  letters constant text[] := array[sqlir.fold(compounds, analyzer)];
  questions constant sqlir.clause[] := array[sqlir.question('commonest', letters), sqlir.question('stray', letters)];
begin
  return case
    when strpos(compounds, ' ') > 0 or length(compounds) > {{ letters_of_a_start }} and (analyzer = 'whitespace' or not sqlir.has_joiner(compounds)) then null
    when is_short then '{}'
    else coalesce(
      sqlir.open_questions(questions, expansions),
      case when coalesce(sqlir.answer(questions[1], expansions), sqlir.answer(questions[2], expansions)) is not null then '{}'::sqlir.clause[] end)
  end;
end
$$;

-- A query of nothing but exclusions, such as -Wall, without their signs.
create or replace function sqlir.exclusions_as_text(tokens sqlir.clause[]) returns sqlir.clause[]
language plpgsql immutable strict parallel safe as $$
declare
  i int := 1;
begin
  while i <= cardinality(tokens) loop
    if tokens[i].terms is not null and tokens[i].kind not in ('NOT', '+') and (tokens[i - 1].kind = 'NOT') is not true then
      return tokens;
    end if;
    i := case when tokens[i].kind = '(' and tokens[i - 1].kind = 'NOT' then tokens[i].distance else i end + 1;
  end loop;
  return nullif(sqlir.pair_parentheses(array(select t from unnest(tokens) t where t.kind <> 'NOT')), '{}');
end
$$;

-- For each token that is a word and is not excluded, its compounds.
create or replace function sqlir.included_words(tokens sqlir.clause[], analyzer text) returns text[]
language plpgsql immutable parallel safe as $$
declare
  words text[] := array_fill(null::text, array[cardinality(tokens)]);
  is_negated boolean := false;
  excluded_until int := 0;
begin
  for i in 1..cardinality(tokens) loop
    if is_negated and tokens[i].kind = '(' then
      excluded_until := greatest(excluded_until, tokens[i].distance);
    elsif tokens[i].kind = 'word' and not is_negated and i > excluded_until then
      words[i] := nullif(btrim(sqlir.split_compounds(tokens[i].terms[1], analyzer)), '');
    end if;
    is_negated := tokens[i].kind = 'NOT' or is_negated and tokens[i].kind = '+';
  end loop;
  return words;
end
$$;

-- The tokens with each word's alternatives, or else only questions. With `is_unfinished`, the last word is still being typed.
create or replace function sqlir.forgive(
  tokens sqlir.clause[], is_unfinished boolean, operator text, analyzer text, stemmer regdictionary, stop_list text[], expansions jsonb
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  words constant text[] := sqlir.included_words(tokens, analyzer);
  typed_last int;
  is_short constant boolean := cardinality(tokens) = 1 and length(words[1]) <= {{ few_letters }};
  terms text[];
  joined sqlir.clause[];  -- for each token, the question or the token for it and the next as one word
  joined_term text;
  has_counted_word boolean := false;  -- so far
  alternatives sqlir.clause[];
  token sqlir.clause;
  forgiven sqlir.clause[] := '{}';
begin
  -- The lexer has closed the groups that are still open.
  if is_unfinished then
    typed_last := cardinality(tokens);
    while tokens[typed_last].kind = ')' loop
      typed_last := typed_last - 1;
    end loop;
  end if;
  for i in 1..cardinality(tokens) loop
    continue when words[i] is null or strpos(words[i], ' ') > 0 or analyzer <> 'whitespace' and sqlir.has_joiner(words[i]);
    terms[i] := sqlir.term(words[i], analyzer, stemmer, stop_list);
    continue when terms[i - 1] is null or tokens[i].field <> tokens[i - 1].field or words[i - 1] || words[i] ~ '^[0-9]+$';
    joined_term := sqlir.term(words[i - 1] || words[i], analyzer, stemmer, stop_list);
    continue when joined_term = terms[i - 1] or sqlir.is_hidden(joined_term);
    token := sqlir.question('held', array[joined_term]);
    joined[i - 1] := case
      when not expansions ? sqlir.pattern_key(token) then token
      when sqlir.answer(token, expansions) is not null then sqlir.token('multi_term', array[joined_term])
    end;
  end loop;

  for i in 1..cardinality(tokens) loop
    alternatives := '{}';
    if words[i] is not null and (i = typed_last or sqlir.is_hidden(terms[i]) is not true) then
      alternatives := array_remove(array[joined[i - 1], joined[i]], null) || coalesce(
        case when i = typed_last then sqlir.wait_for_more(words[i], is_short, analyzer, expansions) end,
        sqlir.doubt(words[i], analyzer, stemmer, stop_list, expansions));
      if i = typed_last then
        -- A compound that has completions is unfinished rather than unknown.
        if 'prefix' in (select a.kind from unnest(alternatives) a where not sqlir.is_question(a)) then
          alternatives := array(select a from unnest(alternatives) a where a.kind not in ('prefix', 'parts'));
        end if;
        -- It may become a stop word, and a row that needs it must not leave the list meanwhile.
        alternatives := alternatives || sqlir.unfinished_token(
          words[i], is_short, operator <> 'or' or tokens[i - 1].kind in ('AND', '+') or not has_counted_word);
      end if;
    end if;
    has_counted_word := has_counted_word or words[i] is not null and sqlir.is_hidden(terms[i]) is not true;
    if alternatives = '{}' then
      forgiven := forgiven || tokens[i];
      continue;
    end if;
    foreach token in array sqlir.any_of(
      tokens[i], sqlir.token('word', tokens[i].terms) || sqlir.spell_out(alternatives, analyzer, stemmer, stop_list, expansions))
    loop
      forgiven := forgiven || token;
    end loop;
  end loop;
  return coalesce(sqlir.open_questions(forgiven, expansions), sqlir.pair_parentheses(forgiven));
end
$$;
