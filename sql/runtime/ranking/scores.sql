{% import "runtime/ranking/score_macros.sql" as scores %}
{# Sorting costs as much as finding the keys of this many documents. #}
{% set few_to_spare = 16 %}
-- Sets of scored documents.

-- A number far above any likely score, to which summands are rounded: see model_macros.sql. Its last bit is about
-- 1e-13 of such a score, so scores that differ at all still differ when they are written with 15 digits.
create or replace function sqlir.rounding_unit(likely_score float8) returns float8
language sql immutable parallel safe as $$
  select 768 * power(2::float8, ceil(ln(likely_score) / ln(2::float8)))
$$;

{# The power of ten that moves a score's 15th digit to just before the point, from a table: log and power are slow. #}
{% set shift %}('{ {%- for n in range(22, -1, -1) %}1e{{ n }}{{ "," if not loop.last }}{% endfor -%} }'::float8[])[width_bucket(abs(score), '{ {%- for n in range(-8, 15) %}1e{{ n }}{{ "," if not loop.last }}{% endfor -%} }'::float8[])]{% endset %}
-- The nearest number of 15 digits. A client that gets no more digits can then pass a score back and find it equal.
-- The first way is several times as quick, and exact while its power of ten is.
create or replace function sqlir.printable(score float8) returns float8
language sql immutable parallel safe as $$
  select case
    when abs(score) >= 1e-8::float8 and abs(score) < 1e15::float8
    then round(score * {{ shift }})
      / {{ shift }}
    else score::numeric::float8
  end
$$;

-- The best `top` documents of both sets, and all that tie with the last of them, best first.
create or replace function sqlir.keep_best(best sqlir.scored, more sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as $$
begin
  -- A plain limit sorts in a small heap, where one with ties sorts everything.
  if cardinality(more.ids) > 8 * top + 200 then
    more := sqlir.at_least(more, (select unnest(more.scores) order by 1 desc offset top - 1 limit 1));
  end if;
  {% filter indent(2) %}{% call scores.add_to_best(["id", "score", "product"]) %}
select unnest(more.ids) as id, unnest(more.scores) as score, unnest(more.products) as product
  {% endcall %}{% endfilter %}

  best.threshold := best.scores[top];
  return best;
end
$$;

-- Adds documents that were scored in full to the best ones so far. It sorts them only where that leaves enough out.
create or replace function sqlir.merge_scored(scorer sqlir.scorer, best sqlir.scored, more sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as $$
begin
  return case
    when more.ids is null then best
    -- Cosines without stored bounds have far too high ones, which would push better documents out.
    when top is null or scorer.query_norm is not null or best.ids is null and cardinality(more.ids) - {{ few_to_spare }} < top
    then sqlir.add_scored(best, more)
    else sqlir.keep_best(best, more, top)
  end;
end
$$;

create or replace function sqlir.at_least(scored sqlir.scored, least_score float8) returns sqlir.scored
language plpgsql stable as $$
begin
  select array_agg(s.id), array_agg(s.score), array_agg(s.product) filter (where s.product is not null) into scored.ids, scored.scores, scored.products
  from (select unnest(scored.ids) as id, unnest(scored.scores) as score, unnest(scored.products) as product) s
  where s.score >= least_score;
  return scored;
end
$$;

-- Both sets, in no order. They must have no document in common.
create or replace function sqlir.add_scored(scored sqlir.scored, more sqlir.scored) returns sqlir.scored
language plpgsql immutable as $$
begin
  scored.ids := scored.ids || more.ids;
  scored.scores := scored.scores || more.scores;
  scored.products := scored.products || more.products;
  return scored;
end
$$;

create or replace function sqlir.sort_by_id(scored sqlir.scored) returns sqlir.scored
language plpgsql stable as $$
begin
  select array_agg(s.id), array_agg(s.score) into scored.ids, scored.scores
  from (select unnest(scored.ids) as id, unnest(scored.scores) as score order by 1) s;
  return scored;
end
$$;

-- Both sets, in no order. A document that is in both has the score that it has in the first.
create or replace function sqlir.unite_scored(scored sqlir.scored, more sqlir.scored) returns sqlir.scored
language plpgsql stable as $$
begin
  return case when scored.ids is null then more else sqlir.add_scored(scored, sqlir.select_scored(more, scored.ids, false)) end;
end
$$;

-- The documents that are in `ids`, or those that are not, in their order.
create or replace function sqlir.select_scored(scored sqlir.scored, ids bigint[], are_kept boolean) returns sqlir.scored
language plpgsql stable as $$
begin
  select array_agg(s.id), array_agg(s.score), array_agg(s.product) filter (where s.product is not null) into scored.ids, scored.scores, scored.products
  from (select unnest(scored.ids) as id, unnest(scored.scores) as score, unnest(scored.products) as product) s
  where (s.id in (select unnest(ids))) = are_kept;
  return scored;
end
$$;

create or replace function sqlir.add_hits(hits sqlir.hits, more sqlir.hits) returns sqlir.hits
language plpgsql immutable as $$
begin
  hits.ids := hits.ids || more.ids;
  hits.clauses := hits.clauses || more.clauses;
  hits.tfs := hits.tfs || more.tfs;
  hits.lengths := hits.lengths || more.lengths;
  return hits;
end
$$;

create or replace function sqlir.total(numbers float8[]) returns float8
language plpgsql immutable parallel safe as $$
declare
  total float8 := 0;
  number float8;
begin
  foreach number in array numbers loop
    total := total + number;
  end loop;
  return total;
end
$$;

-- What each of a query's clauses adds to the score of the one document that `hits` has.
create or replace function sqlir.shares(scorer sqlir.scorer, hits sqlir.hits, clauses int) returns table (clause int, tf float8, share float8)
language plpgsql stable as $$
declare
  known constant int[] := scorer.clauses;
  hit sqlir.hits := hits;
  tfs float8[];
  shares float8[] := '{}';
  largest int := 1;
  score float8;
begin
  scorer.required := null;
  hit.ids := hits.ids[:1];
  hit.lengths := hits.lengths[:1];
  for place in 1..clauses loop
    tfs[place] := coalesce(hits.tfs[array_position(hits.clauses, place)], 0);
    scorer.clauses := array[place];
    hit.clauses := array[place];
    hit.tfs := tfs[place:place];
    shares[place] := coalesce(case when place = any (known) then (sqlir.score(scorer, hit, '-infinity', '-infinity')).scores[1] end, 0);
    largest := case when abs(shares[place]) > abs(shares[largest]) then place else largest end;
  end loop;
  -- So that they add up to the score as a ranking returns it.
  if clauses > 0 then
    score := sqlir.total(shares);
    shares[largest] := shares[largest] + (sqlir.printable(score) - score);
  end if;
  return query select generate_series(1, clauses), unnest(tfs), unnest(shares);
end
$$;

-- For each of `groups`, which has a number for each document: the best score, and the documents that have it.
create or replace function sqlir.best_of_groups(scored sqlir.scored, groups int[]) returns table (score float8, ids bigint[])
language sql stable as $$
  select s.score, array_agg(s.id)
  from (
    select s.*, max(s.score) over (partition by s.number) as best
    from (select unnest((scored).ids) as id, unnest((scored).scores) as score, unnest(groups) as number) s
  ) s
  where s.score = s.best
  group by s.number, s.score
$$;

-- The best scores of other indexes, as documents of segment 0, which no index has. They give a ranking its first threshold.
create or replace function sqlir.as_rivals(scores float8[]) returns sqlir.scored
language plpgsql immutable as $$
declare
  ids bigint[];
begin
  for id in 1..cardinality(scores) loop
    ids[id] := id;
  end loop;
  return row(ids, scores, null::float8[], scores[cardinality(scores)]);
end
$$;

create or replace function sqlir.without_rivals(scored sqlir.scored) returns sqlir.scored
language plpgsql immutable as $$
declare
  ids bigint[];
  scores float8[];
  id bigint;
  place int := 0;
begin
  foreach id in array scored.ids loop
    place := place + 1;
    continue when id >> {{ doc_bits }} = 0;
    ids := array_append(ids, id);
    scores := array_append(scores, scored.scores[place]);
  end loop;
  return row(ids, scores, null::float8[], scored.threshold);
end
$$;
