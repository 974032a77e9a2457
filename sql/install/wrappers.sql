-- The functions of the runtime that users may call. `create or replace` keeps their views on them.

create or replace function sqlir.query_terms(query text, analyzer text, stop_words text[] default null) returns text[]
language sql stable parallel safe as $$
  select {{ runtime }}.query_terms(query, analyzer, stop_words)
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

grant execute on function sqlir.query_terms, sqlir.parse, sqlir.sentences to public;
