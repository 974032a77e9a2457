-- Where the analyzer's words stand in the text that it read. Offsets count characters from 1, and an end is the
-- offset after the last one.
--
-- The analyzer keeps no offsets. But it gives the same words once the separators are blanked out, and the pieces
-- between blanks have known places.

-- A text of the same length, with a space for each separator other than + and #, which can belong to a word.
create or replace function sqlir.blank_unicode(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
begin
  if analyzer = 'whitespace' then
    return regexp_replace(content collate "C", '[' || sqlir.unicode_spaces() || ']', ' ', 'g');
  end if;
  -- Some invisible characters count as separators too, but U+034F does not.
  return regexp_replace(
    regexp_replace(content collate "C", '[' || sqlir.unicode_invisibles() || ']', E'\u034f', 'g'),
    '[' || sqlir.unicode_separators() || ']', ' ', 'g');
end
$$;

create or replace function sqlir.blank_separators(content text, analyzer text) returns text
language sql immutable parallel safe as $$
  select regexp_replace(
    case when sqlir.is_ascii(content) then content else sqlir.blank_unicode(content, analyzer) end collate "C",
    case analyzer when 'whitespace' then '[[:cntrl:]]' else E'[^ #+0-9A-Za-z\u0080-\U0010ffff]' end, ' ', 'g')
$$;

-- The characters of a text's compatibility form, and the offsets that each comes from: ½ gives three, and ｶﾞ one.
create or replace function sqlir.letter_spans(content text, out letters text[], out starts int[], out ends int[])
language plpgsql immutable parallel safe as $$
declare
  typed text collate "C";
  letter text;
  previous text := '';
  grown text;
  start int := 0;
begin
  foreach typed in array string_to_array(content, null) loop
    start := start + 1;
    continue when typed = E'\u034f';
    grown := normalize(previous || typed, nfkc);
    foreach letter in array string_to_array(substr(grown, length(previous) + 1), null) loop
      letters := letters || letter;
      starts := starts || start;
    end loop;
    for i in cardinality(letters) - greatest(length(grown) - length(previous), 1) + 1..cardinality(letters) loop
      ends[i] := start + 1;
    end loop;
    previous := right(grown, 3);
  end loop;
end
$$;

-- The offsets of several words within the one piece that gave them, such as a+b or a run of Chinese. If their
-- lengths do not add up to the piece's, each word gets all of it.
create or replace function sqlir.spans_in_piece(piece text, words text[], out starts int[], out ends int[])
language plpgsql immutable parallel safe as $$
declare
  gaps constant text[] := array[' ', '+', '#'];
  spans record := sqlir.letter_spans(piece);
  letters text[] collate "C" := string_to_array(sqlir.blank_separators(array_to_string(spans.letters, ''), 'simple'), null);
  word text collate "C";
  place int := 1;
  follows_pair boolean := false;
  is_pair boolean;
begin
  foreach word in array words loop
    is_pair := length(word) = 2 and sqlir.has_pairs(word);
    if is_pair and follows_pair and letters[place] <> all (gaps) then
      place := place - 1;
    end if;
    -- No word begins with a mark.
    while letters[place] = any (gaps) or not sqlir.is_ascii(letters[place]) and letters[place] ~ ('[' || sqlir.unicode_marks() || ']') loop
      place := place + 1;
    end loop;
    starts := starts || spans.starts[place];
    place := place + length(word);
    ends := ends || spans.ends[place - 1];
    follows_pair := is_pair;
  end loop;
  if letters[place - 1] is null or not letters[place:] <@ gaps then
    starts := array_fill(1, array[cardinality(words)]);
    ends := array_fill(length(piece) + 1, array[cardinality(words)]);
  end if;
end
$$;

-- A number that these pieces lack. With it between them, one analysis does for all.
create or replace function sqlir.divider(pieces text[]) returns text
language sql immutable parallel safe as $$
  select (hash_array(pieces collate "C") + {{ 2 ** 40 }})::text
$$;

-- sqlir.split_words of each piece.
create or replace function sqlir.words_of_each(pieces text[], analyzer text) returns text[]
language plpgsql immutable parallel safe as $$
declare
  divider constant text := sqlir.divider(pieces);
begin
  -- An empty text would give no element at all.
  return string_to_array(sqlir.split_words(array_to_string(pieces, ' ' || divider || ' '), analyzer) collate "C" || ' ', divider);
end
$$;

-- The offsets of each of sqlir.word_array's words.
create or replace function sqlir.word_spans(content text, analyzer text, out starts int[], out ends int[])
language plpgsql immutable strict parallel safe as $$
declare
  pieces constant text[] collate "C" := string_to_array(sqlir.blank_separators(content, analyzer) collate "C", ' ');
  given constant text[] collate "C" := sqlir.words_of_each(pieces, analyzer);
  piece text collate "C";
  n int := 0;
  start int := 1;
  words text[];
  within record;
  bound int;
begin
  starts := '{}';
  ends := '{}';
  foreach piece in array pieces loop
    n := n + 1;
    words := array_remove(string_to_array(given[n], ' '), '');
    if cardinality(words) = 1
      and (length(words[1]) = length(piece) or piece = btrim(piece, E'+#\u034f') or analyzer = 'whitespace')
    then
      starts := starts || start;
      ends := ends || start + length(piece);
    elsif cardinality(words) > 0 then
      within := sqlir.spans_in_piece(piece, words);
      foreach bound in array within.starts loop
        starts := starts || start + bound - 1;
      end loop;
      foreach bound in array within.ends loop
        ends := ends || start + bound - 1;
      end loop;
    end if;
    start := start + length(piece) + 1;
  end loop;
end
$$;

-- The words of a query as divided by punctuation alone, so that getUser is one, and their offsets.
create or replace function sqlir.typed_words(query text, analyzer text, out words text[], out starts int[], out ends int[])
language plpgsql immutable parallel safe as $$
declare
  compounds constant text collate "C" := sqlir.split_compounds(query collate "C", analyzer);
  spans constant record := sqlir.word_spans(query collate "C", analyzer);
  parts constant text[] := sqlir.words_of(compounds, '', analyzer);
  word text;
  letters int;
  part int := 0;
begin
  words := sqlir.words_of(compounds, sqlir.seam(), analyzer);
  foreach word in array words loop
    starts := starts || spans.starts[part + 1];
    letters := 0;
    while letters < length(word) loop
      part := part + 1;
      letters := letters + length(parts[part]);
    end loop;
    ends := ends || spans.ends[part];
  end loop;
end
$$;
