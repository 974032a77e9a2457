-- Normalising and lowering text that is not all ASCII.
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

-- The characters of all scripts that are cut into pairs, as the inside of a regular expression's brackets.
create or replace function sqlir.paired_characters() returns text
language sql immutable parallel safe as $$
  select sqlir.unicode_cjk() || sqlir.unicode_spaceless()
$$;

-- Whether a text has any of them.
create or replace function sqlir.has_pairs(content text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.is_ascii(content) and content collate "C" ~ ('[' || sqlir.paired_characters() || ']')
$$;

-- The normal form of a text, in which only ASCII characters stand between words. Case is kept.
create or replace function sqlir.clean_unicode(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := content;
begin
  if analyzer <> 'whitespace' then
    result := regexp_replace(result, '[' || sqlir.unicode_invisibles() || ']+', '', 'g');
    -- Hyphens and apostrophes hold a compound together, as a space that does not break holds a number's thousands.
    result := regexp_replace(result, E'[\u00b7\u05be\u2010\u2011\u2013]', '-', 'g');
    result := regexp_replace(
      result, E'[\u00b4\u02b9\u02bb\u02bc\u05f3\u05f4\u2018\u2019]|[\u00a0\u2009\u202f](?<=[0-9].)(?=[0-9])', '''', 'g');
    -- Separators go before normalising. They include all that Unicode 14 left unassigned, and the normal form of the
    -- rest never changes, so every server gives the same result.
    result := regexp_replace(result, '[' || sqlir.unicode_separators() || ']+', ' ', 'g');
    if sqlir.is_ascii(result) then
      return result;
    end if;
  end if;

  -- normalize() takes quadratic time on a pile of marks. No language piles up more than 30 (UAX 15).
  result := regexp_replace(
    result, '([' || sqlir.unicode_reordered() || ']{30})[' || sqlir.unicode_reordered() || ']+', E'\\1', 'g');
  if analyzer = 'whitespace' then
    return regexp_replace(normalize(result, nfc), '[' || sqlir.unicode_spaces() || ']+', ' ', 'g');
  elsif result is nfkc normalized then
    return result;
  end if;
  -- A compatibility form can hold separators of its own: ½ is 1⁄2.
  return regexp_replace(normalize(result, nfkc), '[' || sqlir.unicode_separators() || ']+', ' ', 'g');
end
$$;

create or replace function sqlir.lower_unicode(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := lower(case analyzer when 'turkish' then replace(content collate "C", 'I', E'\u0131') else content end);
  capitals text collate "C";
  capital text collate "C";
begin
  if sqlir.is_ascii(result) then
    return result;
  end if;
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

-- The normal form of any text, in lower case.
create or replace function sqlir.normalize_text(content text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case
    when sqlir.is_ascii(content) and analyzer <> 'turkish' then lower(content collate "C")
    else sqlir.lower_unicode(sqlir.clean_unicode(content collate "C", analyzer), analyzer)
  end
$$;
