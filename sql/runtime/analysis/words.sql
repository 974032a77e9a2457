-- From a text to its words as written: normalised, in lower case, accents kept.
--
-- Nothing here asks the locale. Every text is compared under "C", where lower() knows only ASCII, and the rest of
-- Unicode comes from unicode_tables.sql. PL/pgSQL plans a statement when it first runs, so ASCII text never loads
-- those tables. Backslashes stand in E'' strings, which read the same under any standard_conforming_strings.

create or replace function sqlir.is_ascii(content text) returns boolean
language sql immutable parallel safe as $$
  select octet_length(content) = length(content)
$$;

-- Whether a term is a pair (or lone character) cut from a run of Chinese, Japanese or Korean.
create or replace function sqlir.is_cjk(term text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.is_ascii(term) and term collate "C" ~ ('^[' || sqlir.unicode_cjk() || ']{1,2}$')
$$;

-- Unicode normalisation and lower case of a text that is not all ASCII.
create or replace function sqlir.normalize_unicode(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := content;
  capitals text collate "C";
  capital text collate "C";
begin
  if analyzer <> 'whitespace' then
    -- Separators go first. They include all that Unicode 14 left unassigned, and the normal form of the rest
    -- never changes, so every server gives the same result.
    result := regexp_replace(result, '[' || sqlir.unicode_invisibles() || ']+', '', 'g');
    result := regexp_replace(result, '[' || sqlir.unicode_separators() || ']+', ' ', 'g');
    if sqlir.is_ascii(result) and analyzer <> 'turkish' then
      return lower(result);
    end if;
  end if;

  -- normalize() takes quadratic time on a pile of marks. No language piles up more than 30 (UAX 15).
  result := regexp_replace(
    result, '([' || sqlir.unicode_reordered() || ']{30})[' || sqlir.unicode_reordered() || ']+', E'\\1', 'g');
  if analyzer = 'whitespace' then
    result := regexp_replace(normalize(result, nfc), '[' || sqlir.unicode_spaces() || ']+', ' ', 'g');
  elsif result is not nfkc normalized then
    -- A compatibility form can hold separators of its own: ½ is 1⁄2.
    result := regexp_replace(normalize(result, nfkc), '[' || sqlir.unicode_separators() || ']+', ' ', 'g');
  end if;

  if analyzer = 'turkish' then
    result := replace(result, 'I', E'\u0131');
  end if;
  result := lower(result);
  -- One replace() for each distinct capital: translate() would search the whole map for every character.
  capitals := regexp_replace(result, '[^' || sqlir.unicode_capitals() || ']+', '', 'g');
  while capitals <> '' loop
    capital := left(capitals, 1);
    result := replace(result, capital, sqlir.unicode_lower_case() ->> capital);
    capitals := replace(capitals, capital, '');
  end loop;
  -- Other programs lower İ to i and a second dot.
  result := replace(result, E'i\u0307', 'i');
  -- Σ lowers to ς at the end of a word.
  if strpos(result, E'\u03c3') > 0 then
    result := regexp_replace(result, E'(?<=[\u0390-\u03ce\u1f00-\u1fff])\u03c3(?![\u0300-\u03ce\u1f00-\u1fff])',
                             E'\u03c2', 'g');
  end if;
  -- Some letters compose with their mark only in lower case (ǰ).
  return case when result is nfc normalized then result else normalize(result, nfc) end;
end
$$;

create or replace function sqlir.normalize_text(content text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case
    when sqlir.is_ascii(content) and analyzer <> 'turkish' then lower(content collate "C")
    else sqlir.normalize_unicode(content, analyzer)
  end
$$;

-- The words of a text, with one or more spaces between them.
create or replace function sqlir.split_words(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := sqlir.normalize_text(content, analyzer);
  has_signs boolean := strpos(result, '#') > 0 or strpos(result, '++') > 0;
begin
  if analyzer = 'whitespace' then
    return regexp_replace(result, '[[:cntrl:]]+', ' ', 'g');
  end if;

  if not sqlir.is_ascii(result) then
    if result ~ ('[' || sqlir.unicode_cjk() || ']') then
      -- Set each run apart, then double its inner characters: ABCD gives AB BC CD.
      result := regexp_replace(result, '[' || sqlir.unicode_cjk() || ']+', E' \\& ', 'g');
      result := regexp_replace(result, '(?<=[^ ])[' || sqlir.unicode_cjk() || '](?=[^ ])', E'\\& \\&', 'g');
    end if;
    -- A mark with no letter before it belongs to no word.
    result := regexp_replace(' ' || result, '[ [:cntrl:][:punct:]][' || sqlir.unicode_marks() || ']+', ' ', 'g');
  end if;

  -- A lone letter keeps ++ or #. No capital is left in the text, so two stand in for the signs meanwhile.
  if has_signs then
    result := regexp_replace(' ' || result, '(?<=[ [:cntrl:][:punct:]])([a-z])[+][+]', E'\\1P ', 'g');
    result := regexp_replace(result, '(?<=[ [:cntrl:][:punct:]])([a-z])#(?![a-z])', E'\\1S ', 'g');
  end if;
  result := regexp_replace(result, '[[:cntrl:][:punct:]][ [:cntrl:][:punct:]]*', ' ', 'g');
  return case when has_signs then replace(replace(result, 'P', '++'), 'S', '#') else result end;
end
$$;

-- The same as an array; empty for NULL.
create or replace function sqlir.word_array(content text, analyzer text) returns text[]
language sql immutable parallel safe as $$
  select array_remove(string_to_array(coalesce(sqlir.split_words(content, analyzer), '') collate "C", ' '), '')
$$;
