{% import "index/macros.sql" as m with context %}
-- RM3: a ranking's query, widened by the terms of its best rows. Those come from all matches, so that `filter` and
-- `among` change no score.
create function {{ ix }}._widen(ranking {{ ix }}._ranking, model sqlir.model, query text, syntax text, operator text) returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  stand_in constant text := '70707070707070707070';
  matches constant record := {{ ix }}._best_matches(ranking, model.feedback_docs, null, null);
  best sqlir.scored := matches.best;
  q {{ ix }}._search := ranking.q;
  asked sqlir.parsed_query := ranking.asked;
  feedback record;
  beside sqlir.parsed_query;
  step sqlir.clause;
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
  from (select array_agg(v.id) as ids, array_agg(v.term) as terms, array_agg(v.tf) as tfs, array_agg(v.df) as dfs from {{ ix }}._vectors(q, best.ids) v) v,
    sqlir.feedback_terms(model, asked, ranking.stats, best, v.ids, v.terms, v.tfs, v.dfs) f;
  if feedback.added is null or model.original_weight = 1 then
    return asked;
  end if;

  -- The added terms match as a further bare word would, so that + and - stay in force. Under 'and' all is required.
  if operator = 'or' then
    if syntax = 'web' then
      -- An operator at the start is ignored, and must not get an operand now.
      query := regexp_replace(query collate "C", E'^([\\s)]*(AND|OR)(?=[\\s()"]))+', '');
    end if;
    beside := {{ ix }}._read_query(q, stand_in || ' ' || query, syntax, operator);
    asked.program := case when beside.program is not null then '{}'::sqlir.clause[] end;
    foreach step in array coalesce(beside.program, '{}') loop
      if stand_in = any (step.terms) then
        step.terms := array_remove(step.terms, stand_in) || feedback.added;
      end if;
      asked.program := asked.program || step;
    end loop;
    asked.matches_termless := beside.matches_termless;
  elsif asked.program is null then
    asked.program := sqlir.any_term(asked);
  end if;
  asked.boosts := array(select model.original_weight * unnest(asked.boosts));
  return sqlir.add_terms(asked, feedback.added, feedback.amounts);
end
{% endfilter %};
