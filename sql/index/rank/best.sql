{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% import "index/format/key_macros.sql" as k with context %}
{# Costs that decide between ways to the same result, as measured on short passages. #}
{# Pruning costs as much as scoring this many postings, and so many more for each clause. #}
{% set pruning_cost, probe_cost = 130, 60 %}
{# A segment with this many postings is scored by itself, which bounds the hits that are in memory at once. #}
{% set many_postings = 20000 %}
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
  -- The df of a multi-term clause leaves out the postings that share a document, so its cf is the safer guess.
  postings_per_document constant float8 :=
    coalesce(q.postings_per_document, sqlir.total(case when asked.has_multi_term then stats.cf else stats.df end) / greatest(stats.documents, 1));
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
create function {{ ix }}._best_matches(
  ranking {{ ix }}._ranking, top bigint, filter jsonb, among {{ key_type }}[], out best sqlir.scored, out buffered {{ ix }}._buffered[]
)
language plpgsql stable as {% filter body %}
declare
  checked record;
begin
  if filter is not null or (ranking.asked).program is not null then
    ranking.q := {{ ix }}._admit(ranking.q, (ranking.asked).program, filter);
  end if;
  if top = 0 or (ranking.scorer).clauses = '{}' and not (ranking.asked).matches_termless then
    return;
  end if;
  top := case when top < (ranking.stats).documents then top end;
  if (ranking.asked).matches_termless
    or num_nonnulls(among, (ranking.asked).program, (ranking.scorer).query_norm, (ranking.scorer).boosts, (ranking.scorer).collapse) > 0
  then
    checked := {{ ix }}._checked_matches(ranking, top, among);
    best := checked.best;
    buffered := checked.buffered;
    return;
  elsif cardinality((ranking.scorer).rivals) >= top then
    best := sqlir.without_rivals(
      {{ ix }}._best_documents(ranking.q, ranking.asked, ranking.stats, ranking.scorer, top, sqlir.as_rivals((ranking.scorer).rivals[:top])));
  else
    best := {{ ix }}._best_documents(ranking.q, ranking.asked, ranking.stats, ranking.scorer, top);
  end if;
  buffered := (ranking.q).buffered;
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
