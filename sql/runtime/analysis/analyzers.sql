-- What the rest of sqlir calls to analyse text. The rules are in words.sql and terms.sql.

-- sqlir.analyze for one short text. It is inlined.
create or replace function sqlir.analyze_text(content text, analyzer text, stemmer regdictionary, stop_list text[])
returns table (terms text, words text, length int)
language sql stable parallel safe as $$
  select coalesce(string_agg(coalesce(term, ''), ' '), ''),
         coalesce(string_agg(case when term is null then '' else sqlir.shorten(word) end, ' '), ''),
         count(term)::int
  from (
    select word, sqlir.term(word, analyzer, stemmer, stop_list) as term
    from (select unnest(sqlir.word_array(content, analyzer)) as word) written
    offset 0
  ) analysed
$$;

-- sqlir.analyze for much text, where words repeat: a Memoize node works out each distinct word's term once.
--
-- The aggregates have no ORDER BY, which would cost more than all the rest. The lateral joins can only be nested
-- loops, which keep the words in order, and with sorting and hashing off nothing else can come between.
-- The generic plan expects 10 words, 10 times each, and so memoizes whatever the size of the arrays.
create or replace function sqlir.analyze_batch(texts text[], analyzer text, stemmer regdictionary, stop_list text[])
returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe
set plan_cache_mode = force_generic_plan
set enable_sort = off
set enable_hashagg = off
set enable_memoize = on
set work_mem = '32MB'
as $$
begin
  return query
  select source.n::int,
         string_agg(coalesce(term, ''), ' '),
         string_agg(case when term is null then '' else sqlir.shorten(word) end, ' '),
         count(term)::int
  from unnest(texts) with ordinality source (content, n)
  -- In a select list, unnest does not copy its rows to a store first.
  left join lateral (
    select unnest(string_to_array(sqlir.split_words(content, analyzer) collate "C", ' ')) as word
  ) written on word <> ''
  cross join lateral (select sqlir.term(word, analyzer, stemmer, stop_list) as term offset 0) analysed
  group by source.n;
end
$$;

-- One row for each text, in order. `terms` and `words` are joined by single spaces and aligned; a stop word is an
-- empty token in both, so that it holds its place. `length` counts the others.
create or replace function sqlir.analyze(texts text[], analyzer text, stop_words text[] default null)
returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe rows 10 set plan_cache_mode = force_generic_plan as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  content text;
begin
  if pg_column_size(texts) > 1000 then
    return query select * from sqlir.analyze_batch(texts, analyzer, stemmer, stop_list);
    return;
  end if;
  n := 0;
  foreach content in array coalesce(texts, '{}') loop
    n := n + 1;
    return query select n, a.* from sqlir.analyze_text(content, analyzer, stemmer, stop_list) a;
  end loop;
end
$$;

-- The same in the encoding that an index stores: see tokens.sql.
create or replace function sqlir.encode(texts text[], analyzer text, stop_words text[])
returns table (n int, terms text, words text, length int)
language sql stable parallel safe as $$
  select * from sqlir.analyze(texts, analyzer, stop_words)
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
  foreach word in array sqlir.word_array(query, analyzer) loop
    terms := array_append(terms, sqlir.term(word, analyzer, stemmer, stop_list));
  end loop;
  return array_remove(terms, null);
end
$$;
