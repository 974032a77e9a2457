-- What the rest of sqlir calls to analyse text. The rules are in analyzer_words.sql and analyzer_terms.sql.

-- One row for each text. `terms` and `words` are joined by single spaces and aligned; a stop word is an empty
-- token in both, so that it holds its place. `length` counts the others.
create or replace function sqlir.analyze(texts text[], analyzer text, stop_words text[] default null)
returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe
set plan_cache_mode = force_generic_plan
as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
begin
  return query
  select source.n::int, coalesce(joined.terms, ''), coalesce(joined.words, ''), joined.length::int
  from unnest(texts) with ordinality source (content, n),
  lateral (
    select string_agg(coalesce(term, ''), ' ') as terms,
           string_agg(case when term is null then '' else sqlir.shorten(word) end, ' ') as words,
           count(term) as length
    from (
      select word, sqlir.term(word, analyzer, stemmer, stop_list) as term
      from string_to_table(sqlir.split_words(content, analyzer) collate "C", ' ') word
      where word <> ''
      offset 0
    ) tokens
  ) joined;
end
$$;

-- The terms of one text in order, without stop words.
create or replace function sqlir.query_terms(query text, analyzer text, stop_words text[] default null)
returns text[]
language plpgsql stable parallel safe as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  terms text[] := '{}';
  word text collate "C";
begin
  foreach word in array string_to_array(coalesce(sqlir.split_words(query, analyzer), '') collate "C", ' ') loop
    continue when word = '';
    terms := array_append(terms, sqlir.term(word, analyzer, stemmer, stop_list));
  end loop;
  return array_remove(terms, null);
end
$$;

create or replace function sqlir.analyzer_fingerprint(analyzer text) returns text
language sql stable parallel safe as $$
  select left(encode(sha256(convert_to(terms, 'UTF8')), 'hex'), 16)
  from sqlir.analyze(array['the added universal evening'], analyzer)
$$;
