-- Reading a document's stored terms: a space before and after each, an empty one for each stop word, a tab between
-- fields and a newline between the values of one field.

-- The terms alone, in order.
create or replace function sqlir.tokens(terms text) returns text[]
language sql immutable parallel safe as $$
  select array_remove(string_to_array(replace(replace(terms, E'\t', ''), E'\n', ''), ' '), '')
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
