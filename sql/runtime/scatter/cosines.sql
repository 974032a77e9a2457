{# Each match of a cosine sends all its terms to the coordinator. #}
{% set max_cosines = 100000 %}
-- tfidf's cosines over several members.

-- A tf-idf norm needs the summed df of each of the row's terms, and no member has a bound for it. So the members give the
-- dot product and the terms of every match, and the coordinator divides.
create or replace function sqlir.federated_cosines(federation sqlir.federation, ranking sqlir.federated_ranking) returns sqlir.reply[]
language plpgsql stable as $$
declare
  requests sqlir.request[] := ranking.requests;
  matches constant bigint := sqlir.count_federated(federation, requests, false);
  hits sqlir.federated_hits;
  cosines sqlir.scored;
  replies sqlir.reply[];
  divided record;
begin
  if matches > {{ max_cosines }} then
    raise exception 'a tf-idf cosine over "%" reads every match, and the query has %, where the limit is {{ max_cosines }}: narrow it, or use another model',
      federation.name, matches using errcode = 'program_limit_exceeded';
  end if;
  for place in 1..cardinality(requests) loop
    requests[place].scorer.query_norm := null;
  end loop;
  replies := sqlir.ask_best(federation, requests, 'vectors', null);
  hits := sqlir.with_terms(sqlir.merge_rows(federation, replies, null), replies);
  cosines := sqlir.cosines(ranking.scorer, sqlir.as_scored(hits), hits.places, hits.tfs, sqlir.federated_dfs(federation, hits.terms));
  for divided in
    select hits.members[c.id] as member, array_agg(c.score order by hits.own_places[c.id]) as scores
    from (select unnest(cosines.ids) as id, unnest(cosines.scores) as score) c
    group by 1
  loop
    replies[divided.member].scores := divided.scores;
  end loop;
  return replies;
end
$$;

-- Adds the boosts to the cosines of all matches. They are the scores of a query whose terms weigh nothing.
create or replace function sqlir.add_boosts(federation sqlir.federation, ranking sqlir.federated_ranking, cosines sqlir.reply[]) returns sqlir.reply[]
language plpgsql stable as $$
declare
  requests sqlir.request[];
  asked sqlir.parsed_query := ranking.asked;
  scorer sqlir.scorer;
  boosts sqlir.reply[];
  by_key jsonb;
begin
  if not exists (select from unnest(ranking.requests) r where r.boost is not null) then
    return cosines;
  end if;
  asked.boosts := array_fill(0::float8, array[cardinality(asked.boosts)]);
  scorer := sqlir.weigh((ranking.scorer).model, (ranking.scorer).weights, asked, ranking.stats);
  scorer.query_norm := null;
  requests := (sqlir.with_scorer(federation, ranking, scorer)).requests;
  for place in 1..cardinality(requests) loop
    requests[place].collapse := null;
    requests[place].columns := null;
  end loop;
  boosts := sqlir.ask_best(federation, requests, 'hits', null);
  for place in 1..cardinality(cosines) loop
    by_key := (select jsonb_object_agg(b.key::text, b.score) from unnest(boosts[place].keys, boosts[place].scores) b (key, score));
    cosines[place].scores := array(
      select sqlir.printable(c.score + (by_key -> c.key::text)::float8) from unnest(cosines[place].keys, cosines[place].scores) c (key, score));
  end loop;
  return cosines;
end
$$;
