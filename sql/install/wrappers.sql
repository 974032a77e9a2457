-- Functions of the runtime that users may call, and that indexes of format 1 call too: sqlir.retire makes these once the
-- last such index is gone. Any other belongs in sql/public/. `create or replace` keeps users' views on them.

create or replace function sqlir.query_terms(query text, analyzer text, stop_words text[] default null) returns text[]
language sql stable parallel safe as $$
  select {{ runtime }}.query_terms(query, analyzer, stop_words)
$$;

create or replace function sqlir.analyze(texts text[], analyzer text, stop_words text[] default null)
returns table (n int, terms text, words text, length int)
language sql stable parallel safe rows 10 as $$
  select * from {{ runtime }}.analyze(texts, analyzer, stop_words)
$$;

create or replace function sqlir.fold(word text, analyzer text) returns text
language sql immutable parallel safe as $$
  select {{ runtime }}.fold(word, analyzer)
$$;

create or replace function sqlir.is_cjk(term text) returns boolean
language sql immutable parallel safe as $$
  select {{ runtime }}.is_cjk(term)
$$;

create or replace function sqlir.analyzer_fingerprint(analyzer text) returns text
language sql stable parallel safe as $$
  select {{ runtime }}.analyzer_fingerprint(analyzer)
$$;

create or replace function sqlir.parse(
  query text, syntax text, operator text, analyzer text, stop_words text[], fields text[], synonyms jsonb default null
) returns sqlir.clause[]
language sql stable parallel safe as $$
  -- The runtime's own type may have further attributes.
  select array(
    select pg_catalog.jsonb_populate_record(null::sqlir.clause, pg_catalog.to_jsonb(c))
    from pg_catalog.unnest({{ runtime }}.parse(query, syntax, operator, analyzer, stop_words, fields, synonyms)) c)
$$;

create or replace function sqlir.sentences(content text, by_line boolean default false) returns table (number int, sentence text)
language sql immutable strict parallel safe rows 20 as $$
  select s.number, s.sentence from {{ runtime }}.sentences(content, by_line) s
$$;

grant execute on function
  sqlir.query_terms, sqlir.analyze, sqlir.fold, sqlir.is_cjk, sqlir.analyzer_fingerprint, sqlir.parse, sqlir.sentences
to public;
