-- Finding terms in a text, with their offsets.
{% set max_sought = 40 %}

-- The words of a text that have one of the `sought` terms, in order; NULL arrays if there are none. With NULL
-- sought, all but the stop words. A place is a word's number among all words.
create or replace function sqlir.find_any_terms(
  content text, sought text[], analyzer text, stop_words text[],
  out starts int[], out ends int[], out terms text[], out places int[]
)
language plpgsql stable parallel safe set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  spans record;
begin
  select array_agg(t.term), array_agg(t.place) into terms, places
  from sqlir.analyze(array[content], analyzer, stop_words) a,
    unnest(string_to_array(a.terms collate "C", ' ')) with ordinality t (term, place)
  where t.term <> '' and (sought is null or t.term in (select unnest(sought) collate "C"));
  if places is not null then
    spans := sqlir.word_spans(content, analyzer);
    for i in 1..cardinality(places) loop
      starts[i] := spans.starts[places[i]];
      ends[i] := spans.ends[places[i]];
    end loop;
  end if;
end
$$;

-- How every ASCII word with this term begins. The English stemmer cuts endings off, and adds only these letters.
create or replace function sqlir.term_beginning(term text) returns text
language sql immutable parallel safe as $$
  select left(term, 1) || rtrim(substr(term, 2), 'eily')
$$;

-- The same, but quick for a few terms in plain letters and digits: one regular expression finds the only words that
-- are worth stemming. `places` is right only if it is asked for.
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
    select * into starts, ends, terms, places from sqlir.find_any_terms(content, sought, analyzer, stop_words);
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
