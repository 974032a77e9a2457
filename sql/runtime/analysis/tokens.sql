-- The encoding of a document's `terms` and `words`. Only this folder knows it; all else goes through these functions,
-- which are inlined.
--
-- `terms` has a space before and after each token, a tab between fields and a newline between the values of one field.
-- No word has a capital letter, so capitals mark the tokens that are hidden from lengths, views and reports:
--
--   fox      a counted term
--   Sabout   a stop word. The commonest English ones are a single capital.
--   JJwifi   a joined form: one more term for the words before it, with a J for each. It holds no place of its own.
--   JW...    a term for a whole value, which no word can match
--
-- A joined form goes into the postings of its term without the Js, so that one look-up finds Wi-Fi and wifi alike.
-- `words` is aligned with `terms`, and has each token as it was written, in lower case; or nothing.

-- Whether a token, or a term of the postings, is left out of lengths, views, norms and reports.
create or replace function sqlir.is_hidden(token text) returns boolean
language sql immutable parallel safe as $$
  select token collate "C" >= 'A' and token collate "C" < '['
$$;

-- Every token, in order.
create or replace function sqlir.all_tokens(terms text) returns text[]
language sql immutable parallel safe as $$
  select array_remove(string_to_array(replace(replace(terms collate "C", E'\t', ''), E'\n', ''), ' '), '')
$$;

-- The term under which a token is indexed. Of a whole `terms`, it gives a text that holds ' term ' for each.
create or replace function sqlir.as_indexed(tokens text) returns text
language sql immutable parallel safe as $$
  select replace(tokens collate "C", 'J', '')
$$;

-- The terms that need postings, in order.
create or replace function sqlir.indexed_terms(terms text) returns text[]
language sql immutable parallel safe as $$
  select sqlir.all_tokens(sqlir.as_indexed(terms))
$$;

-- The counted terms, in order: as many as the document's length. It is quicker to unnest sqlir.all_tokens and pass
-- over the hidden ones.
create or replace function sqlir.tokens(terms text) returns text[]
language sql immutable parallel safe as $$
  select sqlir.all_tokens(regexp_replace(' ' || terms collate "C", '(?: [A-Z][^ ]*)+', '', 'g'))
$$;

-- A document's words as they were written, each with the term under which it is indexed.
create or replace function sqlir.written_words(words text, terms text) returns table (word text, term text)
language sql immutable parallel safe as $$
  select w.word, w.term
  from (
    select unnest(string_to_array(words collate "C", ' ')) as word, unnest(string_to_array(sqlir.as_indexed(terms), ' ')) as term
  ) w
  where w.word > ' '
$$;

-- Stands between the strings of an array or jsonb field, so that the field is one text.
create or replace function sqlir.value_separator() returns text
language sql immutable parallel safe as $$
  select E'\x1f'
$$;

create or replace function sqlir.json_strings(document jsonb) returns text
language plpgsql immutable strict parallel safe as $$
begin
  return (
    select string_agg(string #>> '{}', sqlir.value_separator())
    from jsonb_path_query(document, 'strict $.** ? (@.type() == "string")') string);
end
$$;

-- sqlir.analyze for texts that hold several values, between which no phrase may match.
create or replace function sqlir.analyze_values(texts text[], analyzer text, stop_words text[])
returns table (n int, terms text, words text, length int)
language sql stable parallel safe as $$
  with parts as (
    select array_agg(t.n::int order by t.n, part.n) as owners, array_agg(part.content order by t.n, part.n) as contents
    from unnest(texts) with ordinality t (content, n)
    left join lateral unnest(string_to_array(t.content, sqlir.value_separator())) with ordinality part (content, n) on true
  )
  select a.owner, string_agg(a.terms, E' \n ' order by a.n), string_agg(a.words, E' \n ' order by a.n), sum(a.length)::int
  from parts, rows from (unnest(owners), sqlir.analyze(contents, analyzer, stop_words)) a (owner, n, terms, words, length)
  group by a.owner
  order by a.owner
$$;

-- Whether the phrase's terms stand in order, with at most `slop` further words between them. An empty term is a
-- place that any word may hold. Linear in the document: each term's positions are passed once.
create or replace function sqlir.has_sloppy_phrase(terms text, phrase text[], slop int) returns boolean
language plpgsql immutable strict parallel safe as $$
declare
  part text;
  tokens text[];
  starts int[];
  reached int[];  -- for each start, the earliest position of the phrase's latest term
  places int[];
  gap int;
  next int;
begin
  foreach part in array string_to_array(replace(terms, E'\t', E'\n'), E'\n') loop
    tokens := string_to_array(part, ' ');
    starts := array_positions(tokens, phrase[1]);
    continue when starts = '{}';
    reached := starts;
    gap := 0;
    for i in 2..cardinality(phrase) loop
      gap := gap + 1;
      continue when phrase[i] = '';
      places := array_positions(tokens, phrase[i]);
      next := 1;
      for s in 1..cardinality(starts) loop
        while places[next] < reached[s] + gap loop
          next := next + 1;
        end loop;
        reached[s] := case when reached[s] is not null then places[next] end;
      end loop;
      gap := 0;
    end loop;
    for s in 1..cardinality(starts) loop
      if reached[s] - starts[s] - cardinality(phrase) < slop then
        return true;
      end if;
    end loop;
  end loop;
  return false;
end
$$;

-- `written_out` is the phrase as a document would store it, which is nearly always how it occurs.
create or replace function sqlir.has_phrase(terms text, written_out text, phrase text[], slop int) returns boolean
language sql immutable parallel safe as $$
  select strpos(terms, written_out) > 0
    or (slop > 0 or strpos(written_out, '  ') > 0) and sqlir.has_sloppy_phrase(terms, phrase, slop)
$$;
