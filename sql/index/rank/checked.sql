{% import "index/macros.sql" as m with context %}
{# Costs that decide between ways to the same result, as measured on short passages. #}
{# Ranking once more costs as much as reading this many stored terms for a phrase, and finding a document so many. #}
{% set ranking_cost, document_cost = 60000, 100 %}
{# A place in a ranking costs as much as looking up this many keys, or as reading so many documents for a phrase. #}
{% set keys_per_place, documents_per_place = 5, 4 %}
{# A round that narrows the search needs to go less deep than one that does not. #}
{% set boosted_deepening, collapsed_deepening = 3, 2 %}
{# A further round costs as much as reading the filter columns of this many documents. #}
{% set documents_per_round = 200 %}
-- _best_matches where more than the scores of terms decides. The filter has been applied.
--
-- Some conditions cost less to check on a few good documents than on all: a phrase of common terms, a program that
-- most good documents pass, a long `among`, and the norm of a cosine. So this ranks somewhat deeper than `top` without
-- them, and checks what it got. If too few are left, it goes deeper, until applying a condition to all documents is the
-- cheaper way. Boosts and `collapse` are applied to those few too. What they show then rules out many documents for the
-- next round.
--
-- Through those checks `best.threshold` stays that of the deeper ranking, which no unseen document reaches. So the
-- result is exact once the score in place `top` is at least that.
create function {{ ix }}._checked_matches(
  ranking {{ ix }}._ranking, top bigint, among {{ key_type }}[], out best sqlir.scored, out buffered {{ ix }}._buffered[]
)
language plpgsql stable as {% filter body %}
declare
  admitted {{ ix }}._search := ranking.q;  -- what passes all but the program
  q {{ ix }}._search;  -- what this round ranks; null once `admitted` has changed
  asked constant sqlir.parsed_query := ranking.asked;
  stats constant sqlir.statistics := ranking.stats;
  scorer sqlir.scorer := ranking.scorer;
  is_cosine constant boolean := scorer.query_norm is not null;
  uses_columns constant boolean := scorer.boosts is not null or scorer.collapse is not null;
  deeper float8 := 1;  -- grows with each round that falls short
  depth float8;  -- the `top` of this round; null for all
  most_to_read bigint;  -- a phrase with more documents to read is left unconfirmed
  is_postponed boolean;  -- the program waits for the best documents
  with_terms record;
{% if filters %}
  kept sqlir.scored;
{% endif %}
begin
  if asked.matches_termless then
    -- A row without any term scores 0, so such rows count only if too few others match.
    if scorer.can_prune and top is not null and not is_cosine and scorer.boosts is null then
      ranking.asked.matches_termless := false;
      with_terms := {{ ix }}._best_matches(ranking, top, null, among);
      best := with_terms.best;
      buffered := with_terms.buffered;
      if (select count(*) from unnest(best.scores) score where score > 0) >= top then
        return;
      end if;
    end if;
    scorer.can_prune := false;
  end if;
  if is_cosine and top is not null then
    scorer.norm_scale := scorer.query_norm * (1 - 1e-9::float8)
      * case when scorer.has_idf then {{ ix }}._norm_ratio(admitted.scope, stats.documents, sqlir.total(stats.df)) else 1 end;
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
      -- Any `unconfirmed` that is not null has the whole program checked below.
      q := admitted;
      q.unconfirmed := case when is_postponed then 0 end;
    -- The last round's `q` is kept, unless confirming all its phrases now costs less than checking the deeper ranking.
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
      depth := 2 * depth + case when is_postponed or q.unconfirmed is null and not is_cosine and scorer.boosts is null then 0 else 10 * deeper end;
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
      deeper := deeper * case when scorer.boosts is null then {{ collapsed_deepening }} else {{ boosted_deepening }} end;
      continue;
    end if;
{% endif %}
    exit when best.threshold is null or best.scores[top] >= best.threshold;
    deeper := deeper * {{ deepening }};
  end loop;
end
{% endfilter %};
