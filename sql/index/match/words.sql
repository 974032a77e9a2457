{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
-- From words as they were written to terms. A word may have a row in each segment and buffered document, and their
-- signed counts add up. The functions in SQL are inlined.

-- A segment's words whose folded form is at least `low`, below `high`, and contains `holding`. With `for_strays`, it may
-- leave out those whose term begins with `holding`.
create function {{ ix }}._stored_words(the_segment int, low text, high text, holding text default '', for_strays boolean default false)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.*
  from (
    select {{ v.entries("b") | indent(4) }}
    from {{ v.blocks("_words", "b.segment = the_segment", "low", "high") | indent(4) }} b
    where strpos(coalesce(b.folded, b.words), holding) > 0
      and (not for_strays or strpos(replace(' ' || b.terms, ' ' || holding, ''), ' ') > 0)
  ) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0
{% endfilter %};

-- A segment's words that have one folded form.
create function {{ ix }}._stored_forms(the_segment int, form text) returns table (word text, term text, count int)
language sql stable as {% filter body %}
  select split_part(b.words, ' ', b.place), split_part(b.terms, ' ', b.place), b.counts[b.place]
  from (
    select b.words, b.terms, b.counts, unnest(array_positions({{ v.folded("b") }}, form collate "C")) as place
    from (select * from {{ ix }}._words b where b.segment = the_segment and b.last >= form collate "C" order by b.last limit 1) b
  ) b
{% endfilter %};

-- The words of the scope's buffered documents, from those that may have a folded word that contains `holding`.
create function {{ ix }}._unstored_words(the_scope {{ scope.type }}, holding text)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select {{ v.fold("w") }} collate "C", w.word, w.term, l.sign
  from {{ ix }}._buffered_words l, sqlir.written_words(l.words, l.terms) w
  where {{ m.in_scope("l", "the_scope") }}
    and (strpos(l.words, holding) > 0 or strpos(sqlir.fold(l.words, {{ "sqlir.analyzer_in(l.terms)" if index.language_column else analyzer }}), holding) > 0)
{% endfilter %};

-- The same as _words_between, under a mask of the visible documents: see match/visible.sql. The index cannot tell which
-- documents hold a word, only which hold its term. The rows of those are analysed again. A caller who wants only the words
-- of some `terms` can say so.
create function {{ ix }}._visible_words(the_scope {{ scope.type }}, low text, high text, holding text, for_strays boolean, terms text[] default null)
returns table (folded text, word text, term text, count int)
language plpgsql stable as {% filter body %}
declare
  visible constant text := current_setting('sqlir.visible');
  asked sqlir.parsed_query;
  collected record;
  q {{ ix }}._search;
  ids bigint[];
begin
  perform set_config('sqlir.visible', '', true);
  asked.terms := coalesce(terms, array(
    select distinct w.term from {{ ix }}._words_between(the_scope, low, high, holding, for_strays) w where not (for_strays and starts_with(w.term, holding))));
  perform set_config('sqlir.visible', visible, true);
  if asked.terms = '{}' then
    return;
  end if;
  asked.qtf := '{}';
  collected := {{ ix }}._collect_statistics({{ ix }}._start(the_scope), asked, false);
  q := collected.q;
  ids := array(select -generate_series(1, cardinality(q.buffered)));
  for place in 1..cardinality(q.segments) loop
    ids := ids || array(
      select {{ m.first_id("q.segments[place]") }}
        + unnest(sqlir.to_docs(q.masks[place] & {{ ix }}._term_bits(q.segments[place], q.sizes[place], asked.terms, 0))));
  end loop;
  return query
  select w.*, 1
  from {{ ix }}._with_keys(q.buffered, ids, null) k,
    -- Until a deferred key is checked, a hidden row can share it with a visible one.
    lateral (select s as entry, count(*) over () = 1 or sqlir.decline() as is_alone from {{ ix }}._source s where {{ m.same_key("s", "k") }} offset 0) s,
    {{ ix }}._analyze_row(s.entry) a,
    lateral (select {{ v.fold("w") }} collate "C" as folded, w.word, w.term from sqlir.written_words(a.words, a.terms) w) w
  where s.is_alone and w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0;
end
{% endfilter %};

-- The same as _stored_words, for all of a scope but the `skipped` segments.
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
  from {{ ix }}._unstored_words(the_scope, holding) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0 and not sqlir.is_masked()
  union all
  select * from {{ ix }}._visible_words(the_scope, low, high, holding, for_strays) where sqlir.is_masked()
{% endfilter %};

-- The number of a search's matches.
create function {{ ix }}._count_matches(q {{ ix }}._search) returns bigint
language sql stable as {% filter body %}
  select cardinality(q.buffered) + (select coalesce(sum(bit_count(mask)), 0) from unnest(q.masks) mask)::bigint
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
        commonest.words, commonest.counts, {{ "sqlir.analyzer_of_term(tag, " ~ analyzer ~ ")" if index.language_column else analyzer }}, {{ stop_words }});
      size := 0;
    elsif kind = 'fuzzy' then
      select jsonb_object_agg(n.term, n.count), count(*) into expansion, size
      from (select n.term collate "C", sum(n.count) as count from {{ ix }}._near_words(the_scope, letters, pattern.distance) n group by 1) n;
    else
      low := sqlir.lowest_word(pattern);
      high := sqlir.past_words(pattern);
      select jsonb_object_agg(w.term, w.count), count(*) into expansion, size
      from (
        select w.term collate "C", sum(w.count) as count
        from {{ ix }}._words_between(the_scope, low, high, letters, kind = 'stray') w
        where not (kind = 'stray' and starts_with(w.term, letters)) and not sqlir.is_hashed(w.word) and sqlir.fits_pattern(w.folded, kind, letters)
{% if index.analyzer != "whitespace" %}
          -- Unless the letters span a joiner, one of a compound's own words has them.
          and not (sqlir.has_joiner(w.word) and sqlir.fits_pattern(w.word, kind, letters))
{% endif %}
        group by 1
        having sum(w.count) > 0
        limit sqlir.max_expansion() + 1
      ) w;
    end if;
    total := sqlir.count_expansion(pattern, size, total);
    expansions := expansions || coalesce(expansion, '{}');
  end loop;
  return (select jsonb_object_agg(e.key, e.expansion) from unnest(keys, expansions) e (key, expansion));
end
{% endfilter %};
