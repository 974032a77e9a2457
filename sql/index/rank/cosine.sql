{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as postings with context %}
{% set reference_df %}(select o.counted_df from {{ ix }}._large_postings_of(reference.segment, p.term) o){% endset %}
{# _most_df costs as much as it saves on one document to sift, in one segment, for each so many stored ones. #}
{% set most_df_documents = 100 %}
{# Of the terms that came after a survey, at most this many are looked up in its reference. #}
{% set most_looked_up = 2000 %}
{# A ranking of all matches reads them in this many batches, since their texts may not fit in one array. #}
{% set batches, least_batch = 4, 1000 %}
{# Sifting a match costs as much as reading the dfs of this much of a segment's merge cost. #}
{% set cost_per_match = 40 %}
-- What cosines need from the index: the lower bounds of norms that write/norms.sql describes, and exact norms.

-- A segment's lower bounds of norms, and its max tfs. Null if it has none.
create function {{ ix }}._norms_of(the_segment int, has_idf boolean) returns bytea[]
language plpgsql stable as {% filter body %}
begin
  return (select array[case when has_idf then n.tfidf else n.tf end, n.max_tf] from {{ ix }}._norms n where n.segment = the_segment);
end
{% endfilter %};

-- The share of its lower bound that every tf-idf norm still reaches, with all that came after the survey and N `documents`.
-- Null without a survey, or if it costs less to sift the query's `postings` than to read all that came since.
create function {{ ix }}._norm_ratio(the_scope {{ scope.type }}, documents float8, postings float8) returns float8
language plpgsql stable
{{ m.steady_plans() }} {{ postings.hashing() }}
as {% filter body %}
declare
  reference record;
begin
  select * into reference from {{ ix }}._reference b where {{ m.in_scope("b", "the_scope") }};
  if not found or {{ cost_per_match }} * postings < (
    select sum(s.merge_cost) from {{ ix }}._segments s where {{ m.in_scope("s", "the_scope") }} and s.id <> all (reference.surveyed))
  then
    return null;
  end if;
  -- The ratio caps a term's stored df. What is left of its idf is concave in that idf, so for all the terms that few
  -- entries hold, the least and the greatest idf are the worst cases.
  return (
    with pending as (
      select v.term, v.df from {{ ix }}._unsurveyed_vocabulary v where {{ m.in_scope("v", "the_scope") }} and v.df > 0
      order by v.df desc
      limit {{ most_looked_up }}
    ),
    few as (select least(coalesce(max(p.df), 0), case when count(*) < {{ most_looked_up }} then 2 else min(p.df) end) as df from pending p)
    select greatest(min(ln(documents / (reference.most_documents * exp(-reference.ratio * t.idf) + t.added)) / t.idf), 0)
    from (
      select unnest(array[{{ least_idf }}, greatest(ln(reference.size), {{ least_idf }})]::float8[]) as idf,
        (select f.df from few f) as added
      union all
      select {{ m.reference_idf(readable, "p.term", reference_df) | indent(6) }}, p.df
      from pending p
      where p.df > (select f.df from few f)
      offset 0
    ) t);
end
{% endfilter %};

-- The exact cosines of documents that have upper bounds. They are read highest bound first, until no bound reaches the
-- cosine in place `top`, or the threshold. A df costs a look-up in every segment, so each is kept. Those at hand, and the
-- least weight that any other term can have, rule out most documents before their other terms are looked up.
create function {{ ix }}._cosines(q {{ ix }}._search, scorer sqlir.scorer, bounded sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  buffered constant {{ ix }}._buffered[] := q.buffered;
  buffered_dfs constant jsonb := (select b.dfs from {{ ix }}._buffered_dfs(q.scope) b);
  segments constant int := greatest(cardinality(q.segments), 1);
  sieve sqlir.sieve;
  known jsonb := '{}';
  least_weight float8 := case when not scorer.has_idf then 1 end;
  threshold float8 := bounded.threshold;
  best sqlir.scored;
  taken bigint;
  done bigint := 0;
begin
  loop
    select count(*), array_agg(b.id) filter (where b.may_reach), array_agg(b.product) filter (where b.may_reach),
      array_agg(b.terms) filter (where b.may_reach)
    into taken, sieve.ids, sieve.products, sieve.texts
    from (
      select b.id, b.product, coalesce(d.terms, (buffered[-b.id]).terms) as terms,
        sqlir.may_reach(scorer.query_norm, b.product, least_weight * least_weight * d.length, threshold) as may_reach
      from (
        select * from (select unnest(bounded.ids) as id, unnest(bounded.scores) as bound, unnest(bounded.products) as product) b
        order by b.bound desc, b.product desc, {{ m.doc_of("b.id") }}, b.id
        offset done limit case
          when top is null then greatest(cardinality(bounded.ids) / {{ batches }} + 1, {{ least_batch }}) else greatest(3 * done, (top + 2) * segments) end
      ) b
      left join lateral (select d.terms, {{ m.length("d") }} as length from {{ ix }}._documents_of(array[b.id]) d where b.id > 0 offset 0) d on true
      where b.bound >= coalesce(threshold, '-infinity')
      offset 0
    ) b;
    exit when taken = 0;
    done := done + taken;
    if least_weight is null and cardinality(sieve.ids) > top + 2
      and cardinality(sieve.ids)::float8 * segments * {{ most_df_documents }} > sqlir.total(q.sizes)
    then
      least_weight := sqlir.least_weight(scorer, (select s.df from {{ ix }}._most_df(q.segments) s), buffered_dfs);
    end if;
    while sieve.ids is not null loop
      sieve := sqlir.sift(scorer, sieve, known, least_weight, threshold, top, segments);
      if sieve.wanted <> '{}' then
        known := known || (select c.dfs from {{ ix }}._dfs_of(q.segments, buffered_dfs, sieve.wanted) c);
      end if;
      if (sieve.ready).ids is not null then
        best := sqlir.add_ready(scorer, best, sieve, known, top);
        threshold := greatest(threshold, best.threshold);
      end if;
    end loop;
    exit when done = cardinality(bounded.ids);
  end loop;
  best.threshold := bounded.threshold;
  return best;
end
{% endfilter %};
