-- The query parser's entry points. docs/query-language.md describes the language.
--
-- lexer.sql cuts a query into tokens, add_synonyms.sql adds to them, grammar.sql arranges them, and
-- leaves.sql analyses their text. They use plain PL/pgSQL expressions wherever most queries pass: one statement
-- with a FROM would cost as much as all of them.
{% set max_characters = 100000 %}
{% set max_words = 10000 %}
{% set syntaxes = "'web', 'strict', 'plain', 'forgiving', 'typing'" %}
{% from "runtime/query/shortcuts.sql" import word %}

-- A query as a postfix program over sets of rows. It is empty (no rows), or leaves one set on the stack.
--
--   kind           terms                                       distance
--   term           the term, then any synonyms of it
--   phrase         its terms                                   further words allowed between them, in all
--   phrase_prefix  the same, but the last is a folded prefix   the same
--   prefix, suffix, infix  the folded letters
--   unfinished     the same, then their term if it scores      see unfinished.sql
--   fuzzy          the folded word, then its term or ''        edits allowed
--   character      a lone one of a script that is cut into pairs
--   all            none: it gives every row
--   and, or        take `arity` sets, two or more
--   at_least       takes `arity` sets                          how many of them a row must be in
--   not            takes one set and gives all other rows
--
-- The others are leaves, of arity 0. `field` is a position in `fields`, or 0 for any. A leaf that is excluded has
-- `scores` false. One that only scores, like b in `+a b`, has `matches` false and stays off the stack.
--
-- Under 'forgiving' and 'typing' it may give questions instead, which are not yet in `expansions`: see forgiving.sql.
-- With NULL for those, it forgives nothing.
create or replace function sqlir.parse(
  query text, syntax text, operator text, analyzer text, stop_words text[], fields text[], synonyms jsonb default null,
  expansions jsonb default null
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  tokens sqlir.clause[];
  program sqlir.clause[];
  keeps_stop_words boolean;
  is_forgiving constant boolean := syntax in ('forgiving', 'typing');
begin
  if (syntax collate "C" in ({{ syntaxes }}) and operator collate "C" in ('or', 'and')
      and octet_length(query) < {{ max_words // 2 }}) is not true then
    perform sqlir.check_query(query collate "C", syntax, operator, analyzer);
  end if;
  -- A function's variables take the collation of its arguments, so "C" holds in all that this one calls.
  if syntax = 'web' and synonyms is null and analyzer <> 'turkish' then
    if starts_with(query collate "C", '"') then
      if query collate "C" ~ '^"{{ word }}(?: {{ word }})*"$' then
        return sqlir.parse_one_phrase(btrim(query collate "C", '"'), analyzer, stop_words);
      end if;
    elsif query collate "C" ~ '^[-+]?{{ word }}(?: [-+]?{{ word }})*$' then
      program := sqlir.parse_signed_words(query collate "C", operator, analyzer, stop_words);
      if program is not null then
        return program;
      end if;
    end if;
  end if;
  if syntax <> 'plain' and query collate "C" ~ '^[[:space:]]*[*][[:space:]]*$' then
    return array[('all', 0, null, 0, 0, 1, false, true)::sqlir.clause];
  end if;
  tokens := case
    when syntax = 'plain' then array[('plain', 1, array[query], 0, 0, 1, true, true)::sqlir.clause]
    else sqlir.lex(query collate "C", syntax = 'strict', fields)
  end;
  if is_forgiving then
    tokens := sqlir.exclusions_as_text(tokens);
  end if;
  if synonyms is not null and tokens is not null then
    tokens := sqlir.add_synonyms(tokens, synonyms, analyzer, stop_words);
  end if;
  if is_forgiving and tokens is not null and expansions is not null then
    tokens := sqlir.forgive(
      tokens, syntax = 'typing' and sqlir.ends_unfinished(query), operator collate "C", analyzer,
      sqlir.stemmer(analyzer), sqlir.stop_list(stop_words, analyzer), expansions);
    if sqlir.is_question(tokens[1]) then
      return tokens;
    end if;
  end if;
  foreach keeps_stop_words in array array[false, true] loop
    program := sqlir.parse_group(
      tokens, 0, 0, '(query,,,0,,1,t,t)', keeps_stop_words, operator collate "C", analyzer, sqlir.stemmer(analyzer),
      sqlir.stop_list(stop_words, analyzer));
    exit when program is not null;
  end loop;
  return sqlir.flatten(program);
end
$$;

-- Refuses bad options and a query past the limits.
create or replace function sqlir.check_query(query text, syntax text, operator text, analyzer text) returns void
language plpgsql immutable parallel safe as $$
declare
  words int;
begin
  if (syntax in ({{ syntaxes }})) is not true then
    raise exception 'syntax is %: use ''web'', ''strict'', ''plain'', ''forgiving'' or ''typing''', quote_nullable(syntax) using errcode = '22023';
  elsif (operator collate "C" ~ '^(?:or|and|100%|[0-9]{1,2}%)$') is not true then
    raise exception 'operator is %: use ''or'', ''and'', or a share of the words such as ''75%%''', quote_nullable(operator) using errcode = '22023';
  elsif length(query) > {{ max_characters }} then
    raise exception 'the query has % characters, and the limit is {{ max_characters }}: shorten it', length(query)
      using errcode = '54000';
  end if;
  words := cardinality(sqlir.word_array(query, analyzer));
  if words > {{ max_words }} then
    raise exception 'the query has % words, and the limit is {{ max_words }}: shorten it', words
      using errcode = '54000';
  end if;
end
$$;

-- True only if the query is within the limits and nothing but words of one token side by side: then sqlir.query_terms
-- says all that sqlir.parse would, unless it is empty. It is inlined.
create or replace function sqlir.is_bare(query text, syntax text, analyzer text) returns boolean
language sql immutable parallel safe as $$
{% set seam = "[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-zA-Z][0-9]|[0-9][a-zA-Z]" %}
{% set more_than_words = "[^a-zA-Z0-9 ,.;!?]|[,.;!?][a-zA-Z0-9]|AND|OR|NOT|" ~ seam %}
  select (octet_length(query) <= {{ 2 * max_words }} and analyzer <> 'turkish' and case syntax collate "C"
    when 'web' then query collate "C" !~ '{{ more_than_words }}'
    when 'strict' then query collate "C" !~ '{{ more_than_words }}| (and|or) *$'
    when 'plain' then query collate "C" !~ '[^ -~]|[a-zA-Z0-9][[:punct:]]+[a-zA-Z0-9]|{{ seam }}'
  end) is true
$$;
