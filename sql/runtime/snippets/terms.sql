-- Finding terms in a text, with their offsets.
{% set max_sought = 40 %}

-- The words of a text that have one of the `sought` terms, in order; NULL arrays if there are none. With NULL
-- sought, all but the stop words. A place is a word's number among all words, and is right only if it is asked for.
create or replace function sqlir.find_any_terms(
  content text, sought text[], analyzer text, stop_words text[], with_places boolean,
  out starts int[], out ends int[], out terms text[], out places int[]
)
language plpgsql stable parallel safe set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  chunks text[] collate "C";
begin
  -- Chinese and Japanese have no spaces, but their full stops and commas part words as well.
  if analyzer <> 'whitespace' then
    content := replace(replace(replace(content collate "C", E'\u3002', ' '), E'\u3001', ' '), E'\uff0c', ' ');
  end if;
  chunks := string_to_array(replace(content collate "C", E'\n', ' '), ' ');
  -- Each distinct chunk between spaces is analysed once, and ASCII ones apart from the others, which take longer.
  with analysed as materialized (
    select row_number() over () as id, a.chunk, array_remove(string_to_array(a.words collate "C", ' '), '') as words
    from (
      select unnest(g.chunks) as chunk, unnest(sqlir.words_of_each(g.chunks, analyzer)) as words
      from (
        select array_agg(c.chunk) as chunks from (select distinct unnest(chunks) as chunk) c where c.chunk <> '' group by sqlir.is_ascii(c.chunk)
      ) g
    ) a
  ),
  found as (
    select w.id, array_agg(w.number) as numbers, array_agg(w.term) as terms
    from (
      select w.id, w.number, sqlir.term(w.word, analyzer, stemmer, stop_list) collate "C" as term
      from (select a.id, unnest(a.words) as word, generate_series(1, cardinality(a.words)) as number from analysed a) w
      offset 0
    ) w
    where w.term is not null and (sought is null or w.term in (select unnest(sought) collate "C"))
    group by w.id
  ),
  kept as materialized (
    select a.chunk, cardinality(a.words) as size, f.numbers, f.terms, s.starts, s.ends
    from analysed a full join found f on f.id = a.id, sqlir.word_spans(case when f.numbers is not null then a.chunk end, analyzer) s
    where f.numbers is not null or with_places and cardinality(a.words) <> 1
  ),
  placed as (
    select c.chunk, sum(length(c.chunk) + 1) over so_far - length(c.chunk) - 1 as characters_before, count(nullif(c.chunk, '')) over so_far as number
    from (select unnest(chunks) as chunk) c
    window so_far as (rows unbounded preceding)
  )
  select array_agg(w.characters_before + w.start), array_agg(w.characters_before + w.stop), array_agg(w.term), array_agg(w.words_before + w.number)
  into starts, ends, terms, places
  from (
    select p.characters_before::int, (p.number + sum(k.size - 1) over (order by p.number) - k.size)::int as words_before,
      k.starts[unnest(k.numbers)] as start, k.ends[unnest(k.numbers)] as stop, unnest(k.terms) as term, unnest(k.numbers) as number
    from (select * from placed p where (p.chunk in (select k.chunk from kept k)) is true) p
    -- A full join can only hash or merge, whatever the planner guesses about these arrays.
    full join kept k on k.chunk = p.chunk
  ) w;
end
$$;

-- How every ASCII word with this term begins. The English stemmer cuts endings off, and adds only these letters.
create or replace function sqlir.term_beginning(term text) returns text
language sql immutable parallel safe as $$
  select left(term, 1) || rtrim(substr(term, 2), 'eily')
$$;

-- The same, but quick for a few terms in plain letters and digits: one regular expression finds the only words that
-- are worth stemming.
create or replace function sqlir.find_terms(
  content text, sought text[], analyzer text, stop_words text[], with_places boolean,
  out starts int[], out ends int[], out terms text[], out places int[]
)
language plpgsql stable parallel safe as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  is_plain boolean := analyzer in ('english', 'simple') and cardinality(sought) <= {{ max_sought }};
  lowered text collate "C";
  beginnings text[];
  pattern text;
  unusual text collate "C";
  piece text collate "C";
  is_word boolean := false;
  term text collate "C";
  start int := 1;
  place int := 0;
begin
  if sought = '{}' then
    return;
  elsif is_plain then
    foreach term in array sought loop
      beginnings := beginnings || sqlir.term_beginning(term);
      -- A lone letter could be the C of C++.
      is_plain := is_plain and ltrim(term, 'abcdefghijklmnopqrstuvwxyz0123456789') = ''
        and (length(term) > 1 or strpos(lower(content collate "C"), term || '+') + strpos(lower(content collate "C"), term || '#') = 0);
    end loop;
  end if;
  if is_plain then
    pattern := E'\\m(?:' || array_to_string(beginnings, '|') || E')\\w*';
    lowered := replace(lower(case when sqlir.is_ascii(content) then content else sqlir.blank_unicode(content, analyzer) end collate "C"), '_', ' ');
    if not sqlir.is_ascii(lowered) then
      select string_agg(c.chunk, ' ') into unusual from (select unnest(string_to_array(lowered, ' ')) as chunk) c where not sqlir.is_ascii(c.chunk);
      is_plain := unusual !~ pattern and not sqlir.query_terms(unusual, analyzer, stop_words) && sought;
    end if;
  end if;
  if is_plain is not true then
    select * into starts, ends, terms, places from sqlir.find_any_terms(content, sought, analyzer, stop_words, with_places);
    return;
  end if;

  -- No capital is left in the text, so one can set those words apart.
  foreach piece in array string_to_array(regexp_replace(coalesce(lowered, ''), pattern, E'X\\&X', 'g'), 'X') loop
    if with_places then
      place := place + case when is_word then 1 else cardinality(sqlir.word_array(piece, analyzer)) end;
    end if;
    if is_word then
      term := sqlir.term(piece, analyzer, stemmer, stop_list);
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
end
$$;
