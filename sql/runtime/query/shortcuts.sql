-- Most queries with an operator are `+some +words` or `"one phrase"` in plain letters and digits. These two give them
-- the program that the lexer and the grammar would, in less than half the time.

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
  foreach piece in array string_to_array(sqlir.normalize_text(query, analyzer), ' ') loop
    word := ltrim(piece, '+-');
    leaf := (
      'term', 0, array[sqlir.term(word, analyzer, stemmer, stop_list)], 0, 0, 1, not starts_with(piece, '-'), true
    )::sqlir.clause;
    continue when leaf.terms[1] is null;
    if word = piece and operator = 'or' then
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
  return coalesce(sqlir.side_by_side(required, required_count, optional, cardinality(optional), has_plus), '{}');
end
$$;

create or replace function sqlir.parse_one_phrase(words text, analyzer text, stop_words text[]) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  word text;
  terms text[];
begin
  foreach word in array string_to_array(sqlir.normalize_text(words, analyzer), ' ') loop
    terms := terms || sqlir.term(word, analyzer, stemmer, stop_list);
  end loop;
  return array_remove(array[sqlir.phrase_leaf('(phrase,,,0,,1,t,t)', terms, 0, false)], null);
end
$$;
