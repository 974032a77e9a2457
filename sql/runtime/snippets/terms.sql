-- Finding terms in a text, with their offsets.
{% set max_sought = 40 %}

-- The tokens of each piece, with spaces between them.
create or replace function sqlir.tokens_of_each(pieces text[], analyzer text, stemmer regdictionary, stop_list text[])
returns text[]
language plpgsql stable parallel safe as $$
declare
  divider constant text := sqlir.divider(pieces);
begin
  -- An empty text would give no element at all.
  return (
    select string_to_array(a.terms collate "C" || ' ', divider)
    from sqlir.encode_words(array_to_string(pieces, ' ' || divider || ' '), analyzer, stemmer, stop_list) a);
end
$$;

-- Where the tokens of a text stand in it.
create or replace function sqlir.place_tokens(content text, tokens text, analyzer text) returns sqlir.found_terms
language plpgsql immutable strict parallel safe as $$
declare
  spans constant record := sqlir.word_spans(content, analyzer);
  word_starts constant int[] := spans.starts;
  word_ends constant int[] := spans.ends;
  token text collate "C";
  low int;
  high int := 0;
  starts int[];
  ends int[];
  terms text[];
  firsts bigint[];
  lasts bigint[];
begin
  foreach token in array sqlir.unspaced(tokens) loop
    high := high + (sqlir.words_joined(token) = 0)::int;
    low := high - greatest(sqlir.words_joined(token) - 1, 0);
    starts := starts || word_starts[low];
    ends := ends || word_ends[high];
    terms := terms || sqlir.as_indexed(token);
    firsts := firsts || low::bigint;
    lasts := lasts || high::bigint;
  end loop;
  return (starts, ends, terms, firsts, lasts)::sqlir.found_terms;
end
$$;

-- The tokens of a text that have one of the `sought` terms, or all of them if that is NULL; NULL arrays if there are
-- none. The numbers of their words are right only `with_places`.
create or replace function sqlir.find_any_terms(content text, sought text[], analyzer text, stop_words text[], with_places boolean)
returns sqlir.found_terms
language plpgsql stable parallel safe set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  is_sought constant jsonb := jsonb_object(sought, sought);
  chunks text[] collate "C";
  hits sqlir.found_terms;
begin
  -- Chinese and Japanese have no spaces, but their full stops and commas part words as well.
  if analyzer <> 'whitespace' then
    content := replace(replace(replace(content collate "C", E'\u3002', ' '), E'\u3001', ' '), E'\uff0c', ' ');
  end if;
  chunks := string_to_array(replace(content collate "C", E'\n', ' '), ' ');
  -- Each distinct chunk between spaces is analysed once, and ASCII ones apart from the others, which take longer.
  with analysed as materialized (
    select a.chunk, a.tokens, case when with_places then sqlir.count_words(a.tokens) else 1 end as size,
      sought is null or is_sought ?| sqlir.unspaced(sqlir.as_indexed(a.tokens)) as is_found
    from (
      select unnest(g.chunks) as chunk, unnest(sqlir.tokens_of_each(g.chunks, analyzer, stemmer, stop_list)) as tokens
      from (
        select array_agg(c.chunk) as chunks from (select distinct unnest(chunks) as chunk) c where c.chunk <> '' group by sqlir.is_ascii(c.chunk)
      ) g
    ) a
  ),
  kept as materialized (
    select a.chunk, a.size, t.*
    from analysed a, sqlir.place_tokens(case when a.is_found then a.chunk end, a.tokens, analyzer) t
    where a.is_found or a.size <> 1
  ),
  placed as (
    select c.chunk, sum(length(c.chunk) + 1) over so_far - length(c.chunk) - 1 as characters_before, count(nullif(c.chunk, '')) over so_far as number
    from (select unnest(chunks) as chunk) c
    window so_far as (rows unbounded preceding)
  )
  select array_agg(w.start), array_agg(w.stop), array_agg(w.term), array_agg(w.first), array_agg(w.last) into hits
  from (
    select w.*
    from (
      select c.characters_before + unnest(c.starts) as start, c.characters_before + unnest(c.ends) as stop, unnest(c.terms) as term,
        c.words_before + unnest(c.firsts) as first, c.words_before + unnest(c.lasts) as last
      from (
        select p.characters_before::int, p.number + sum(k.size - 1) over (order by p.number) - k.size as words_before, k.*
        from (select * from placed p where (p.chunk in (select k.chunk from kept k)) is true) p
        -- A full join can only hash or merge, whatever the planner guesses about these arrays.
        full join kept k on k.chunk = p.chunk
      ) c
    ) w
    where sought is null or is_sought ? w.term
    order by w.start, w.first, w.last
  ) w;
  return hits;
