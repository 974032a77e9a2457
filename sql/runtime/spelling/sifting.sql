{# A pattern grows faster than its word, so it has only this many of the letters. #}
{% set pattern_letters = 8 %}
-- Testing a text of many words with spaces between, which costs far less than testing each.

-- Such a text folded, with a space at each end. sqlir.fold drops joiners by translate(), which is slow on a long text.
create or replace function sqlir.fold_words(words text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := ' ' || words || ' ';
  joiner text collate "C";
begin
  if not sqlir.is_ascii(result) or analyzer in ('german', 'whitespace') then
    return sqlir.fold(result, analyzer);
  end if;
  foreach joiner in array string_to_array(sqlir.joiners(), null) loop
    result := replace(result, joiner, '');
  end loop;
  return lower(result);
end
$$;

-- A regular expression that each text with these letters matches. It has only the first, as very many would not compile.
create or replace function sqlir.holding_pattern(letters text) returns text
language sql immutable parallel safe as $$
  select sqlir.literal_pattern(left(letters, 100))
$$;

-- A regular expression for all that is within `most` edits of some letters, each of which is a sqlir.literal_pattern.
-- Sharing the edits between two halves keeps it short.
create or replace function sqlir.edits_pattern(letters text[], most int) returns text
language plpgsql immutable parallel safe as $$
declare
  half constant int := cardinality(letters) / 2;
  ways text[];
begin
  if most = 0 then
    return array_to_string(letters, '');
  elsif letters = '{}' then
    return repeat('.?', most);
  end if;
  for early in 0..most loop
    if half = 0 then
      ways := ways || (repeat('.?', early) || letters[1] || case when early = most then '?' else repeat('.?', most - early) end);
      continue;
    end if;
    ways := ways || (sqlir.edits_pattern(letters[:half], early) || sqlir.edits_pattern(letters[half + 1:], most - early));
    if early < most then
      ways := ways || (
        sqlir.edits_pattern(letters[:half - 1], early) || letters[half + 1] || letters[half] || sqlir.edits_pattern(letters[half + 2:], most - early - 1));
    end if;
  end loop;
  return '(?:' || array_to_string(ways, '|') || ')';
end
$$;

-- A regular expression whose matches hold all words within `most` edits of `word`, and few others. A match is a run of
-- whole words, since two neighbours share a space.
create or replace function sqlir.near_pattern(word text, most int) returns text
language plpgsql immutable parallel safe as $$
declare
  -- All values begin alike, and no word begins as they do.
  mark constant text := case when starts_with(word, sqlir.value_word('')) then sqlir.value_word('') else '' end;
  letters text[] := '{}';
begin
  for i in length(mark) + 1..least(length(word), {{ pattern_letters }}) loop
    letters := letters || sqlir.literal_pattern(substr(word, i, 1));
  end loop;
  return ' (?:' || mark || sqlir.edits_pattern(letters, most)
    || case when length(word) > {{ pattern_letters }} then '[^ ]*' else '' end || ' )+';
end
$$;

-- The words of a text that a sqlir.near_pattern lets through. It is inlined.
create or replace function sqlir.near_words_in(words text, pattern text) returns table (folded text)
language sql immutable parallel safe as $$
  select string_to_table(substr(m[1], 2, length(m[1]) - 2), ' ') from regexp_matches(' ' || words || ' ' collate "C", pattern, 'g') m
$$;

-- Whether a block of sorted words may have one that begins with `prefix`.
create or replace function sqlir.spans(folded text, last text, prefix text) returns boolean
language sql immutable parallel safe as $$
  select last >= prefix collate "C" and split_part(folded, ' ', 1) < sqlir.past(prefix) collate "C"
$$;

-- What sqlir.may_hold_near looks for. A near word that begins neither with the first letter, nor with the first two swapped,
-- has spent an edit there. One more spoils only one half of the rest, as a letter between the halves is left out.
create or replace function sqlir.marks_of(word text, most int) returns sqlir.near_marks
language plpgsql immutable parallel safe as $$
declare
  middle constant text := case when most = 2 then substr(word, 2, greatest(length(word) - 1, 0) / 2) end;
begin
  -- All values begin alike.
  if starts_with(word, sqlir.value_word('')) then
    return (sqlir.value_word(''), null, null, null)::sqlir.near_marks;
  end if;
  return (left(word, 1), reverse(left(word, 2)), middle, substr(word, coalesce(length(middle) + 3, 2)) || ' ')::sqlir.near_marks;
end
$$;

-- Whether a block of sorted words may have one with any of the marks. It is inlined.
create or replace function sqlir.may_hold_near(folded text, last text, marks sqlir.near_marks) returns boolean
language sql immutable parallel safe as $$
  select strpos(folded || ' ', marks.ending) > 0 or strpos(folded, marks.middle) > 0
    or sqlir.spans(folded, last, marks.initial) or sqlir.spans(folded, last, marks.swapped)
$$;
