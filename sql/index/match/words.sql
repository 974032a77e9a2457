{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{# Adds up the words `w` in the caller's block by their terms. #}
{% macro expand() %}
        select jsonb_object_agg(w.term, w.count), count(*), array_agg(w::sqlir.word_count) filter (where visible is not null) into expansion, size, listed
        from (
          select string_agg(w.word, ' ') filter (where visible is not null), w.term collate "C", sum(w.count)::bigint as count
{{ caller() }}          group by 2
          having sum(w.count) > 0
          limit case when visible is null then sqlir.max_expansion() + 1 end
        ) w;
{% endmacro %}
-- From words as they were written to terms. A word may have a row in each segment and buffered document, and their
-- signed counts add up. The functions in SQL are inlined.

-- A segment's words whose folded form is at least `low`, below `high`, and contains `holding`. With `for_strays`, it may
-- leave out those whose term begins with `holding`.
create function {{ ix }}._stored_words(the_segment int, low text, high text, holding text default '', for_strays boolean default false)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.*
  from {{ v.blocks("_words", "b.segment = the_segment", "low", "high") | indent(2) }} b, {{ v.entries("b") }} w
  where strpos(b.folded, holding) > 0 and (not for_strays or strpos(replace(' ' || b.terms, ' ' || holding, ''), ' ') > 0)
    and w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0
{% endfilter %};

-- A segment's words that have one folded form.
create function {{ ix }}._stored_forms(the_segment int, form text) returns table (word text, term text, count int)
language sql stable as {% filter body %}
  select coalesce(nullif(split_part(b.words, ' ', b.place), ''), form collate "C"), split_part(b.terms, ' ', b.place), coalesce(b.counts[b.place], 1)
  from (
    select b.words, b.terms, b.counts, unnest(array_positions({{ v.folded("b") }}, form collate "C")) as place
    from (select * from {{ ix }}._words b where b.segment = the_segment and b.last >= form collate "C" order by b.last limit 1) b
  ) b
{% endfilter %};

-- The words of the scope's buffered documents, from those whose sqlir.fold_words match a regular expression.
create function {{ ix }}._unstored_words(the_scope {{ scope.type }}, pattern text)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select {{ v.fold("w") }} collate "C", w.word, w.term, l.sign
  from {{ ix }}._buffered_words l, sqlir.written_words(l.words, l.terms) w
  where {{ m.in_scope("l", "the_scope") }}
{% if index.language_column %}
    -- A value is folded in the index's own language.
    and (sqlir.fold_words(l.words, sqlir.analyzer_in(l.terms)) ~ (select pattern) collate "C"
      or strpos(l.words, sqlir.value_word('')) > 0 and sqlir.fold_words(l.words, {{ analyzer }}) ~ (select pattern) collate "C")
{% else %}
    and sqlir.fold_words(l.words, {{ analyzer }}) ~ (select pattern) collate "C"
{% endif %}
{% endfilter %};

{% include "index/match/visible_words.sql" %}

-- The same as _stored_words, for all of a scope but the `skipped` segments. Under a mask it has no stop words.
create function {{ ix }}._words_between(
  the_scope {{ scope.type }}, low text, high text, holding text default '', for_strays boolean default false, skipped int[] default '{}'
)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.*
  from {{ ix }}._segments s, lateral (select * from {{ ix }}._stored_words(s.id, low, high, holding, for_strays) offset 0) w
  where {{ m.in_scope("s", "the_scope") }} and s.id <> all (skipped) and not sqlir.is_masked()
  union all
  select w.*
  from {{ ix }}._unstored_words(the_scope, case when high = sqlir.past(holding) and low = holding then ' ' else '' end || sqlir.holding_pattern(holding)) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0 and not sqlir.is_masked()
  union all
  select * from {{ ix }}._visible_words_between(the_scope, low, high, holding) where sqlir.is_masked()
{% endfilter %};

-- The number of a search's matches.
create function {{ ix }}._count_matches(q {{ ix }}._search) returns bigint
language plpgsql stable as {% filter body %}
begin
  return cardinality(q.buffered) + (select coalesce(sum(bit_count(mask)), 0) from unnest(q.masks) mask)::bigint;
end
{% endfilter %};

-- The expansions of some patterns: see patterns.sql and forgiving.sql in sql/runtime/query. `tag` is a language's.
create function {{ ix }}._expand(the_scope {{ scope.type }}, patterns sqlir.clause[], tag text default '') returns jsonb
language plpgsql stable as {% filter body %}
declare
  pattern sqlir.clause;
  kind text;
  letters text collate "C";
  low text;
  high text;
  expansion jsonb;
  size bigint;
  total bigint := 0;
  keys text[];
  expansions jsonb[];
  held constant text[] := sqlir.with_tags(sqlir.terms_in_question(patterns), tag);
  df float8[];
  commonest record;
  visible text;
  listed sqlir.word_count[];
begin
  if held <> '{}' then
    df := (({{ ix }}._collect_statistics({{ ix }}._start(the_scope), sqlir.resolve_terms(held))).stats).df;
  end if;
  foreach pattern in array patterns loop
    keys := keys || sqlir.pattern_key(pattern);
    kind := pattern.kind;
    letters := pattern.terms[1];
    if kind = 'held' then
      pattern.terms := sqlir.with_tags(pattern.terms, tag);
      size := case
        when cardinality(pattern.terms) = 1 then df[array_position(held, pattern.terms[1])]
        else {{ ix }}._count_matches({{ ix }}._matches(
          sqlir.resolve(array[sqlir.phrase_leaf(pattern, pattern.terms, pattern.distance)], null, false)::text, 'resolved', 'or', null, null, the_scope))
      end;
      expansion := case when size > 0 then jsonb_build_object(pattern.terms[1], size) end;
      size := 0;
    elsif kind = 'commonest' then
      commonest := {{ ix }}._commonest_words(the_scope, letters, sqlir.completions_to_list());
      expansion := sqlir.commonest_expansion(
        commonest.words, commonest.counts, {% if index.language_column %}sqlir.analyzer_of_term(tag, {{ analyzer }}){% else %}{{ analyzer }}{% endif %}, {{ stop_words }});
      size := 0;
    else
      visible := nullif(sqlir.unmask(), '');
      if kind = 'fuzzy' then
        {% call expand() %}
          from {{ ix }}._near_words(the_scope, letters, pattern.distance) w
        {% endcall %}
      else
        low := sqlir.lowest_word(pattern);
        high := sqlir.past_words(pattern);
        {% call expand() %}
          from {{ ix }}._words_between(the_scope, low, high, letters, kind = 'stray') w
          where not (kind = 'stray' and starts_with(w.term, letters)) and not sqlir.is_hashed(w.word) and sqlir.fits_pattern(w.folded, kind, letters)
{% if index.analyzer != "whitespace" %}
            -- Unless the letters span a joiner, one of a compound's own words has them.
            and not (sqlir.has_joiner(w.word) and sqlir.fits_pattern(w.word, kind, letters))
{% endif %}
        {% endcall %}
      end if;
      if visible is not null then
        -- Only a fuzzy word weighs its terms by their counts.
        select jsonb_object_agg(w.term, w.count), count(*) into expansion, size
        from {{ ix }}._visible_words(the_scope, visible, listed, kind = 'fuzzy') w;
      end if;
    end if;
    total := sqlir.count_expansion(pattern, size, total);
    expansions := expansions || coalesce(expansion, '{}');
  end loop;
  return (select jsonb_object_agg(e.key, e.expansion) from unnest(keys, expansions) e (key, expansion));
end
{% endfilter %};
