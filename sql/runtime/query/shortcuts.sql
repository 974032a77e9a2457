-- Most queries are bare words, `+some +words` or `"one phrase"`, in plain letters or digits. These functions give them
-- what the lexer and the grammar would, in a fraction of the time. Each gives NULL for bare stop words alone.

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