end
$$;

-- How every ASCII word with this term begins. The English stemmer cuts endings off, and adds only these letters.
create or replace function sqlir.term_beginning(term text) returns text
language sql immutable parallel safe as $$
  select left(term, 1) || rtrim(substr(term, 2), 'eily')
$$;

-- The same, but quick for a few terms in plain letters and digits: one regular expression finds the only words that
-- are worth stemming. That will not do where a term may stand in a compound or among other characters.
create or replace function sqlir.find_terms(content text, sought text[], analyzer text, stop_words text[], with_places boolean)
returns sqlir.found_terms
language plpgsql stable parallel safe as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  is_plain boolean := analyzer in ('english', 'simple') and cardinality(sought) <= {{ max_sought }};
  blanked text collate "C";
  beginnings text collate "C";
  unusual text collate "C";
  piece text collate "C";
  is_word boolean := false;
  term text collate "C";
  start int := 1;
  place bigint := 0;
  starts int[];
  ends int[];
  terms text[];
  places bigint[];
begin
  if sought = '{}' then
    return null;
  elsif is_plain then
    foreach term in array sought loop
      term := sqlir.shown(term);
      beginnings := concat_ws('|', beginnings, sqlir.term_beginning(term));
      -- A lone letter could be the C of C++.
      is_plain := is_plain and ltrim(term, 'abcdefghijklmnopqrstuvwxyz0123456789') = ''
        and (length(term) > 1 or strpos(lower(content collate "C"), term || '+') + strpos(lower(content collate "C"), term || '#') = 0);
    end loop;
  end if;
{% set is_unusual = "[^\\\\s -~]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-zA-Z][0-9]|[0-9][a-zA-Z]|[a-zA-Z0-9][[:punct:]]+[a-zA-Z0-9]" %}
  if is_plain and content collate "C" ~ E'{{ is_unusual }}' then
    select string_agg(c.chunk, ' ') into unusual
    from (select unnest(string_to_array(content collate "C", ' ')) as chunk) c
    where c.chunk ~ E'{{ is_unusual }}';
    is_plain := regexp_replace(lower(unusual), '[^a-z0-9 ]+', '', 'g') !~ beginnings
      and (sqlir.is_ascii(unusual) or sqlir.fold(unusual, analyzer) !~ beginnings);
  end if;
  if is_plain is not true then
    return sqlir.find_any_terms(content, sought, analyzer, stop_words, with_places);
  end if;

  -- With underscores blanked, as they are letters to \m and \w, one can set those words apart.
  blanked := replace(coalesce(content, '') collate "C", '_', ' ');
  foreach piece in array string_to_array(regexp_replace(blanked, E'\\m(?:' || beginnings || E')\\w*', E'_\\&_', 'gi'), '_') loop
    if with_places then
      place := place + case when is_word then 1 else cardinality(sqlir.word_array(piece, analyzer)) end;
    end if;
    if is_word then
      term := sqlir.term(lower(piece), analyzer, stemmer, stop_list);
      if term = any (sought) then
        starts := starts || start;
        ends := ends || start + length(piece);
        terms := terms || term;
        places := places || place;
      end if;
    end if;
    start := start + length(piece);
    is_word := not is_word;
  end loop;
  return (starts, ends, terms, places, places)::sqlir.found_terms;
end
$$;
