-- Rankings over several members.

create or replace function sqlir.only_keys(given jsonb, names text[]) returns jsonb
language sql immutable parallel safe as $$
  select given - array(select jsonb_object_keys(given - names))
$$;

-- The part of the caller's field weights that each member knows.
create or replace function sqlir.own_weights(federation sqlir.federation, given jsonb, own_fields text[]) returns jsonb
language plpgsql stable as $$
begin
  if given - federation.fields <> '{}' then
    raise exception 'weights names the field "%", which no member of "%" has: use %',
      (select min(k) from jsonb_object_keys(given - federation.fields) k), federation.name, array_to_string(federation.fields, ', ')
      using errcode = 'invalid_parameter_value';
  end if;
  return sqlir.only_keys(given, own_fields);
end
$$;

-- Gives the scorer to every member, with that one's own weights.
create or replace function sqlir.with_scorer(federation sqlir.federation, ranking sqlir.federated_ranking, scorer sqlir.scorer) returns sqlir.federated_ranking
language plpgsql stable as $$
declare
  requests sqlir.request[] := ranking.requests;
begin
  ranking.scorer := scorer;
  for place in 1..cardinality(requests) loop
    scorer.weights := (requests[place].scorer).weights;
    if (scorer.model).index is not null then
      scorer.model.index := federation.members[place].index;
    end if;
    requests[place].scorer := scorer;
  end loop;
  ranking.requests := requests;
  return ranking;
end
$$;

-- Those of two collections together. Each weighs its fields as it does alone, so the sum has the fields of both.
create or replace function sqlir.add_statistics(stats sqlir.statistics, other sqlir.statistics) returns sqlir.statistics
language plpgsql immutable parallel safe as $$
declare
  df float8[] := stats.df;
  cf float8[] := stats.cf;
begin
  for clause in 1..cardinality(df) loop
    df[clause] := df[clause] + other.df[clause];
    cf[clause] := cf[clause] + other.cf[clause];
  end loop;
  stats.documents := stats.documents + other.documents;
  stats.bytes := stats.bytes + other.bytes;
  stats.tokens := stats.tokens || other.tokens;
  stats.df := df;
  stats.cf := cf;
  return stats;
end
$$;

-- The first round: the members' statistics, and the model made ready under their sum.
create or replace function sqlir.weigh_federated(federation sqlir.federation, model sqlir.model, asked sqlir.parsed_query) returns sqlir.federated_ranking
language plpgsql stable as $$
declare
  requests sqlir.request[] := sqlir.requests_for(federation, 'hits', asked);
  request sqlir.request;
  questions sqlir.request[];
  replies sqlir.reply[];
  reply sqlir.reply;
  stats sqlir.statistics;
  weights float8[];
  scorer sqlir.scorer;
begin
  -- A term's df and cf are those of whole rows, so a member counts it even for a field that it lacks.
  request.step := 'statistics';
  request.scope := federation.scope;
  request.asked := asked;
  scorer.model := model;
  for place in 1..cardinality(requests) loop
    if model.weights is not null then
      scorer.model.weights := sqlir.own_weights(federation, model.weights, federation.members[place].fields);
    end if;
    request.scorer := scorer;
    request.asked.fields := (requests[place].asked).fields;
    questions[place] := request;
  end loop;
  replies := sqlir.ask(federation, questions);

  stats := replies[1].stats;
  weights := replies[1].weights;
  for place in 2..cardinality(replies) loop
    stats := sqlir.add_statistics(stats, replies[place].stats);
    weights := weights || replies[place].weights;
  end loop;
  if model.needs_vocabulary then
    stats.vocabulary := sqlir.federated_vocabulary_size(federation);
  end if;

  for place in 1..cardinality(requests) loop
    request := requests[place];
    reply := replies[place];
    request.stats := reply.stats;
    request.segments := reply.segments;
    request.scorer.weights := reply.weights;
    requests[place] := request;
  end loop;
  return sqlir.with_scorer(federation, row(asked, stats, null, requests), sqlir.weigh(model, weights, asked, stats));
end
$$;

-- `requests`, with `boost` and `collapse`. In a member that lacks a column its values are NULL.
create or replace function sqlir.use_columns(federation sqlir.federation, requests sqlir.request[], boost jsonb, collapse text) returns sqlir.request[]
language plpgsql stable as $$
declare
  names text[];
begin
  if jsonb_typeof(boost) = 'object' then
    perform sqlir.single_valued_filter('boost', jsonb_object_keys(boost), federation.name, federation.filters, federation.filter_kinds);
  end if;
  if collapse is not null then
    perform sqlir.single_valued_filter('collapse', collapse, federation.name, federation.filters, federation.filter_kinds);
  end if;
  for place in 1..cardinality(requests) loop
    names := federation.members[place].filters;
    requests[place].boost := case when jsonb_typeof(boost) = 'object' then nullif(sqlir.only_keys(boost, names), '{}') else boost end;
    if collapse is not null then
      requests[place].collapse := case when collapse = any (names) then collapse end;
      requests[place].columns := array[collapse];
    end if;
  end loop;
  return requests;
end
$$;

