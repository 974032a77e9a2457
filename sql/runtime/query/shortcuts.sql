{# One token, with no seam and no operator in it. #}
{% set word = "(?:[A-Z]?[a-z]+|[0-9]+)" %}
{# A longer conjunction may repeat its terms, which sqlir.resolve then matches only once. #}
{% set short_query = 120 %}
-- Most queries are bare words, `+some +words` or `"one phrase"`, in plain letters or digits. These functions give them
-- what the lexer and the grammar would, in a fraction of the time. Each gives NULL for bare stop words alone.

-- What sqlir.resolve makes of such a query or of `*`, if no synonym applies. NULL for any other query.
create or replace function sqlir.resolve_simple(query text, syntax text, operator text, analyzer text, stop_words text[])
returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  shape text collate "C" := 'or';
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  words text[] collate "C";
  term text collate "C";
  counted text[] collate "C";
  required text[] collate "C";
  program sqlir.clause[];
  asked sqlir.parsed_query;
begin
  if (operator collate "C" = 'or' and sqlir.is_bare(query, syntax, analyzer)) is not true then
    shape := case
      when (operator collate "C" in ('or', 'and') and octet_length(query) <= {{ short_query }} and analyzer <> 'turkish') is not true then null
      when syntax collate "C" = 'web' and query collate "C" ~ '^[+]{{ word }}(?: [+]{{ word }})*$' then 'plus'
      when syntax collate "C" = 'web' and query collate "C" ~ '^"{{ word }}(?: {{ word }})*"$' then 'phrase'
      when sqlir.is_bare(query, syntax, analyzer) then 'and'
    end;
    if query collate "C" = '*' and syntax collate "C" = 'web' and operator collate "C" in ('or', 'and') then
      return '({},{},{},{},{},{},f,"{""(all,0,,0,0,1,f,t)""}",t)'::sqlir.parsed_query;
    elsif shape is null then
      return null;
    end if;
  end if;
  if shape in ('or', 'and') and (syntax collate "C" = 'plain' or analyzer = 'whitespace') then
    words := sqlir.word_array(query, analyzer);
  else
    words := sqlir.unspaced(translate(lower(query collate "C"), ',.;!?+"', ''));
  end if;
  foreach term in array words loop
    term := sqlir.term(term, analyzer, stemmer, stop_list);
    if not sqlir.is_hidden(term) then
      counted := array_append(counted, term);
    end if;
    required := array_append(required, term);
  end loop;
  if shape = 'or' or counted is null or cardinality(case shape when 'and' then counted else required end) = 1 then
    return sqlir.resolve_terms(counted);
  elsif shape = 'phrase' then
    program := array[('phrase', 0, required, 0, 0, null, true, true)::sqlir.clause];
  else
    foreach term in array case shape when 'and' then counted else required end loop
      program := program || ('term', 0, array[term], 0, 0, null, true, true)::sqlir.clause;
    end loop;
    program := program || sqlir.operator_step('and', cardinality(program));
  end if;
  asked := sqlir.resolve_terms(counted);
  asked.program := program;
  return asked;
end
$$;

create or replace function sqlir.parse_signed_words(query text, operator text, analyzer text, stop_words text[])
returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  piece text;
  word text;
  leaf sqlir.clause;
  required sqlir.clause[];
  required_count int := 0;
  optional sqlir.clause[];
  has_plus boolean;
begin
  foreach piece in array string_to_array(lower(query), ' ') loop
    word := ltrim(piece, '+-');
    leaf := (
      'term', 0, array[sqlir.term(word, analyzer, stemmer, stop_list)], 0, 0, 1, not starts_with(piece, '-'), true
    )::sqlir.clause;
    continue when word = piece and sqlir.is_hidden(leaf.terms[1]);
    if word = piece and operator <> 'and' then
      optional := optional || leaf;
    else
      required := required || leaf;
      required_count := required_count + 1;
      if leaf.scores then
        has_plus := true;
      else
        required := required || sqlir.operator_step('not', 1);
      end if;
    end if;
  end loop;
  return sqlir.side_by_side(required, required_count, optional, cardinality(optional), has_plus, operator);
end
$$;

create or replace function sqlir.parse_one_phrase(words text, analyzer text, stop_words text[]) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  terms constant text[] := sqlir.word_terms(
    string_to_array(lower(words), ' '), analyzer, sqlir.stemmer(analyzer), sqlir.stop_list(stop_words, analyzer));
begin
  return array[sqlir.phrase_leaf('(phrase,,,0,,1,t,t)', terms, 0)];
end
$$;
