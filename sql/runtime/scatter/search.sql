-- Both stages of `search` over several members, as index/rank/search.sql has them for one.

-- A member gives the values that begin with the typed one, or else those that are fewest edits away. So do all together.
create or replace function sqlir.federated_values(federation sqlir.federation, typed sqlir.typed_value) returns text[]
language plpgsql stable as $$
declare
  request sqlir.request;
  others text[];
  questions sqlir.clause[];
begin
  request.step := 'values';
  request.options := to_jsonb(typed);
  others := array(
    select v.value
    from (select unnest(r.labels) as value from unnest(sqlir.ask_all(federation, request)) r) v
    order by case when typed.is_unfinished and starts_with(v.value, typed.value) then 0 else greatest(sqlir.edits(v.value, typed.value collate "C"), 1) end
    fetch first row with ties);
  questions := sqlir.value_questions(typed, others);
  return case when questions is null then others else sqlir.held_values(questions, sqlir.federated_expansions(federation, questions)) end;
end
$$;

create or replace function sqlir.weigh_federated_values(federation sqlir.federation, model sqlir.model, asked sqlir.parsed_query, query text, syntax text)
returns sqlir.federated_ranking
language plpgsql stable as $$
declare
  typed constant sqlir.typed_value := sqlir.typed_value(
    query, syntax, asked, federation.fields, federation.members[1].analyzer, nullif(federation.members[1].stop_words, '{}'));
  widened sqlir.parsed_query := asked;
  ranking sqlir.federated_ranking;
  requests sqlir.request[];
begin
  if typed.value is not null and asked.terms <> '{}' then
    widened := sqlir.with_values(asked, typed, case when typed.is_unfinished or typed.is_fuzzy then sqlir.federated_values(federation, typed) end);
  end if;
  model.name := 'bm25';
  ranking := sqlir.weigh_federated(federation, model, widened);
  if (cardinality(asked.qtf) < any ((ranking.scorer).clauses)) is not true then
    return ranking;
  end if;
  -- A value adds no match.
  model.name := 'search';
  widened.program := coalesce(asked.program, sqlir.any_term(asked));
  requests := sqlir.requests_for(federation, 'hits', widened);
  for place in 1..cardinality(requests) loop
    ranking.requests[place].asked := requests[place].asked;
  end loop;
  return sqlir.with_scorer(federation, ranking, sqlir.weigh(model, (ranking.scorer).weights, widened, ranking.stats));
end
$$;

-- The ranking with one entry for each field of the federation, in place of one for each field of each member. Where members
-- weigh a field differently, it has the highest of those weights.
create or replace function sqlir.by_federation_field(federation sqlir.federation, ranking sqlir.federated_ranking) returns sqlir.federated_ranking
language plpgsql stable as $$
declare
  tokens float8[];
  weights float8[];
  number int := 0;
  member sqlir.member;
  name text;
  field int;
begin
  foreach member in array federation.members loop
    foreach name in array member.fields loop
      number := number + 1;
      field := array_position(federation.fields, name);
      tokens[field] := coalesce(tokens[field], 0) + (ranking.stats).tokens[number];
      weights[field] := greatest(weights[field], (ranking.scorer).weights[number]);
    end loop;
  end loop;
  ranking.stats.tokens := tokens;
  ranking.scorer.weights := weights;
  return ranking;
end
$$;

-- The members' best rows, of which the best of all have their scores from the second stage.
create or replace function sqlir.rerank_federated(federation sqlir.federation, ranking sqlir.federated_ranking, top bigint) returns sqlir.reply[]
language plpgsql stable as $$
declare
  replies sqlir.reply[] := sqlir.ask_best(federation, ranking.requests, 'texts', top);
  head constant sqlir.federated_hits := sqlir.merge_rows(federation, replies, {{ search.DEPTH }});
  reply sqlir.reply;
  place int;
  own_fields text[];
  field_texts text[];
  field int;
  text_of_row text[];
  lengths_of_row int[];
  texts sqlir.texts;
  scores float8[];
begin
  if head.keys is null then
    return replies;
  end if;
  for n in 1..cardinality(head.keys) loop
    reply := replies[head.members[n]];
    place := array_position(reply.places, head.own_places[n]::bigint);
    own_fields := federation.members[head.members[n]].fields;
    field_texts := string_to_array(reply.labels[place], E'\t');
    for federation_field in 1..cardinality(federation.fields) loop
      field := array_position(own_fields, federation.fields[federation_field]);
      text_of_row[federation_field] := coalesce(field_texts[field], ' ');
      lengths_of_row[federation_field] := coalesce(reply.lengths[place][field], 0);
    end loop;
    texts.terms := texts.terms || array_to_string(text_of_row, E'\t');
    texts.lengths := texts.lengths || array[lengths_of_row];
    scores[n] := reply.counts[place];
  end loop;
  ranking := sqlir.by_federation_field(federation, ranking);
  scores := (sqlir.signals(ranking.scorer, ranking.asked, ranking.stats, texts, scores)).scores;
  for n in 1..cardinality(head.keys) loop
    replies[head.members[n]].scores[head.own_places[n]] := sqlir.printable(scores[n]);
  end loop;
  return replies;
end
$$;
