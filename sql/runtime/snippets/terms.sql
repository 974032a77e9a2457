-- Finding terms in a text, with their offsets.
{% from "runtime/analysis/words.sql" import seam, punctuation as joiners %}
{# Beyond these, analysing each distinct chunk once is quicker than looking for likely ones. #}
{% set max_sought = 40 %}
{% set max_likely = 300 %}
{% set flag = "E'\\x01'" %}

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

-- How every ASCII word with this term begins. The English stemmer cuts endings off, and adds only the last letters of
-- hope, happi, sky, sensibl and die.
create or replace function sqlir.term_beginning(term text) returns text
language sql immutable parallel safe as $$
  select left(term, greatest(1, length(term) - case
    when term like '%ble' or term like '_ie' then 2 when term like '%bl' or right(term, 1) in ('e', 'i', 'y') then 1 else 0 end))
$$;

-- A text without all that can stand inside a joined form. translate() would take six times as long.
create or replace function sqlir.squeezed(content text) returns text
language sql immutable parallel safe as $$
{% set marks = [seam, ","] + joiners.replace("''", "'") | list %}
  select {{ "replace(" * marks | length }}content{% for mark in marks %}, E'{{ mark.replace("'", "''") }}', ''){% endfor %}

$$;

-- sqlir.find_any_terms for one chunk. Mostly that has no match, or only words that stand in it as they were written.
create or replace function sqlir.find_in_chunk(chunk text, sought text[], analyzer text, stop_words text[], stemmer regdictionary, stop_list text[])
returns sqlir.found_terms
language plpgsql stable parallel safe as $$
declare
  compound text;
  encoded sqlir.encoded;
  token text collate "C";
  words text[];
  n int;
  start int;
  stop int := 1;
  place bigint := 0;
  hits sqlir.found_terms;
begin
  if sqlir.is_overlong(chunk) then
    return sqlir.find_any_terms(chunk, sought, analyzer, stop_words, true);
  end if;
  foreach compound in array sqlir.unspaced(sqlir.split_compounds(chunk, analyzer)) loop
    encoded := sqlir.encode_compound(compound, analyzer, stemmer, stop_list);
    words := string_to_array(encoded.words, ' ');
    n := 0;
    foreach token in array string_to_array(encoded.terms, ' ') loop
      n := n + 1;
      if sqlir.is_ascii(chunk) and not sqlir.is_joined(token) then
        start := stop + strpos(lower(substr(chunk, stop)), words[n]) - 1;
        stop := start + length(words[n]);
        place := place + 1;
        continue when token <> all (sought);
        hits := (hits.starts || start, hits.ends || stop, hits.terms || token, hits.firsts || place, hits.lasts || place)::sqlir.found_terms;
      elsif sqlir.as_indexed(token) = any (sought) then
        return sqlir.find_any_terms(chunk, sought, analyzer, stop_words, true);
      end if;
    end loop;
  end loop;
  return hits;
end
$$;

-- What sqlir.find_any_terms gives, but quick for a few terms in plain letters and digits. Only the chunks between spaces
-- that hold a term's beginning are analysed.
create or replace function sqlir.find_terms(content text, sought text[], analyzer text, stop_words text[], with_places boolean)
returns sqlir.found_terms
language plpgsql stable parallel safe as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  chunks text[] collate "C";
  flagged text collate "C";  -- has as many spaces as the text, and a flag in each likely chunk
  folded text collate "C";  -- the chunks that are not ASCII, as the analyzer spells them
  gaps text[];  -- what stands between the flags
  gap text collate "C";
  term text collate "C";
  word text collate "C";
  n int := 0;  -- the chunk at hand
  passed int := 1;  -- the first chunk that `start` and `place` do not count
  start int := 1;
  place bigint := 0;
  within sqlir.found_terms;
  starts int[];
  ends int[];
  terms text[];
  firsts bigint[];
  lasts bigint[];
begin
  if (analyzer in ('english', 'simple') and cardinality(sought) <= {{ max_sought }} and array_to_string(sought, '') collate "C" ~ '^[[:alnum:]]*$') is not true then
    return sqlir.find_any_terms(content, sought, analyzer, stop_words, with_places);
  end if;
  flagged := replace(replace(coalesce(content, '') collate "C", E'\n', ' '), sqlir.value_separator(), ' ');
  chunks := string_to_array(flagged, ' ');
  flagged := sqlir.squeezed(lower(flagged));
  if not sqlir.is_ascii(flagged) then
    folded := array_to_string(array(select chunk from unnest(chunks) chunk where not sqlir.is_ascii(chunk)), ' ');
    folded := sqlir.squeezed(sqlir.fold(folded, analyzer));
  end if;
  foreach term in array sought loop
    term := sqlir.shown(term);
    term := sqlir.term_beginning(term);
    flagged := replace(flagged, term, {{ flag }});
    if strpos(folded, term) > 0 then
      flagged := regexp_replace(flagged, E'[^\x01-\x7f]+', {{ flag }}, 'g');
    end if;
  end loop;
  gaps := string_to_array(flagged, {{ flag }});
  if cardinality(gaps) > {{ max_likely }} then
    return sqlir.find_any_terms(content, sought, analyzer, stop_words, with_places);
  end if;

  foreach gap in array trim_array(gaps, least(cardinality(gaps), 1)) loop
    continue when n > 0 and strpos(gap, ' ') = 0;
    n := greatest(n, 1) + octet_length(gap) - octet_length(replace(gap, ' ', ''));
    word := btrim(chunks[n], E'.,;:!?()[]{}"\\\r\t');
    term := case when word ~ '^(?:[A-Z]?[a-z]+|[A-Z]+|[0-9]+)$' then sqlir.term(lower(word), analyzer, stemmer, stop_list) end;
    if term is null then
      within := sqlir.find_in_chunk(chunks[n], sought, analyzer, stop_words, stemmer, stop_list);
      continue when within.terms is null;
    elsif term <> all (sought) then
      continue;
    end if;

    start := start + length(array_to_string(chunks[passed:n - 1], '')) + n - passed;
    if with_places then
      place := place + cardinality(sqlir.word_array(array_to_string(chunks[passed:n - 1], ' '), analyzer));
    end if;
    passed := n;
    if term is null then
      for i in 1..cardinality(within.terms) loop
        starts := starts || start + within.starts[i] - 1;
        ends := ends || start + within.ends[i] - 1;
        firsts := firsts || place + within.firsts[i];
        lasts := lasts || place + within.lasts[i];
      end loop;
      terms := terms || within.terms;
    else
      starts := starts || start + strpos(chunks[n], word) - 1;
      ends := ends || starts[cardinality(starts)] + length(word);
      terms := terms || term;
      continue when not with_places;
      firsts := firsts || place + 1;
      lasts := lasts || place + 1;
    end if;
  end loop;
  return (starts, ends, terms, firsts, lasts)::sqlir.found_terms;
end
$$;
