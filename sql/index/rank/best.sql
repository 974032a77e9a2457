{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% import "index/format/key_macros.sql" as k with context %}
{# Costs that decide between ways to the same result, as measured on short passages. #}
{# Pruning costs as much as scoring this many postings, and so many more for each clause. #}
{% set pruning_cost, probe_cost = 130, 60 %}
{# A segment with this many postings is scored by itself, which bounds the hits that are in memory at once. #}
{% set many_postings = 20000 %}
{# Ranking once more costs as much as reading this many stored terms for a phrase, and finding a document so many. #}
{% set ranking_cost, document_cost = 60000, 100 %}
{# A place in a ranking costs as much as looking up this many keys, or as reading so many documents for a phrase. #}
{% set keys_per_place, documents_per_place = 5, 4 %}
{# A round that narrows the search needs to go less deep than one that does not. #}
{% set narrowed_deepening = 3 %}
{# A further round costs as much as reading the filter columns of this many documents. #}
{% set documents_per_round = 200 %}
{# Beyond this many hits, keys are found a segment at a time. #}
{% set many_hits = 300 %}
-- The best rows of a ranking.

-- The documents that score best among those that `q` allows: `top` of them and all that tie with the last, best first.
-- If that leaves few or none out, as with a null `top`, it may give all, in no order. Cosines get upper bounds, and may
-- be more than `top`. Segments come largest first, so that the others start with a high threshold.
-- `best` has documents to compete with.
create function {{ ix }}._best_documents(
  q {{ ix }}._search, asked sqlir.parsed_query, stats sqlir.statistics, scorer sqlir.scorer, top bigint, best sqlir.scored default null
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  -- The df of a multi-term clause leaves out the postings that share a document, so there its cf is the safer guess.
  postings_per_document constant float8 := sqlir.total(case when asked.has_multi_term then stats.cf else stats.df end) / greatest(stats.documents, 1);
  postings float8;
  better sqlir.scored;
  unpruned int[] := '{}';  -- segments that are scored together at the end, with the buffered documents
  stored {{ ix }}._search;
begin
  for place in 1..cardinality(q.segments) loop
    continue when q.sizes[place] = 0 or bit_count(q.masks[place]) = 0 or q.lists[place].docs = '{}';
    postings := postings_per_document * q.sizes[place];
    if scorer.can_prune and top is not null and coalesce(cardinality(q.lists[place].docs) > {{ few_matches }}, true)
      and q.sizes[place] > {{ prunable_segment }} and not {{ m.is_small("q.segments[place]") }}
      and postings >= {{ pruning_cost }} + {{ probe_cost }} * cardinality(scorer.clauses)
    then
      better := {{ ix }}._maxscore(q, asked, scorer, place, postings, best, top);
      if better.ids is not null then
        best := better;
        continue;
      end if;
    end if;
    -- A segment is scored by itself if it has many postings, or may have stored bounds of norms.
    if postings < {{ many_postings }} and (scorer.norm_scale is null or {{ m.is_small("q.segments[place]") }}) then
      unpruned := array_append(unpruned, place);
    else
      stored := q;
      stored.buffered := '{}';
      best := sqlir.merge_scored(scorer, best, {{ ix }}._score_all(stored, asked, scorer, array[place], coalesce(best.threshold, '-infinity')), top);
    end if;
  end loop;
  if unpruned = '{}' and cardinality(q.buffered) = 0 then
    return best;
  end if;
  return sqlir.merge_scored(scorer, best, {{ ix }}._score_all(q, asked, scorer, unpruned, coalesce(best.threshold, '-infinity')), top);
end
{% endfilter %};

-- The best `top` matches and all that tie with the last of them, perhaps with further ones, in no order. Negative
-- ids are places in `buffered`.
--
-- Some conditions cost less to check on a few good documents than on all: a phrase of common terms, a program that
-- most good documents pass, a long `among`, and the norm of a cosine. So this ranks somewhat deeper than `top` without
-- them, and checks what it got. If too few are left, it goes deeper, until applying a condition to all documents is the
-- cheaper way. Boosts and `collapse` are applied to those few too. What they show then rules out many documents for the
-- next round.
--
-- Through those checks `best.threshold` stays that of the deeper ranking, which no unseen document reaches. So the
-- result is exact once the score in place `top` is at least that.
create function {{ ix }}._best_matches(
  ranking {{ ix }}._ranking, top bigint, filter jsonb, among {{ key_type }}[], out best sqlir.scored, out buffered {{ ix }}._buffered[]
)
language plpgsql stable as {% filter body %}
declare
  admitted {{ ix }}._search := ranking.q;  -- what passes all but the program
  q {{ ix }}._search;
  asked constant sqlir.parsed_query := ranking.asked;
  stats constant sqlir.statistics := ranking.stats;
  scorer sqlir.scorer := ranking.scorer;
  is_cosine constant boolean := scorer.query_norm is not null;
  uses_columns constant boolean := scorer.boosts is not null or scorer.collapse is not null;
  deeper float8 := 1;
  depth float8;
  most_to_read bigint;
  is_postponed boolean;  -- the program waits for the best documents
  with_terms record;
{% if filters %}
  kept sqlir.scored;
{% endif %}
begin
  if filter is not null or asked.program is not null then
    admitted := {{ ix }}._admit(admitted, asked.program, filter);
  end if;
  if top = 0 or scorer.clauses = '{}' and not asked.matches_termless then
    return;
  end if;
  top := case when top < stats.documents then top end;
  if asked.matches_termless then
    -- A row without any term scores 0, so such rows count only if too few others match.
    if scorer.can_prune and top is not null and not is_cosine and scorer.boosts is null then
      ranking.asked.matches_termless := false;
      with_terms := {{ ix }}._best_matches(ranking, top, filter, among);
      best := with_terms.best;
      buffered := with_terms.buffered;
      if (select count(*) from unnest(best.scores) score where score > 0) >= top then
        return;
      end if;
    end if;
    scorer.can_prune := false;
  end if;
  if among is null and asked.program is null and not is_cosine and not uses_columns then
    if cardinality(scorer.rivals) >= top then
      best := sqlir.without_rivals({{ ix }}._best_documents(admitted, asked, stats, scorer, top, sqlir.as_rivals(scorer.rivals[:top])));
    else
      best := {{ ix }}._best_documents(admitted, asked, stats, scorer, top);
    end if;
    buffered := admitted.buffered;
    return;
  elsif is_cosine and top is not null then
    scorer.norm_scale := scorer.query_norm * (1 - 1e-9::float8)
      * case when scorer.has_idf then {{ ix }}._norm_ratio(admitted.scope, stats.documents) else 1 end;
  end if;
  loop
    depth := deeper * top;
    if among is not null then
      -- If the keys have nothing to do with the scores, this is deep enough nearly always.
      depth := deeper * (top + 3 * sqrt(top::float8) + 3) * greatest(stats.documents / greatest(cardinality(among), 1), 1);
      if (depth * {{ keys_per_place }} < cardinality(among)) is not true or uses_columns or scorer.clauses = '{}' then
        admitted := {{ ix }}._apply_among(admitted, asked, stats, among);
        among := null;
        deeper := 1;
        q := null;
        continue;
      end if;
    end if;
    most_to_read := {{ ranking_cost }} / ({{ document_cost }} + sqlir.total(stats.tokens) / greatest(stats.documents, 1));
    is_postponed := deeper = 1 and depth < most_to_read and not asked.matches_termless and scorer.can_prune
      and sqlir.is_wide(asked, stats.df, top);
    if asked.program is null or is_postponed then
      q := admitted;
      q.unconfirmed := case when is_postponed then 0 end;
    elsif q.segments is null or q.unconfirmed <= {{ documents_per_place }} * (2 * depth + 10 * deeper) then
      most_to_read := most_to_read + {{ documents_per_place }} * (2 * depth + 10 * deeper);
      q := {{ ix }}._restrict(
        admitted, asked.program, case when not asked.matches_termless then most_to_read end,
        case when not asked.has_multi_term and scorer.clauses <> '{}' then {{ few_matches }} end);
    end if;
    buffered := q.buffered;
    if scorer.clauses = '{}' and not uses_columns then
      -- Every match scores 0, so the keys decide.
      best.ids := {{ ix }}._first_by_key(q, top) || array(select -generate_series(1::bigint, cardinality(buffered)));
      best.scores := array_fill(0::float8, array[cardinality(best.ids)]);
      return;
{% if filters %}
    elsif scorer.clauses = '{}' then
      best := {{ ix }}._best_by_columns(q, scorer, top);
      return;
{% endif %}
    elsif uses_columns and not asked.matches_termless and sqlir.total(stats.df) - {{ documents_per_round }} < depth then
      depth := null;
    elsif q.unconfirmed is not null or is_cosine or uses_columns then
      depth := 2 * depth + case when is_postponed then 0 else 10 * deeper end;
    elsif among is null then
      depth := top;
    end if;

    best := {{ ix }}._best_documents(q, asked, stats, scorer, case when depth < stats.documents then depth::bigint end);
    exit when among is null and q.unconfirmed is null and not is_cosine and not uses_columns;
    if among is not null then
      best := sqlir.select_scored(best, {{ ix }}._ids_among(buffered, best.ids, among), true);
    end if;
    if q.unconfirmed is not null then
      best := sqlir.select_scored(best, {{ ix }}._ids_matching(asked.program, best.ids), true);
    end if;
    if is_cosine then
      best := {{ ix }}._cosines(q, scorer, best, case when not uses_columns then top end);
    end if;
{% if filters %}
    if uses_columns then
      best := {{ ix }}._boosted(q, scorer.boosts, best);
      kept := {{ ix }}._collapsed(q, scorer.collapse, sqlir.unite_scored(kept, best), top);
      if best.threshold is null or kept.threshold >= best.threshold then
        best := kept;
        return;
      end if;
      admitted := {{ ix }}._narrow_by_columns(admitted, scorer, best, kept.threshold);
      q := null;
      deeper := deeper * {{ narrowed_deepening }};
      continue;
    end if;
{% endif %}
    exit when best.threshold is null or best.scores[top] >= best.threshold;
    deeper := deeper * {{ deepening }};
  end loop;
end
{% endfilter %};

-- The best rows under their keys, best first and ties by key.
create function {{ ix }}._best_hits(
  ranking {{ ix }}._ranking, top bigint, filter jsonb, among {{ key_type }}[], boost jsonb default null, collapse text default null
) returns setof {{ ix }}.hit
language plpgsql stable as {% filter body %}
declare
  matches record;
  best sqlir.scored;
  buffered {{ ix }}._buffered[];
begin
  {{ r.check_top() | indent(2) }}
  if boost is not null or collapse is not null then
    ranking.scorer := {{ ix }}._with_columns(ranking.scorer, boost, collapse);
  end if;
  if ((ranking.scorer).model).is_reranked then
    matches := {{ ix }}._reranked_matches(ranking, top, filter, among);
  else
    matches := {{ ix }}._best_matches(ranking, top, filter, among);
  end if;
  best := matches.best;
  buffered := matches.buffered;
  if cardinality(best.ids) <= {{ many_hits }} then
    return query
    select {{ m.each(keys, "h.@") }}, sqlir.printable(h.score) from {{ ix }}._with_keys(buffered, best.ids, best.scores) h
    order by h.score desc, {{ m.each(keys, "h.@") }}
    limit top;
  elsif best.ids is not null then
    return query
    select {{ m.each(keys, "h.@") }}, sqlir.printable(h.score)
    from (
      select {{ m.segment_of("b.id") }} as segment, array_agg({{ m.doc_of("b.id") }}) as docs, array_agg(b.score) as scores
      from (select unnest(best.ids) as id, unnest(best.scores) as score) b
      group by 1
    ) g,
    lateral (
      {{ k.keys_of("g.segment", "g.docs", {"score": "g.scores"}, "buffered") | indent(6) }}
    ) h
    order by h.score desc, {{ m.each(keys, "h.@") }}
    limit top;
  end if;
end
{% endfilter %};
