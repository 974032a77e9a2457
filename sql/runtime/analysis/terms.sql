-- From a word as written to its term: accents, stop words and stems.

-- The Snowball dictionary of an analyzer, or NULL if it stems nothing. Refuses an unknown analyzer.
create or replace function sqlir.find_stemmer(analyzer text) returns regdictionary
language plpgsql stable parallel safe as $$
declare
  stemmer regdictionary;
begin
  select oid into stemmer from pg_catalog.pg_ts_dict
  where dictname = (analyzer || '_stem')::name collate "C" and dictnamespace = 'pg_catalog'::regnamespace;
  if found then
    return stemmer;
  end if;
  raise exception 'unknown analyzer %: use one of simple, whitespace, %', quote_nullable(analyzer), (
    select string_agg(left(dictname, -length('_stem')), ', ' order by dictname) from pg_catalog.pg_ts_dict
    where dictname ~ '_stem$' and dictnamespace = 'pg_catalog'::regnamespace
  ) using errcode = '22023';
end
$$;

create or replace function sqlir.stemmer(analyzer text) returns regdictionary
language sql stable parallel safe as $$
  select case
    when analyzer collate "C" = 'english' then 'pg_catalog.english_stem'::regdictionary
    when analyzer collate "C" in ('simple', 'whitespace') then null
    else sqlir.find_stemmer(analyzer)
  end
$$;

-- Takes the marks off Latin and Greek letters only: elsewhere a mark makes another letter (й is not и).
create or replace function sqlir.strip_accents(word text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := word;
begin
  if result !~ ('[' || sqlir.unicode_latin_greek() || E'\u0300-\u036f]') then
    return result;
  end if;
  result := regexp_replace(
    normalize(result, nfd), '(?<=[a-z' || sqlir.unicode_latin_greek() || E'])[\u0300-\u036f]+', '', 'g');
  if sqlir.is_ascii(result) then
    return result;
  end if;
  -- Letters that Unicode does not decompose: ø đ ð ħ ı ł ŧ ς, then ß æ œ þ.
  result := translate(result, E'\u00f8\u0111\u00f0\u0127\u0131\u0142\u0167\u03c2', E'oddhilt\u03c3');
  result := replace(replace(result, E'\u00df', 'ss'), E'\u00e6', 'ae');
  result := replace(replace(result, E'\u0153', 'oe'), E'\u00fe', 'th');
  return normalize(result, nfc);
end
$$;

-- The form under which prefixes and typos are compared. A prefix may end in a σ that lower case made final.
create or replace function sqlir.fold(word text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case
    when sqlir.is_ascii(word) then lower(word collate "C")
    when analyzer in ('simple', 'whitespace')
      then replace(sqlir.normalize_unicode(word, analyzer) collate "C", E'\u03c2', E'\u03c3')
    else sqlir.strip_accents(sqlir.normalize_unicode(word, analyzer))
  end
$$;

create or replace function sqlir.is_overlong(word text) returns boolean
language sql immutable parallel safe as $$
  select octet_length(word) > 100
$$;

-- A word or term short enough for any B-tree. No word of a language begins with #.
create or replace function sqlir.shorten(word text) returns text
language sql stable parallel safe as $$
  select case
    when sqlir.is_overlong(word) then '#' || left(encode(sha256(convert_to(word, 'UTF8')), 'hex'), 32)
    else word
  end
$$;

-- A user's stop words in the form that sqlir.stem compares.
create or replace function sqlir.stop_list(stop_words text[], analyzer text) returns text[]
language plpgsql stable strict parallel safe as $$
declare
  words text collate "C" := sqlir.split_words(array_to_string(stop_words, ' '), analyzer);
begin
  if analyzer = 'english' and not sqlir.is_ascii(words) then
    words := sqlir.strip_accents(words);
  end if;
  return string_to_array(words, ' ');
end
$$;

-- NULL for a stop word.
create or replace function sqlir.stem(word text, stemmer regdictionary, stop_list text[]) returns text
language sql immutable parallel safe as $$
  select case
    when word collate "C" = any (stop_list) then null
    when stemmer is null then word
    else (ts_lexize(stemmer, word))[1]
  end
$$;

-- English folds first, since its stemmer knows no accents. The others' stemmers and stop lists need them.
create or replace function sqlir.unusual_term(word text, analyzer text, stemmer regdictionary, stop_list text[])
returns text
language plpgsql stable parallel safe as $$
declare
  term text collate "C" := word;
begin
  if analyzer = 'english' then
    term := sqlir.strip_accents(term);
  end if;
  term := sqlir.stem(term, stemmer, stop_list);
  if analyzer <> 'english' and stemmer is not null and not sqlir.is_ascii(term) then
    term := sqlir.strip_accents(term);
  end if;
  return sqlir.shorten(term);
end
$$;

-- The term of one of sqlir.split_words' words; NULL for a stop word. It is inlined, and a short word that has
-- nothing to fold costs no call. Other languages' stemmers can put an accent on an ASCII word.
create or replace function sqlir.term(word text, analyzer text, stemmer regdictionary, stop_list text[]) returns text
language sql stable parallel safe as $$
  select case
    when (stemmer is null or analyzer = 'english' and sqlir.is_ascii(word)) and not sqlir.is_overlong(word)
      then sqlir.stem(word, stemmer, stop_list)
    else sqlir.unusual_term(word, analyzer, stemmer, stop_list)
  end
$$;
