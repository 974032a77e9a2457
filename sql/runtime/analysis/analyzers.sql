-- What the rest of sqlir calls to analyse text. The rules are in words.sql and terms.sql, and the encoding in tokens.sql.
{# A longer compound, such as a file in base64, has only its words. #}
{% set max_compound_bytes = 1000 %}

-- Whether a compound is one word with one token, as most are.
create or replace function sqlir.is_one_token(compound text, analyzer text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.has_joiner(compound) and not sqlir.stems_by_accents(compound, analyzer) or analyzer = 'whitespace'
$$;

-- The tokens of any other compound: those of its pieces between the loosest joiners, and then its joined form.
create or replace function sqlir.encode_compound(compound text, analyzer text, stemmer regdictionary, stop_list text[])
returns sqlir.encoded
language plpgsql stable parallel safe as $$
declare
  piece text;
  term text;
  within sqlir.encoded;
  terms text := '';
  words text := '';
  counted int := 0;
  places int := 0;
  pieces int := 0;
begin
  if octet_length(compound) > {{ max_compound_bytes }} and sqlir.has_joiner(compound) then
    select a.terms, a.words, a.length into terms, words, counted
    from sqlir.encode_words(sqlir.blank_joiners(compound), analyzer, stemmer, stop_list) a;
    return (terms, words, counted, null)::sqlir.encoded;
  end if;

  foreach piece in array string_to_array(sqlir.blank_loosest_joiners(compound), ' ') loop
    continue when piece = '';
    pieces := pieces + 1;
    if piece <> compound and not sqlir.is_one_token(piece, analyzer) then
      within := sqlir.encode_compound(piece, analyzer, stemmer, stop_list);
      terms := terms || ' ' || within.terms;
      words := words || ' ' || within.words;
      counted := counted + within.length;
      places := places + within.places;
    else
      term := sqlir.term(piece, analyzer, stemmer, stop_list);
      terms := terms || ' ' || term;
      words := words || ' ' || sqlir.shorten(piece);
      counted := counted + (not sqlir.is_hidden(term))::int;
      places := places + 1;
    end if;
  end loop;

  if pieces > 1 then
    piece := translate(compound, sqlir.joiners(), '');
    term := sqlir.term(piece, analyzer, stemmer, stop_list);
    -- Where the stemmer takes the last word for an ending, as in fox's, there is nothing to add.
    if not starts_with(terms, ' ' || term || ' ') then
      terms := terms || ' ' || sqlir.joined_token(term, places);
      words := words || ' ' || sqlir.shorten(replace(compound, sqlir.seam(), ''));
    end if;
  end if;
  if sqlir.stems_by_accents(piece, analyzer) and (pieces > 1 or piece = compound) then
    piece := sqlir.unaccented_term(piece, analyzer, stemmer, stop_list);
    if piece <> term then
      terms := terms || ' ' || sqlir.joined_token(piece, places);
      words := words || ' ';
    end if;
  end if;
  return (substr(terms, 2), substr(words, 2), counted, places)::sqlir.encoded;
end
$$;

{# A row for each compound that the block selects, with either its `term` or its `tokens`. #}
{% macro analysed() -%}
select compound,
      case when is_one_token then sqlir.term(compound, analyzer, stemmer, stop_list) end as term,
      case when not is_one_token then sqlir.encode_compound(compound, analyzer, stemmer, stop_list) end as tokens
    from (select compound, sqlir.is_one_token(compound, analyzer) as is_one_token from ({{ caller() }}) given offset 0) sorted
    offset 0
{%- endmacro %}
{% set terms = "coalesce(term, (tokens).terms)" %}
{% set words = "coalesce((tokens).words, sqlir.shorten(compound))" %}
{% set length = "coalesce((not sqlir.is_hidden(term))::int, (tokens).length)" %}
{# The columns of the row `a`, with the token for its whole `value` if it has one. #}
{% set with_value %}
a.terms || coalesce(' ' || sqlir.joined_token(sqlir.value_term(a.value), 1), ''), a.words || coalesce(' ' || sqlir.value_word(a.value), ''), a.length
{%- endset %}
-- The tokens of a short text's words, without that of the whole value. It is inlined.
create or replace function sqlir.encode_words(content text, analyzer text, stemmer regdictionary, stop_list text[])
returns table (terms text, words text, length int)
language sql stable parallel safe as $$
  select coalesce(string_agg({{ terms }}, ' '), ''),
    coalesce(string_agg({{ words }}, ' '), ''),
    coalesce(sum({{ length }}), 0)::int
  from (
    {% call analysed() %}select unnest(sqlir.unspaced(sqlir.split_compounds(content, analyzer))) as compound{% endcall %}

  ) analysed
$$;

-- sqlir.encode for one short text. It is inlined.
create or replace function sqlir.analyze_text(content text, analyzer text, stemmer regdictionary, stop_list text[])
returns table (terms text, words text, length int)
language sql stable parallel safe as $$
  select {{ with_value }}
  from (select w.*, sqlir.whole_value(content, analyzer) as value from sqlir.encode_words(content, analyzer, stemmer, stop_list) w offset 0) a
$$;

-- sqlir.encode for much text, where words repeat: a Memoize node works out each distinct compound's tokens once.
--
-- The aggregates have no ORDER BY, which would cost more than all the rest. The lateral joins can only be nested
-- loops, which keep the words in order, and with sorting and hashing off nothing else can come between.
-- The generic plan expects 10 words, 10 times each, and so memoizes whatever the size of the arrays.
create or replace function sqlir.analyze_batch(texts text[], analyzer text, stemmer regdictionary, stop_list text[])
returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe
set plan_cache_mode = force_generic_plan
set enable_sort = off
set enable_hashagg = off
set enable_memoize = on
set work_mem = '32MB'
as $$
begin
  return query
  select a.n, {{ with_value }}
  from (
    select source.n::int, coalesce(string_agg(a.terms, ' '), '') as terms, coalesce(string_agg(a.words, ' '), '') as words,
      coalesce(sum(a.length), 0)::int as length,
      sqlir.whole_value(min(content collate "C") filter (where sqlir.may_be_value(content)), analyzer) as value
    from unnest(texts) with ordinality source (content, n)
    -- In a select list, unnest does not copy its rows to a store first.
    left join lateral (
      select unnest(string_to_array(sqlir.split_compounds(content, analyzer) collate "C", ' ')) as compound
    ) written on compound <> ''
    cross join lateral (
      select {{ terms }} as terms, {{ words }} as words,
        {{ length }} as length
      -- Each mention of the outer column would be one more key of the cache.
      from ({% call analysed() %}select written.compound offset 0{% endcall %}) analysed
      offset 0
    ) a
    group by source.n
    offset 0
  ) a;
end
$$;

-- One row for each text, in order, in the encoding that an index stores.
create or replace function sqlir.encode(texts text[], analyzer text, stop_words text[])
returns table (n int, terms text, words text, length int)
language plpgsql stable parallel safe rows 10 set plan_cache_mode = force_generic_plan as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  content text;
begin
  if pg_column_size(texts) > 1000 then
    return query select * from sqlir.analyze_batch(texts, analyzer, stemmer, stop_list);
    return;
  end if;
  n := 0;
  foreach content in array coalesce(texts, '{}') loop
    n := n + 1;
    return query select n, a.* from sqlir.analyze_text(content, analyzer, stemmer, stop_list) a;
  end loop;
end
$$;

-- sqlir.encode for texts that hold several values, between which no phrase may match.
create or replace function sqlir.analyze_values(texts text[], analyzer text, stop_words text[])
returns table (n int, terms text, words text, length int)
language sql stable parallel safe as $$
  with parts as (
    select array_agg(t.n::int order by t.n, part.n) as owners, array_agg(part.content order by t.n, part.n) as contents
    from unnest(texts) with ordinality t (content, n)
    left join lateral unnest(string_to_array(t.content, sqlir.value_separator())) with ordinality part (content, n) on true
  )
  select a.owner, string_agg(a.terms, E' \n ' order by a.n), string_agg(a.words, E' \n ' order by a.n), sum(a.length)::int
  from parts, rows from (unnest(owners), sqlir.encode(contents, analyzer, stop_words)) a (owner, n, terms, words, length)
  group by a.owner
  order by a.owner
$$;

-- sqlir.encode without the hidden tokens: a joined form is left out, and a stop word is empty in both lists, so that
-- it holds its place.
create or replace function sqlir.analyze(texts text[], analyzer text, stop_words text[] default null)
returns table (n int, terms text, words text, length int)
language sql stable parallel safe rows 10 as $$
  select e.n, shown.terms, shown.words, e.length
  from sqlir.encode(texts collate "C", analyzer, stop_words) e,
  lateral (
    select coalesce(string_agg(case when sqlir.is_hidden(t.token) then '' else t.token end, ' '), '') as terms,
      coalesce(string_agg(case when sqlir.is_hidden(t.token) then '' else t.word end, ' '), '') as words
    from (select unnest(string_to_array(e.terms collate "C", ' ')) as token, unnest(string_to_array(e.words collate "C", ' ')) as word) t
    where not starts_with(t.token, sqlir.joined_token('', 1))
  ) shown
$$;

-- The term of each word, stop words included.
create or replace function sqlir.word_terms(words text[], analyzer text, stemmer regdictionary, stop_list text[])
returns text[]
language plpgsql stable parallel safe as $$
declare
  terms text[] := '{}';
  word text collate "C";
begin
  foreach word in array words loop
    terms := array_append(terms, sqlir.term(word, analyzer, stemmer, stop_list));
  end loop;
  return terms;
end
$$;

-- The terms of these words, without stop words.
create or replace function sqlir.counted_terms(words text[], analyzer text, stop_words text[]) returns text[]
language plpgsql stable parallel safe as $$
declare
  stemmer regdictionary := sqlir.stemmer(analyzer);
  stop_list text[] := sqlir.stop_list(stop_words, analyzer);
  terms text[] := '{}';
  term text collate "C";
begin
  foreach term in array words loop
    term := sqlir.term(term, analyzer, stemmer, stop_list);
    continue when sqlir.is_hidden(term);
    terms := array_append(terms, term);
  end loop;
  return terms;
end
$$;

-- The counted terms of one text, in order.
create or replace function sqlir.query_terms(query text, analyzer text, stop_words text[] default null)
returns text[]
language sql stable parallel safe as $$
  select sqlir.counted_terms(sqlir.word_array(query, analyzer) collate "C", analyzer, stop_words)
$$;
