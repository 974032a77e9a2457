-- An index in which each row names its own language.
--
-- The terms of a row in another language than the index's end in a tag: haus/de. So a query can be read once for each
-- language, and each reading finds only its own rows. Numbers, pairs of characters and whole values have no tag,
-- since all languages agree on them. A row also begins with a hidden term for its language.
{# The languages that every supported server has. #}
{% set codes = {
  "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "danish": "da", "dutch": "nl", "english": "en",
  "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hindi": "hi", "hungarian": "hu", "indonesian": "id",
  "irish": "ga", "italian": "it", "lithuanian": "lt", "nepali": "ne", "norwegian": "no", "portuguese": "pt",
  "romanian": "ro", "russian": "ru", "serbian": "sr", "simple": "xx", "spanish": "es", "swedish": "sv", "tamil": "ta",
  "turkish": "tr", "yiddish": "yi"
} %}
{% set other_codes = {"nb": "norwegian", "nn": "norwegian"} %}

create or replace function sqlir.languages() returns text[]
language sql immutable parallel safe as $$
  select '{ {{- codes | join(",") -}} }'::text[]
$$;

create or replace function sqlir.language_codes() returns text[]
language sql immutable parallel safe as $$
  select '{ {{- codes.values() | join(",") -}} }'::text[]
$$;

-- The analyzer that de, de-AT, de_AT or German names. For any other language its code, and NULL for none.
create or replace function sqlir.language_of(name text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  code constant text collate "C" := substring(lower(name collate "C") from '^ *(?:pg_catalog[.])?([a-z]{1,20})(?![a-z])');
begin
  return case
{% for code, analyzer in other_codes.items() %}
    when code = '{{ code }}' then '{{ analyzer }}'
{% endfor %}
    when code = '{{ codes.simple }}' then code
    else coalesce((sqlir.languages())[array_position(sqlir.language_codes(), code)], code)
  end;
end
$$;

create or replace function sqlir.analyzer_of(language text, own_analyzer text) returns text
language sql immutable parallel safe as $$
  select case when language collate "C" = any (sqlir.languages()) then language else own_analyzer end
$$;

create or replace function sqlir.language_tag(analyzer text, own_analyzer text) returns text
language sql immutable parallel safe as $$
  select case
    when analyzer = own_analyzer then ''
    else '/' || (sqlir.language_codes())[array_position(sqlir.languages(), analyzer collate "C")]
  end
$$;

-- The analyzer that made a stored term.
create or replace function sqlir.analyzer_of_term(term text, own_analyzer text) returns text
language sql immutable parallel safe as $$
  select coalesce((sqlir.languages())[array_position(sqlir.language_codes(), split_part(term collate "C", '/', 2))], own_analyzer)
$$;

-- One term, or the tokens of a field, with `tag`.
create or replace function sqlir.with_tag(tokens text, tag text) returns text
language plpgsql immutable strict parallel safe as $$
begin
  if tag = '' or tokens = '' then
    return tokens;
  end if;
  -- All get it, and those that have none lose it again.
  return substr(left(regexp_replace(
    ' ' || replace(tokens collate "C" || ' ', ' ', tag || ' '),
    E'( J*[0-9]*| JW[^ /]*|[\n' || sqlir.paired_characters() || '])' || tag, E'\\1', 'g'), -1), 2);
end
$$;

create or replace function sqlir.language_term(language text) returns text
language sql immutable parallel safe as $$
  select 'L' || language
$$;

-- The entry of an analyzer's term among the words as written. It sorts before all words.
create or replace function sqlir.language_word(analyzer text) returns text
language sql immutable parallel safe as $$
  select E'\x02' || analyzer
$$;

-- The analyzer of a stored row.
create or replace function sqlir.analyzer_in(terms text) returns text
language sql immutable parallel safe as $$
  select substr(split_part(ltrim(left(terms, 30)), ' ', 1), length(sqlir.joined_token(sqlir.language_term(''), 1)) + 1)
$$;

-- sqlir.encode or sqlir.analyze_values for one field of some rows, each in its language.
create or replace function sqlir.encode_in_languages(
  texts text[], languages text[], own_analyzer text, stop_words text[], has_values boolean, is_first_field boolean
) returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe rows 10 set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  return query
  select g.numbers[e.n],
    concat(case when is_first_field then named.terms end, sqlir.with_tag(e.terms, sqlir.language_tag(g.analyzer, own_analyzer))),
    concat(case when is_first_field then named.words end, e.words),
    e.length
  from (
    select sqlir.analyzer_of(t.language, own_analyzer) collate "C" as analyzer, t.language collate "C",
      array_agg(t.number::int) as numbers, array_agg(t.content collate "C") as contents
    from unnest(texts, languages) with ordinality t (content, language, number)
    group by 1, 2
  ) g,
  -- A language that has no analyzer has a term as well, so that a search can be kept to it.
  lateral (
    select concat(sqlir.joined_token(sqlir.language_term(g.analyzer), 1), ' ',
        sqlir.joined_token(sqlir.language_term(nullif(g.language, g.analyzer)), 1) || ' ') as terms,
      concat(sqlir.language_word(g.analyzer), ' ', case when g.language <> g.analyzer then ' ' end) as words
  ) named,
  lateral (
    select * from sqlir.encode(g.contents, g.analyzer, stop_words) where not has_values
    union all
    select * from sqlir.analyze_values(g.contents, g.analyzer, stop_words) where has_values
  ) e
  order by 1;
end
$$;

create or replace function sqlir.languages_fingerprint(own_analyzer text) returns text
language sql stable parallel safe as $$
  select left(encode(sha256(convert_to(string_agg(sqlir.analyzer_fingerprint(l.name), ' ' order by l.place), 'UTF8')), 'hex'), 16)
  from unnest(own_analyzer || sqlir.languages()) with ordinality l (name, place)
$$;
