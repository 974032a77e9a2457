{# A larger regular expression takes longer to compile and to run than it saves. #}
{% set most_outlined_terms, most_outlined_slop, most_outlined_endings = 6, 12, 32 %}
-- Finding a phrase among a document's tokens.

-- Such a character is stored as part of a pair, unless it stood alone.
create or replace function sqlir.is_lone_character(term text) returns boolean
language sql immutable parallel safe as $$
  select octet_length(term) > 1 and length(term) = 1 and sqlir.has_pairs(term)
$$;

-- A regular expression for exactly this text.
create or replace function sqlir.literal_pattern(letters text) returns text
language sql immutable parallel safe as $$
  select regexp_replace(letters collate "C", '[[:punct:]]', E'\\\\\\&', 'g')
$$;

-- A regular expression that every document with the phrase matches, and few others. It allows the whole slop between any
-- two terms. Of `endings` it knows only how they begin.
create or replace function sqlir.phrase_outline(terms text[], slop int, endings text[] default null) returns text
language plpgsql immutable parallel safe as $$
declare
  joined constant text := '(?:' || sqlir.joined_token('[^ ]* ', 1) || ')*';
  word constant text := '(?:[^ ' || sqlir.joined_token('][^ ]* ', 1) || joined || ')';
  -- A term that is a joined form comes after the words for which it stands: up to three, or any text if it has four Js.
  gap constant text := case
    when slop > {{ most_outlined_slop }} then '.*'
    else format('%s%s{0,%s}(?:%2$s{1,3}%4$s|.*%5$s)?', joined, word, slop, sqlir.joined_token('+', 1), sqlir.joined_token('', 4))
  end;
  outline text := case when sqlir.is_lone_character(terms[1]) then '' else '[ ' || sqlir.joined_token(']', 1) end;
begin
  for i in 1..least(cardinality(terms), {{ most_outlined_terms }}) loop
    outline := outline || case when i > 1 then gap else '' end || sqlir.literal_pattern(terms[i])
      || case when i = cardinality(terms) and endings is null and sqlir.is_lone_character(terms[i]) then '' else ' ' end;
  end loop;
  if endings <> '{}' and cardinality(terms) between 1 and {{ most_outlined_terms }} then
    return outline || gap || (
      select '(?:' || string_agg(sqlir.literal_pattern(b.beginning), '|') || ')'
      from (select distinct letters, left(unnest(endings), letters) as beginning from generate_series(1, 5) letters) b
      group by b.letters
      having count(*) <= {{ most_outlined_endings }} or b.letters = 1
      order by b.letters desc
      limit 1);
  end if;
  return outline;
end
$$;

-- `terms` may go on with an empty one, and then with the terms of which one must come last.
create or replace function sqlir.prepare_phrase(terms text[], slop int) returns sqlir.phrase
language plpgsql stable parallel safe as $$
declare
  size constant int := coalesce(array_position(terms, '') - 1, cardinality(terms));
  phrase sqlir.phrase;
  pair text;
begin
  phrase.terms := terms[:size];
  phrase.slop := slop;
  if size < cardinality(terms) then
    phrase.endings := coalesce(jsonb_object(terms[size + 2:], terms[size + 2:]), '{}');
  end if;
  -- A lone character at either end may be half of a pair in the document.
  phrase.written_out := case when sqlir.is_lone_character(terms[1]) then '' else ' ' end
    || array_to_string(phrase.terms, ' ')
    || case when sqlir.is_lone_character(terms[size]) and phrase.endings is null then '' else ' ' end;
  if slop > 0 or phrase.endings is not null then
    phrase.outline := sqlir.phrase_outline(phrase.terms, slop, nullif(terms[size + 2:], '{}'));
    return phrase;
  end if;
  -- The two longest neighbours are likely the rarest.
  for i in 2..size loop
    pair := '%' || terms[i - 1] || ' ' || terms[i] || case when sqlir.is_lone_character(terms[i]) then '%' else ' %' end;
    continue when octet_length(pair) < octet_length(phrase.neighbours[1]);
    phrase.neighbours := array[pair, '%' || terms[i - 1] || ' ' || sqlir.joined_token('%', 1), '%' || sqlir.joined_token(terms[i], 1) || ' %'];
  end loop;
  return phrase;
end
$$;

-- Whether a term can be the phrase's word number `i`.
create or replace function sqlir.fits_phrase(term text, phrase sqlir.phrase, i int) returns boolean
language sql immutable parallel safe as $$
  select case
    when i > cardinality(phrase.terms) then phrase.endings ? term
    when sqlir.is_lone_character(phrase.terms[i]) then phrase.terms[i] = case
      when i = 1 then right(term, 1)
      when i = cardinality(phrase.terms) and phrase.endings is null then left(term, 1)
      else term
    end
    else phrase.terms[i] = term
  end
$$;

-- The matches of a phrase, each as the numbers of its tokens; only the first, unless `wants_all`. A token stands for
-- the words from one of `firsts` to one of `lasts`. Tokens come in the order of `lasts`, and those that fit no word of
-- the phrase may be left out.
--
-- A partial match ends in a node. For each word of the phrase, a stack holds the nodes that no earlier one beats:
-- the later a match begins, the fewer words it has passed over.
create or replace function sqlir.phrase_matches(
  phrase sqlir.phrase, terms text[], firsts bigint[], lasts bigint[], wants_all boolean
) returns setof int[]
language plpgsql immutable parallel safe as $$
declare
  size constant int := cardinality(phrase.terms) + (phrase.endings is not null)::int;
  tops int[];
  nodes int := 0;
  node_tokens int[];
  node_parents int[];  -- the node of the word before
  nodes_below int[];
  node_origins bigint[];  -- the place that the next word would have if no word had been passed over
  depth int := 0;  -- the words that have a node
  parent int;
  origin bigint;
  chain int[];
begin
  for token in 1..coalesce(cardinality(terms), 0) loop
    for i in reverse least(depth + 1, size)..1 loop
      continue when not sqlir.fits_phrase(terms[token], phrase, i);
      parent := tops[i - 1];
      while lasts[node_tokens[parent]] >= firsts[token] loop
        parent := nodes_below[parent];
      end loop;
      origin := case when i = 1 then firsts[token] else node_origins[parent] end;
      continue when (firsts[token] - origin <= phrase.slop) is not true;

      origin := origin + lasts[token] - firsts[token] + 1;
      if i = size then
        chain := array[token];
        while parent is not null loop
          chain := node_tokens[parent] || chain;
          parent := node_parents[parent];
        end loop;
        return next chain;
        if not wants_all then
          return;
        end if;
      elsif (origin < node_origins[tops[i]]) is not true then
        nodes := nodes + 1;
        node_tokens[nodes] := token;
        node_parents[nodes] := parent;
        nodes_below[nodes] := tops[i];
        node_origins[nodes] := origin;
        tops[i] := nodes;
        depth := greatest(depth, i);
      end if;
    end loop;
  end loop;
end
$$;

-- What is added to the places of all words after a field or a value ends. No slop is as large.
create or replace function sqlir.value_gap() returns bigint
language sql immutable parallel safe as $$
  select 2000000000::bigint
$$;

-- The general way of sqlir.has_phrase, in time linear in the document.
create or replace function sqlir.walk_for_phrase(stored text, phrase sqlir.phrase) returns boolean
language plpgsql immutable strict parallel safe as $$
declare
  sought constant text[] collate "C" := phrase.terms;
  endings constant jsonb := coalesce(phrase.endings, '{}');
  -- Pairs are rare enough in such phrases to keep all words for them.
  keeps_all constant boolean := sqlir.is_lone_character(sought[1]) or sqlir.is_lone_character(sought[cardinality(sought)]);
  token text collate "C";
  term text collate "C";
  place bigint := 0;
  terms text[];
  firsts bigint[];
  lasts bigint[];
begin
  foreach token in array string_to_array(stored, ' ') loop
    term := sqlir.as_indexed(token);
    place := place + case when term <> token then 0 when token > ' ' then 1 else sqlir.value_gap() end;
    continue when not (term = any (sought) or endings ? term or keeps_all);
    terms := terms || term;
    firsts := firsts || place - greatest(sqlir.words_joined(token) - 1, 0);
    lasts := lasts || place;
  end loop;
  return exists (select from sqlir.phrase_matches(phrase, terms, firsts, lasts, false));
end
$$;

-- Whether a document has the phrase's terms in order, with at most its slop of further words between them. It is
-- inlined, and mostly a search for a substring.
create or replace function sqlir.has_phrase(stored text, phrase sqlir.phrase) returns boolean
language sql immutable parallel safe as $$
  select case
    when strpos(stored, phrase.written_out) > 0
      and (phrase.endings is null or phrase.endings ? split_part(split_part(stored, phrase.written_out, 2) || phrase.written_out, ' ', 1)) then true
    when phrase.outline is null and not (strpos(stored, sqlir.joined_token('', 1)) > 0 and stored like any (phrase.neighbours)) then false
    else stored ~ coalesce(phrase.outline, sqlir.phrase_outline(phrase.terms, 0)) and sqlir.walk_for_phrase(stored, phrase)
  end
$$;

-- The terms that the postings must hold for a document to have the phrase.
create or replace function sqlir.whole_terms(phrase sqlir.phrase) returns text[]
language plpgsql immutable parallel safe as $$
declare
  terms text[] := phrase.terms;
  term text;
begin
  if not sqlir.is_ascii(phrase.written_out) then
    foreach term in array phrase.terms loop
      continue when not sqlir.is_lone_character(term);
      terms := array_remove(terms, term);
    end loop;
  end if;
  return terms;
end
$$;
