{% import "index/macros.sql" as m with context %}
-- RM3: a ranking's query, widened by the terms of its best rows. Those come from all matches, so that `filter` and
-- `among` change no score.
create function {{ ix }}._widen(ranking {{ ix }}._ranking, model sqlir.model, query text, syntax text, operator text) returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  matches constant record := {{ ix }}._best_matches(ranking, model.feedback_docs, null, null);
  best sqlir.scored := matches.best;
  q {{ ix }}._search := ranking.q;
  feedback record;
begin
  q.buffered := matches.buffered;
  select array_agg(b.id), array_agg(b.score) into best.ids, best.scores
  from (
    select * from {{ ix }}._with_keys(q.buffered, best.ids, best.scores) b
    where b.score > 0
    order by b.score desc, {{ m.each(keys, "b.@") }}
    limit model.feedback_docs
  ) b;
  select f.* into feedback
  from {{ ix }}._vectors(q, best.ids) v, sqlir.feedback_terms(model, ranking.asked, ranking.stats, best, v.ids, v.terms, v.tfs, v.dfs) f;
  return sqlir.widen(model, ranking.asked, feedback.added, feedback.amounts,
    case when sqlir.takes_stand_in(syntax, operator) then {{ ix }}._read_query(q, sqlir.with_stand_in(query, syntax), syntax, operator) end);
end
{% endfilter %};
