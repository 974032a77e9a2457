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

-- German typists without umlauts write ae, oe and ue. PostgreSQL 18's stemmer reads them so too.
create or replace function sqlir.restore_umlauts(word text) returns text
language sql immutable parallel safe as $$
  select case
    when word collate "C" ~ '[aou]e' then replace(replace(
      regexp_replace(word collate "C", E'u(?<![aeiouyq\u00e4\u00f6\u00fc].)e', E'\u00fc', 'g'), 'ae', E'\u00e4'), 'oe', E'\u00f6')
    else word
  end
$$;

create or replace function sqlir.strip_vowel_points(word text) returns text
language sql immutable parallel safe as $$
  select regexp_replace(word collate "C", '[' || sqlir.unicode_vowel_points() || ']+', '', 'g')
$$;

-- A word as people type it who leave out what they can. Most marks outside Latin and Greek stay, since they make
-- another letter: й is not и.
create or replace function sqlir.strip_accents(word text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := word;
begin
  if result ~ E'[\u0451\u0591-\u08ff]' then
    -- ё is е. Arabic loses the hamza of an alef, and the differences between ى and ي, and ة and ه.
    result := translate(
      sqlir.strip_vowel_points(result), E'\u0451\u0622\u0623\u0625\u0671\u0649\u0629', E'\u0435\u0627\u0627\u0627\u0627\u064a\u0647');
  end if;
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

create or replace function sqlir.fold_unusual(word text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := sqlir.normalize_text(word, analyzer);
begin
  if analyzer <> 'whitespace' then
    result := translate(result, sqlir.joiners(), '');
  end if;
  -- A prefix may end in a σ that lower case made final.
  return case analyzer
    when 'whitespace' then replace(result, E'\u03c2', E'\u03c3')
    when 'simple' then replace(sqlir.strip_vowel_points(result), E'\u03c2', E'\u03c3')
    when 'german' then sqlir.strip_accents(sqlir.restore_umlauts(result))
    else sqlir.strip_accents(result)
  end;
end
$$;

-- The form of a word or compound under which prefixes and typos are compared.
create or replace function sqlir.fold(word text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case
    when not sqlir.is_ascii(word) or analyzer = 'german' then sqlir.fold_unusual(word collate "C", analyzer)
    when analyzer <> 'whitespace' and sqlir.has_joiner(word) then translate(lower(word collate "C"), sqlir.joiners(), '')
    else lower(word collate "C")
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

{# Endings that a stemmer knows only with their accents, and that no word of the language has without them. #}
{% set accented_endings = {
  "spanish": {"([au]ci)on": "\\u00f3n"},
  "catalan": {"([au]ci)o": "\\u00f3"},
  "portuguese": {"([au])cao": "\\u00e7\\u00e3o", "([au])coes": "\\u00e7\\u00f5es", "(.)avel": "\\u00e1vel", "(.)ivel": "\\u00edvel"},
  "french": {"(i)ere": "\\u00e8re", "(i)eres": "\\u00e8res", "(.)ee": "\\u00e9e", "(.)ees": "\\u00e9es"},
} %}
-- Puts the accents back on such an ending, so that informacion has the stem of informaciones.
create or replace function sqlir.restore_ending(word text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case
{% for language, endings in accented_endings.items() %}
{% for plain, accented in endings.items() %}
    when analyzer = '{{ language }}' and word collate "C" ~ '{{ plain }}$' then regexp_replace(word collate "C", '{{ plain }}$', E'\\1{{ accented }}')
{% endfor %}
{% endfor %}
    else word
  end
$$;

-- A word in the form that stop lists and stemmers get. The English ones know no accents; the others need theirs.
create or replace function sqlir.prepare_word(word text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case analyzer
    when 'english' then sqlir.strip_accents(word)
    when 'german' then sqlir.restore_umlauts(word)
    when 'simple' then sqlir.strip_vowel_points(word)
    else sqlir.restore_ending(word, analyzer)
  end
$$;

-- A user's stop words in the form that sqlir.stem compares. They are split at punctuation only: iPhone does not stop phone.
create or replace function sqlir.stop_list(stop_words text[], analyzer text) returns text[]
language plpgsql stable strict parallel safe as $$
declare
  words constant text collate "C" := array_to_string(
    sqlir.words_of(sqlir.split_compounds(array_to_string(stop_words, ' '), analyzer), sqlir.seam(), analyzer), ' ');
begin
  return array(select sqlir.prepare_word(w.word, analyzer) from unnest(sqlir.unspaced(words)) w (word));
end
$$;

create or replace function sqlir.stem(word text, stemmer regdictionary, stop_list text[]) returns text
language sql immutable parallel safe as $$
  select coalesce(
    case
      when word collate "C" = any (stop_list) then null
      when stemmer is null then word
      else (ts_lexize(stemmer, word))[1]
    end,
    sqlir.stop_term(word))
$$;

create or replace function sqlir.unusual_term(word text, analyzer text, stemmer regdictionary, stop_list text[])
returns text
language plpgsql stable parallel safe as $$
declare
  term text collate "C" := sqlir.prepare_word(word, analyzer);
begin
  term := coalesce(nullif(sqlir.stem(term, stemmer, stop_list), ''), term);
  if analyzer <> 'english' and stemmer is not null and not sqlir.is_ascii(term) then
    term := sqlir.strip_accents(term);
  end if;
  return case when sqlir.is_overlong(term) and sqlir.is_hidden(term) then sqlir.stop_term(sqlir.shorten(term)) else sqlir.shorten(term) end;
end
$$;

-- The term of one word. It is inlined, and a short word that has nothing to fold costs no call. Other languages'
-- stemmers can put an accent on an ASCII word.
create or replace function sqlir.term(word text, analyzer text, stemmer regdictionary, stop_list text[]) returns text
language sql stable parallel safe as $$
  select case
    when not sqlir.is_overlong(word) and case
      when analyzer = 'english' then sqlir.is_ascii(word)
      -- Hebrew and Arabic lie in this range.
      when stemmer is null then word collate "C" not between E'\u0590' and E'\u0900'
    end then sqlir.stem(word, stemmer, stop_list)
    else sqlir.unusual_term(word, analyzer, stemmer, stop_list)
  end
$$;

-- Whether a word can have another term when it is typed without its accents: economía is econom, and economia is not.
create or replace function sqlir.stems_by_accents(word text, analyzer text) returns boolean
language sql immutable parallel safe as $$
  select analyzer not in ('english', 'simple', 'whitespace') and not sqlir.is_ascii(word)
$$;

-- The term of such a word as typed without accents.
create or replace function sqlir.unaccented_term(word text, analyzer text, stemmer regdictionary, stop_list text[])
returns text
language sql stable parallel safe as $$
  select sqlir.unusual_term(sqlir.strip_accents(word), analyzer, stemmer, stop_list)
$$;
