-- From a text to its compounds and words as written: normalised, in lower case, accents kept.
--
-- A compound is one or more words with joiners between them: wi-fi, os.path.join. Where only a change of case or a
-- step between letters and digits divides two words, a seam is put in as their joiner.
{% set seam = "\\u007f" %}
{% set punctuation = "&''_./:@-" %}
{% set joiner = "[" ~ seam ~ punctuation ~ "]" %}
{% set gap = "[ [:cntrl:][:punct:]]" %}
{% set letter = "[^ [:cntrl:][:punct:]0-9]" %}

create or replace function sqlir.seam() returns text
language sql immutable parallel safe as $$
  select E'{{ seam }}'
$$;

-- The hyphen is last, so that this is also the inside of a regular expression's brackets.
create or replace function sqlir.joiners() returns text
language sql immutable parallel safe as $$
  select E'{{ seam }}{{ punctuation }}'
$$;

{# From the tightest to the loosest. #}
{% set levels = [[seam], ["&", "''"], ["_", "-"], ["."], ["/", ":", "@"]] %}
-- Each level with those before it.
create or replace function sqlir.joiner_levels() returns text[]
language sql immutable parallel safe as $$
  select array[{% for level in levels %}E'{{ levels[:loop.index] | sum(start=[]) | join }}'{{ ", " if not loop.last else "" }}{% endfor %}]
$$;

-- A compound with spaces for the loosest joiners that it has. What tighter ones hold together has a joined form of its
-- own, so java.util.ArrayList is found by arraylist as well as by javautilarraylist.
create or replace function sqlir.blank_loosest_joiners(compound text) returns text
language sql immutable parallel safe as $$
  select case
{% for level in levels[1:] | reverse %}
    when {% for mark in level %}strpos(compound, '{{ mark }}'){{ " + " if not loop.last else "" }}{% endfor %} > 0
      then translate(compound, '{{ level | join }}', '{{ " " * level | length }}')
{% endfor %}
    else replace(compound, E'{{ seam }}', ' ')
  end
$$;

create or replace function sqlir.blank_joiners(compounds text) returns text
language sql immutable parallel safe as $$
  select regexp_replace(compounds collate "C", E'{{ joiner }}', ' ', 'g')
$$;

create or replace function sqlir.has_joiner(compound text) returns boolean
language sql immutable parallel safe as $$
  select compound collate "C" ~ E'{{ joiner }}'
$$;

-- Puts seams into getUser and HTMLParser, but not into URLs. The letters are the insides of brackets.
create or replace function sqlir.seam_cases(content text, small text, capital text) returns text
language sql immutable parallel safe as $$
  select case
    when content ~ ('[' || small || '][' || capital || ']|[' || capital || ']{2}[' || small || ']{2}') then regexp_replace(
      regexp_replace(content, '([' || small || '])([' || capital || '])', E'\\1{{ seam }}\\2', 'g'),
      '([' || capital || '])([' || capital || '][' || small || ']{2})', E'\\1{{ seam }}\\2', 'g')
    else content
  end
$$;

-- Puts seams between letters and digits, and in place of thousands separators. Other punctuation between digits
-- joins nothing, so that 1.5 is never 15.
create or replace function sqlir.seam_numbers(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
begin
  if content ~ '[0-9][[:punct:]]+[0-9]' then
    content := regexp_replace(
      content,
      case when analyzer in ('english', 'simple', 'arabic', 'hindi', 'irish', 'nepali', 'tamil', 'yiddish') then '[,''_]' else '[.,''_]' end
        || '(?<=[0-9].)(?<![0-9]{4}.)(?=[0-9]{3}(?![0-9]))',
      E'{{ seam }}', 'g');
    content := regexp_replace(content, '([0-9])[{{ punctuation }}]+(?=[0-9])', E'\\1 ', 'g');
  end if;
  if content ~ '{{ letter }}[0-9]|[0-9]{{ letter }}' then
    content := regexp_replace(content, '({{ letter }})([0-9])', E'\\1{{ seam }}\\2', 'g');
    content := regexp_replace(content, '([0-9])({{ letter }})', E'\\1{{ seam }}\\2', 'g');
  end if;
  return content;
end
$$;

-- Sets apart each emoji, and each pair of characters in a script that is written without spaces.
create or replace function sqlir.split_characters(content text) returns text
language plpgsql immutable strict parallel safe as $$
begin
  if sqlir.has_pairs(content) then
    -- Set each run apart, then double its inner characters: ABCD gives AB BC CD.
    content := regexp_replace(content, '[' || sqlir.paired_characters() || ']+', E' \\& ', 'g');
    content := regexp_replace(content, '(?<=[^ ])[' || sqlir.paired_characters() || '](?=[^ ])', E'\\& \\&', 'g');
  end if;
  -- A flag is two regional indicators.
  content := regexp_replace(content, E'[\U0001f1e6-\U0001f1ff]{2}|[' || sqlir.unicode_emoji() || ']', E' \\& ', 'g');
  -- A mark with no letter before it belongs to no word.
  return regexp_replace(content, '{{ gap }}[' || sqlir.unicode_marks() || ']+', ' ', 'g');
end
$$;

-- The compounds of a text, with one or more spaces between them.
create or replace function sqlir.split_compounds(content text, analyzer text) returns text
language plpgsql immutable strict parallel safe as $$
declare
  result text collate "C" := ' ' || content || ' ';
  is_ascii boolean := sqlir.is_ascii(result);
  has_signs boolean;
begin
  if analyzer = 'whitespace' then
    return regexp_replace(sqlir.normalize_text(result, analyzer), '[[:cntrl:]]+', ' ', 'g');
  elsif not is_ascii then
    result := sqlir.clean_unicode(result, analyzer);
    is_ascii := sqlir.is_ascii(result);
  end if;

  if is_ascii and analyzer <> 'turkish' then
    result := lower(sqlir.seam_cases(result, 'a-z', 'A-Z'));
    if result ~ '{{ letter }}[0-9]|[0-9](?:{{ letter }}|[[:punct:]]+[0-9])' then
      result := sqlir.seam_numbers(result, analyzer);
    end if;
  else
    result := sqlir.seam_cases(result, 'a-z' || sqlir.unicode_small_letters(), 'A-Z' || sqlir.unicode_capitals());
    result := sqlir.split_characters(sqlir.seam_numbers(sqlir.lower_unicode(result, analyzer), analyzer));
  end if;

  -- A lone letter keeps ++ or #. No capital is left in the text, so two stand in for the signs meanwhile.
  has_signs := strpos(result, '#') > 0 or strpos(result, '++') > 0;
  if has_signs then
    result := regexp_replace(result, '([a-z])(?<={{ gap }}.)[+][+]', E'\\1P ', 'g');
    result := regexp_replace(result, '([a-z])#(?<={{ gap }}..)(?![a-z])', E'\\1S ', 'g');
  end if;
  -- Joiners stay only between words, and not where they make a dash, an ellipsis or the :// of an address.
{% set separator = "[\\u0001-\\u001f!-%(-,;-?\\\\[-^`{-~]" %}
  -- A regular expression is slow for each match, so replace() takes the commonest punctuation first.
  result := regexp_replace(
    replace(replace(replace(replace(result, ', ', ' '), '. ', ' '), '(', ' '), ')', ' '),
    E'(?:{{ joiner }}*(?:{{ separator }}|{{ joiner }} |[&''./@-]{2}|:/)| {{ joiner }}){{ gap }}*', ' ', 'g');
  return case when has_signs then replace(replace(result, 'P', '++'), 'S', '#') else result end;
end
$$;

-- The words of a text, with one or more spaces between them.
create or replace function sqlir.split_words(content text, analyzer text) returns text
language sql immutable parallel safe as $$
  select case analyzer
    when 'whitespace' then sqlir.split_compounds(content collate "C", analyzer)
    else sqlir.blank_joiners(sqlir.split_compounds(content collate "C", analyzer))
  end
$$;

-- What stands between the spaces of a text; empty for NULL.
create or replace function sqlir.unspaced(content text) returns text[]
language sql immutable parallel safe as $$
  select array_remove(string_to_array(coalesce(content, '') collate "C", ' '), '')
$$;

-- The words of some compounds, divided at all joiners but `joining`.
create or replace function sqlir.words_of(compounds text, joining text, analyzer text) returns text[]
language plpgsql immutable parallel safe as $$
begin
  return sqlir.unspaced(case analyzer when 'whitespace' then compounds else sqlir.blank_joiners(translate(compounds, joining, '')) end);
end
$$;

create or replace function sqlir.word_array(content text, analyzer text) returns text[]
language sql immutable parallel safe as $$
  select sqlir.unspaced(sqlir.split_words(content, analyzer))
$$;
