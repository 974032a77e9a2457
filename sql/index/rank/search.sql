{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{# Reading so many blocks of words costs less than looking for each length. #}
{% set few_blocks = 8 %}
-- What `search` reads from the index. sql/runtime/search does the rest.

-- The shortest values that begin with a sqlir.value_word. A few letters can begin thousands, so where a segment has lists
-- for typos, those are read length by length. They lack the scripts without spaces, which count only once some is typed.
create function {{ ix }}._shortest_values(the_scope {{ scope.type }}, prefix text) returns text[]
language plpgsql stable as {% filter body %}
declare
  past constant text := sqlir.past(prefix);
  has_spelling constant boolean := sqlir.has_spelling(prefix, {{ analyzer }});
  shelved constant int[] := array(
    select s.id from {{ ix }}._segments s
    where {{ m.in_scope("s", "the_scope") }} and has_spelling and not sqlir.is_masked()
      and (select true from {{ ix }}._words b where b.segment = s.id and b.last >= prefix collate "C" and b.last < past collate "C" offset {{ few_blocks }} limit 1)
      and (select true from {{ ix }}._spellings b where b.segment = s.id limit 1));
begin
  return array(
    with others as materialized (select * from {{ ix }}._words_between(the_scope, prefix, past, prefix, false, shelved))
    select sqlir.value_of(v.term)
    from (
      select generate_series(length(prefix), sqlir.longest_value_word()) where shelved <> '{}'
      union select length(o.folded) from others o
      order by 1
    ) l (size),
    lateral (
      select w.term
      from (
        select o.term, o.count from others o where length(o.folded) = l.size
        union all
        select f.term, f.count
        from unnest(shelved) s (id),
          lateral (
            select unnest(string_to_array(b.folded, ' ')) as folded
            from {{ v.blocks("_spellings", "b.segment = s.id and b.letters = l.size and b.third = 0", "prefix", "past") | indent(12) }} b
          ) c,
          lateral (select * from {{ ix }}._stored_forms(s.id, c.folded) where starts_with(c.folded, prefix) offset 0) f
      ) w
      where sqlir.has_spelling(w.term, {{ analyzer }}) = has_spelling
      group by w.term
      having sum(w.count) > 0
      order by w.term collate "C"
    ) v
    limit {{ search.MAX_VALUES + 1 }});
end
{% endfilter %};

-- The values that begin with the typed one. If there is none, those that it may be a typo of.
create function {{ ix }}._values_like(the_scope {{ scope.type }}, typed sqlir.typed_value) returns text[]
language plpgsql stable as {% filter body %}
declare
  word constant text := sqlir.value_word(typed.value);
  found_values text[] := '{}';
begin
  if typed.is_unfinished then
    found_values := {{ ix }}._shortest_values(the_scope, word);
  end if;
  if typed.is_fuzzy and found_values = '{}' then
    found_values := array(
      select sqlir.value_of(n.term) from {{ ix }}._near_words(the_scope, word, sqlir.usual_edits(typed.value)) n order by n.edits fetch first row with ties);
  end if;
  return found_values;
end
{% endfilter %};

-- The first stage: the query, with clauses for the values that it may name.
create function {{ ix }}._weigh_with_values(q {{ ix }}._search, asked sqlir.parsed_query, model sqlir.model, query text, syntax text)
returns {{ ix }}._ranking
language plpgsql stable as {% filter body %}
declare
  typed constant sqlir.typed_value := sqlir.typed_value(query, syntax, asked, {{ v.field_names() }}, {{ analyzer }}, {{ stop_words }});
  others text[];
  questions sqlir.clause[];
  widened sqlir.parsed_query := asked;
  ranking {{ ix }}._ranking;
begin
  if typed.value is not null and asked.terms <> '{}' then
    if typed.is_unfinished or typed.is_fuzzy then
      others := {{ ix }}._values_like(q.scope, typed);
{# With a language column, the finished word has another term in each language. #}
{% if not index.language_column %}
      questions := sqlir.value_questions(typed, others);
      others := case when questions is null then others else sqlir.held_values(questions, {{ ix }}._expand(q.scope, questions)) end;
{% endif %}
    end if;
    widened := sqlir.with_values(asked, typed, others);
  end if;
  -- Unless some row has one of the values, the formula is that of bm25, which has a quicker scorer.
  model.name := 'bm25';
  model.is_reranked := asked.terms <> '{}';
  ranking := {{ ix }}._weigh(q, widened, model);
  if cardinality(asked.qtf) < any ((ranking.scorer).clauses) then
    model.name := 'search';
    ranking.scorer := sqlir.weigh(model, (ranking.scorer).weights, widened, ranking.stats);
    -- A value adds no match.
    ranking.asked.program := coalesce(asked.program, sqlir.any_term(asked));
  end if;
  return ranking;
end
{% endfilter %};

create function {{ ix }}._texts_of(buffered {{ ix }}._buffered[], ids bigint[]) returns sqlir.texts
language plpgsql stable as {% filter body %}
declare
  texts sqlir.texts;
begin
  select array_agg(coalesce(d.terms, (buffered[-w.id]).terms)), array_agg(array[{{ m.each(fields, "coalesce(d.length_@, (buffered[-w.id]).length_@)") }}])
  into texts
  from (select unnest(ids) as id) w
  left join lateral (select * from {{ ix }}._documents_of(array[w.id]) offset 0) d on true;
  return texts;
end
{% endfilter %};

-- The second stage. `best` has at least the `top` best documents of the first stage, and `head` those that are read, by
-- score and then key. They are the same for any `top` and `collapse`.
create function {{ ix }}._read_best(
  ranking {{ ix }}._ranking, top bigint, filter jsonb, among {{ key_type }}[],
  out best sqlir.scored, out buffered {{ ix }}._buffered[], out head sqlir.scored, out signals sqlir.signals
)
language plpgsql stable as {% filter body %}
declare
  matches record;
begin
  ranking.scorer.collapse := null;
  matches := {{ ix }}._best_matches(ranking, case when top < {{ search.DEPTH }} then {{ search.DEPTH }} else top end, filter, among);
  best := matches.best;
  buffered := matches.buffered;
  head := case when cardinality(best.ids) > 2 * {{ search.DEPTH }} then sqlir.keep_best(null, best, {{ search.DEPTH }}) else best end;
  select array_agg(h.id), array_agg(h.score) into head.ids, head.scores
  from (select * from {{ ix }}._with_keys(buffered, head.ids, head.scores) h order by h.score desc, {{ m.each(keys, "h.@") }} limit {{ search.DEPTH }}) h;
  if head.ids is not null then
    signals := sqlir.signals(ranking.scorer, ranking.asked, ranking.stats, {{ ix }}._texts_of(buffered, head.ids), head.scores);
    head.scores := signals.scores;
  end if;
end
{% endfilter %};

-- As _best_matches, after both stages.
create function {{ ix }}._reranked_matches(
  ranking {{ ix }}._ranking, top bigint, filter jsonb, among {{ key_type }}[], out best sqlir.scored, out buffered {{ ix }}._buffered[]
)
language plpgsql stable as {% filter body %}
declare
  collapse constant int := (ranking.scorer).collapse;
  read constant record := {{ ix }}._read_best(ranking, case when collapse is null then top else 0 end, filter, among);
{% if filters %}
  rest record;
  q {{ ix }}._search := ranking.q;
{% endif %}
begin
  best := read.head;
  buffered := read.buffered;
  if collapse is null and cardinality((read.best).ids) > {{ search.DEPTH }} then
    best := sqlir.add_scored(best, sqlir.select_scored(read.best, best.ids, false));
  end if;
{% if filters %}
  if collapse is not null then
    -- The rows that were read outrank all others. Any value that none of them has keeps its row from the first stage.
    if cardinality(best.ids) = {{ search.DEPTH }} then
      rest := {{ ix }}._best_matches(ranking, top, filter, among);
      best := sqlir.add_scored(best, sqlir.select_scored(sqlir.after_buffered(rest.best, cardinality(buffered)), best.ids, false));
      buffered := buffered || rest.buffered;
    end if;
    q.buffered := buffered;
    best := {{ ix }}._collapsed(q, collapse, best, null);
  end if;
{% endif %}
end
{% endfilter %};

-- What each signal adds to one row. Nothing, unless it is among those that are read.
create function {{ ix }}._signal_shares(ranking {{ ix }}._ranking, wanted {{ key_type }}, filter jsonb, among {{ key_type }}[])
returns table (signal text, share float8)
language plpgsql stable as {% filter body %}
declare
  read constant record := {{ ix }}._read_best(ranking, 0, filter, among);
  ids constant bigint[] := (read.head).ids;
begin
  return query select * from sqlir.signal_shares(read.signals, array_position(ids, ({{ ix }}._ids_among(read.buffered, ids, array[wanted]))[1]));
end
{% endfilter %};
