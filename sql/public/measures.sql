-- Effectiveness measures, defined as trec_eval 10 defines them. They store nothing and read only what the caller names.

-- One topic's results in trec_eval's order: by score, then by id from the highest down.
create or replace function sqlir.trec_order(documents text[], scores float8[])
returns table (rank bigint, document text, score float8)
language sql immutable parallel safe as $$
  select row_number() over (order by hit.score desc, hit.document collate "C" desc), hit.document, hit.score
  from unnest(documents, scores) hit (document, score)
$$;

-- One measure of one topic. `ranks` and `gains` are those of the relevant results, from the top down; `ideal` holds
-- the grades of all relevant documents, highest first.
create or replace function sqlir.measure(name text, ranks bigint[], gains int[], ideal int[]) returns float8
language plpgsql immutable parallel safe as $$
declare
  kind text := lower(split_part(name, '@', 1) collate "C");
  argument text collate "C" := nullif(substr(name, length(kind) + 1), '');
  relevant float8 := cardinality(ideal);
  cutoff float8;
  hits float8;
begin
  if (kind in ('map', 'ap', 'ndcg', 'mrr', 'rr', 'rprec') and argument is null
      or kind in ('map', 'ap', 'ndcg', 'mrr', 'rr', 'p', 'r', 'recall', 'success') and argument ~ '^@[1-9][0-9]{0,8}$'
      or kind = 'iprec' and argument ~ '^@(0([.][0-9]{1,9})?|1([.]0+)?)$') is not true then
    raise exception 'there is no measure "%": use MAP, nDCG or MRR, each also with @k, or P@k, R@k, Success@k, Rprec '
                    'or IPrec@r, where k is 1 or more and r is from 0 to 1', name using errcode = '22023';
  end if;
  if coalesce(cardinality(ranks), 0) = 0 then
    return 0;
  end if;

  cutoff := case kind when 'rprec' then relevant else coalesce(substr(argument, 2)::float8, 'infinity') end;
  hits := width_bucket(cutoff, ranks::float8[]);  -- a binary search: how many ranks are within the cutoff
  if kind in ('p', 'rprec') then
    return hits / cutoff;
  elsif kind in ('r', 'recall') then
    return hits / relevant;
  elsif kind = 'success' then
    return sign(hits);
  elsif kind in ('mrr', 'rr') then
    return sign(hits) / ranks[1];
  elsif kind in ('map', 'ap') then
    return (select coalesce(sum(nth / rank::float8), 0) / relevant
            from unnest(ranks) with ordinality hit (rank, nth) where rank <= cutoff);
  elsif kind = 'ndcg' then
    return (select coalesce(sum(gain / ln(rank + 1::float8)), 0)
            from unnest(ranks, gains) hit (rank, gain) where rank <= cutoff)
         / (select sum(gain / ln(rank + 1::float8))
            from unnest(ideal) with ordinality best (gain, rank) where rank <= cutoff);
  end if;
  -- Interpolated precision. trec_eval turns the recall into a number of documents by rounding, halves up.
  return (select coalesce(max(nth / rank::float8), 0)
          from unnest(ranks) with ordinality hit (rank, nth) where nth >= floor(cutoff * relevant + 0.5::float8));
end
$$;

-- The measures of one topic's results against its judgments, in the order asked for. A grade above 0 is relevant.
create or replace function sqlir.measure_topic(
  documents text[], scores float8[], judged text[], grades int[], measures text[]
) returns float8[]
language plpgsql immutable parallel safe as $$
declare
  ranks bigint[];
  gains int[];
  ideal int[] := array(select grade from unnest(grades) grade where grade > 0 order by grade desc);
  repeated text;
  name text;
  result float8[] := '{}';
begin
  if array_position(documents, null) is not null or array_position(judged, null) is not null
     or array_position(scores, null) is not null or 'nan' = any (scores) then
    raise exception 'a document or a score is NULL or NaN: leave that row out' using errcode = '22023';
  end if;
  repeated := coalesce(
    (select document from unnest(documents) document group by document having count(*) > 1 limit 1),
    (select document from unnest(judged) document group by document having count(*) > 1 limit 1));
  if repeated is not null then
    raise exception 'the document % is ranked or judged twice for one topic: keep one row for it', repeated
      using errcode = '22023';
  end if;

  select array_agg(hit.rank order by hit.rank), array_agg(judgment.grade order by hit.rank) into ranks, gains
  from sqlir.trec_order(documents, scores) hit
  join unnest(judged, grades) judgment (document, grade) using (document)
  where judgment.grade > 0;

  foreach name in array measures loop
    result := result || sqlir.measure(name, ranks, gains, ideal);
  end loop;
  return result;
end
$$;

-- Every measure of every judged topic. `run` is a table or view with the columns topic, document and score;
-- `judgments` has topic, document and grade. A judged topic without results scores 0.
create or replace function sqlir.evaluate(
  run regclass, judgments regclass, measures text[] default '{MAP,nDCG@10,P@10,R@100,MRR}'
) returns table (topic text, measure text, value float8)
language plpgsql stable strict as $$
begin
  return query execute format($query$
    with retrieved as (
      select topic::text collate "default",
             array_agg(document::text collate "default") as documents, array_agg(score::float8) as scores
      from %s group by 1
    ),
    judged as (
      select topic::text collate "default",
             array_agg(document::text collate "default") as documents, array_agg(grade::int) as grades
      from %s group by 1
    )
    select topic, result.measure, result.value
    from judged
    left join retrieved using (topic)
    cross join unnest(
      $1, sqlir.measure_topic(retrieved.documents, retrieved.scores, judged.documents, judged.grades, $1)
    ) with ordinality result (measure, value, place)
    order by topic, result.place
  $query$, run, judgments) using measures;
end
$$;
