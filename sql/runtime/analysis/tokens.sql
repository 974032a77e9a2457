-- The encoding of a document's `terms` and `words`. Only this folder knows it; all else goes through these functions,
-- which are inlined.
--
-- `terms` has a space before and after each token, a tab between fields and a newline between the values of one field.
-- No word has a capital letter, so capitals mark the tokens that are hidden from lengths, views and reports:
--
--   fox      a counted term
--   Sabout   a stop word. The commonest English ones are a single capital.
--   JJwifi   a joined form: one more term for the words before it, with a J for each. It holds no place of its own.
--            A word whose stem depends on its accents has one too, for its term as typed without them.
--   JW...    a term for a whole value, which no word can match: see values.sql
--
-- A joined form goes into the postings of its term without the Js, so that one look-up finds Wi-Fi and wifi alike.
-- `words` is aligned with `terms`, and has each token as it was written, in lower case; or nothing.

-- Whether a token, or a term of the postings, is left out of lengths, views, norms and reports.
create or replace function sqlir.is_hidden(token text) returns boolean
language sql immutable parallel safe as $$
  select token collate "C" >= 'A' and token collate "C" < '['
$$;

{% set commonest = "the of a to and in is for or that be as by with this it an if on are not from".split() %}
{% set capitals = "ABCDEFGHIKMNOPQRTUVXYZ" %}
create or replace function sqlir.stop_term(word text) returns text
language sql immutable parallel safe as $$
  select coalesce(
    '{ {%- for word in commonest %}"{{ word }}": "{{ capitals[loop.index0] }}"{{ ", " if not loop.last else "" }}{% endfor -%} }'::jsonb ->> word,
    'S' || word)
$$;

-- A term as it is shown to a user.
create or replace function sqlir.shown(term text) returns text
language sql immutable parallel safe as $$
  select case
    when not sqlir.is_hidden(term) then term
    when length(term) = 1 then split_part('{{ commonest | join(" ") }}', ' ', strpos('{{ capitals }}', term collate "C"))
    else substr(term, 2)
  end
$$;

-- The token of one more term for the `words` words before it.
create or replace function sqlir.joined_token(term text, words int) returns text
language sql immutable parallel safe as $$
  select repeat('J', words) || term
$$;

create or replace function sqlir.is_joined(token text) returns boolean
language sql immutable parallel safe as $$
  select ascii(token) = ascii('J')
$$;

-- The number of words before a token for which it stands; 0 if it is a word itself.
create or replace function sqlir.words_joined(token text) returns int
language sql immutable parallel safe as $$
  select octet_length(token) - octet_length(ltrim(token, 'J'))
$$;

-- The number of words in some tokens, stop words included.
create or replace function sqlir.count_words(tokens text) returns int
language sql immutable parallel safe as $$
  select regexp_count(' ' || tokens collate "C", ' [^ J]')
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

-- Each counted term, with its occurrences.
create or replace function sqlir.term_counts(terms text) returns table (term text, tf float8)
language sql immutable parallel safe as $$
  select t.term, count(*)::float8 from (select unnest(sqlir.all_tokens(terms)) as term) t where not sqlir.is_hidden(t.term) group by t.term
$$;

-- `terms` without joined forms, and with an empty term for each stop word.
create or replace function sqlir.blank_hidden(terms text) returns text
language sql immutable parallel safe as $$
  select regexp_replace(terms collate "C", ' J[^ ]*|[A-Z][^ ]*', '', 'g')
$$;

-- A document's words as they were written, each with the term under which it is indexed.
create or replace function sqlir.written_words(words text, terms text) returns table (word text, term text)
language sql immutable parallel safe as $$
  select w.word, w.term
  from (
    select unnest(string_to_array(words collate "C", ' ')) as word, unnest(string_to_array(sqlir.as_indexed(terms), ' ')) as term
  ) w
  where w.word <> '' and w.term > ' '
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