-- The second round: each member's best `top`. Shards work at the same time. The members of a group take turns, so each
-- need only give what can compete with the rows so far. Rounding those scores is harmless, since an earlier member wins a tie.
create or replace function sqlir.ask_best(federation sqlir.federation, requests sqlir.request[], step text, top bigint) returns sqlir.reply[]
language plpgsql stable as $$
declare
  request sqlir.request;
  replies sqlir.reply[];
  rivals float8[];
begin
  for place in 1..cardinality(requests) loop
    request := requests[place];
    request.step := step;
    request.top := top;
    if federation.key_type is not null then
      requests[place] := request;
      continue;
    end if;
    -- Rows that collapse into one take one place. Matches without terms are found another way.
    if place > 1 and top is not null and request.columns is null and (request.asked).matches_termless is not true then
      request.scorer.rivals := case
        when place = 2 and step <> 'texts' then replies[1].scores
        else sqlir.highest(rivals || replies[place - 1].scores, greatest(top, {{ search.DEPTH }}))
      end;
      rivals := (request.scorer).rivals;
    end if;
    replies[place] := sqlir.answer(federation.members[place], request);
  end loop;
  return coalesce(replies, sqlir.ask(federation, requests, is_last => step <> 'vectors'));
end
$$;

create or replace function sqlir.highest(scores float8[], top bigint) returns float8[]
language plpgsql immutable parallel safe as $$
begin
  return array(select unnest(scores) order by 1 desc limit top);
end
$$;

-- `hits` with their terms, which are in `replies`.
create or replace function sqlir.with_terms(hits sqlir.federated_hits, replies sqlir.reply[]) returns sqlir.federated_hits
language plpgsql stable as $$
declare
  places constant jsonb := (
    select jsonb_object_agg(concat(h.member, ' ', h.own_place), h.place)
    from unnest(hits.members, hits.own_places) with ordinality h (member, own_place, place));
begin
  select array_agg(t.place), array_agg(t.term), array_agg(t.tf) into hits.places, hits.terms, hits.tfs
  from (
    select (places -> concat(t.member, ' ', t.place))::bigint as place, t.term, t.tf
    from (select r.ordinality as member, unnest(r.places) as place, unnest(r.labels) as term, unnest(r.counts) as tf from unnest(replies) with ordinality r) t
  ) t
  where t.place is not null;
  return hits;
end
$$;

-- Rows as a set of scored documents, whose ids are their places.
create or replace function sqlir.as_scored(hits sqlir.federated_hits) returns sqlir.scored
language plpgsql immutable parallel safe as $$
declare
  scored sqlir.scored;
begin
  scored.ids := array(select generate_series(1, cardinality(hits.keys)));
  scored.scores := hits.scores;
  return scored;
end
$$;

-- RM3's query, as an index's _widen gives it.
create or replace function sqlir.widen_federated(federation sqlir.federation, model sqlir.model, ranking sqlir.federated_ranking, query text, syntax text, operator text)
returns sqlir.parsed_query
language plpgsql stable as $$
declare
  replies constant sqlir.reply[] := sqlir.ask_best(federation, ranking.requests, 'vectors', model.feedback_docs);
  hits constant sqlir.federated_hits := sqlir.with_terms(sqlir.merge_rows(federation, replies, model.feedback_docs), replies);
  feedback constant record := sqlir.feedback_terms(
    model, ranking.asked, ranking.stats, sqlir.as_scored(hits), hits.places, hits.terms, hits.tfs, sqlir.federated_dfs(federation, hits.terms));
begin
  return sqlir.widen(model, ranking.asked, feedback.added, feedback.amounts,
    case when sqlir.takes_stand_in(syntax, operator) then sqlir.read_federated(federation, sqlir.with_stand_in(query, syntax), syntax, operator, false) end);
end
$$;

-- The best rows, and perhaps further ones. The caller sorts them: only its statement knows the type by which the keys of shards
-- tie, and so need not be planned each time.
create or replace function sqlir.rank_federated(
  federation sqlir.federation, model sqlir.model, asked sqlir.parsed_query, query text, top bigint, syntax text, operator text,
  filter jsonb, among jsonb, boost jsonb, collapse text
) returns sqlir.federated_hits
language plpgsql stable as $$
declare
  ranking sqlir.federated_ranking;
  replies sqlir.reply[];
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
  ranking := case
    when model.name = 'search' then sqlir.weigh_federated_values(federation, model, asked, query, syntax)
    else sqlir.weigh_federated(federation, model, asked)
  end;
  if model.feedback_docs is not null then
    ranking := sqlir.weigh_federated(federation, model, sqlir.widen_federated(federation, model, ranking, query, syntax, operator));
  end if;
  if filter is not null or among is not null then
    ranking.requests := sqlir.narrow_requests(federation, ranking.requests, filter, among);
  end if;
  if boost is not null or collapse is not null then
    ranking.requests := sqlir.use_columns(federation, ranking.requests, boost, collapse);
  end if;
  replies := case
    when model.name = 'search' and asked.terms <> '{}' then sqlir.rerank_federated(federation, ranking, top)
    when (ranking.scorer).has_idf then sqlir.add_boosts(federation, ranking, sqlir.federated_cosines(federation, ranking))
    else sqlir.ask_best(federation, ranking.requests, 'hits', top)
  end;
  return case
    when collapse is not null then sqlir.merge_rows(federation, replies, top, is_collapsed => true)
    else sqlir.rows_by_score(replies, case when federation.key_type is null then top end)
  end;
end
$$;
