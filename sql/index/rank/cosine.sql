{% import "index/macros.sql" as m with context %}
{% set reference_df %}(select o.counted_df from {{ ix }}._large_postings_of(reference.segment, p.term) o){% endset %}
-- What cosines need from the index: the lower bounds of norms that write/norms.sql describes, and exact norms.

-- A segment's lower bounds of norms, and its max tfs. Null if it has none.
create function {{ ix }}._norms_of(the_segment int, has_idf boolean) returns bytea[]
language plpgsql stable as {% filter body %}
begin
  return (select array[case when has_idf then n.tfidf else n.tf end, n.max_tf] from {{ ix }}._norms n where n.segment = the_segment);
end
{% endfilter %};

-- The share of its lower bound that every tf-idf norm still reaches, with all that came after the survey and N `documents`.
create function {{ ix }}._norm_ratio(the_scope {{ scope.type }}, documents float8) returns float8
language plpgsql stable as {% filter body %}
declare
  reference record;
begin
  select * into reference from {{ ix }}._reference b where {{ m.in_scope("b", "the_scope") }};
  if not found then
    return 0;
  end if;
  -- The ratio caps a term's stored df. What is left of its idf is concave in that idf, so for all the terms that few
  -- entries hold, the least and the greatest idf are the worst cases.
  return (
    with pending as (select v.term, v.df from {{ ix }}._unsurveyed_vocabulary v where {{ m.in_scope("v", "the_scope") }} and v.df > 0)
    select greatest(min(ln(documents / (reference.most_documents * exp(-reference.ratio * t.idf) + t.added)) / t.idf), 0)
    from (
      select unnest(array[{{ least_idf }}, greatest(ln(reference.size), {{ least_idf }})]::float8[]) as idf,
        (select least(coalesce(max(p.df), 0), 2) from pending p) as added
      union all
      select {{ m.reference_idf(readable, "p.term", reference_df) | indent(6) }}, p.df
      from pending p
      where p.df > 2
      offset 0
    ) t);
end
{% endfilter %};

-- The exact cosines of documents that have upper bounds. Norms are computed highest bound first, until no bound
-- reaches the cosine in place `top`, or the threshold.
create function {{ ix }}._cosines(q {{ ix }}._search, scorer sqlir.scorer, bounded sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  batch sqlir.scored;
  terms record;
  best sqlir.scored;
  done bigint := 0;
  has_small constant boolean := exists (select from unnest(q.segments) s (id) where {{ m.is_small("s.id") }});
begin
  loop
    select array_agg(b.id), array_agg(b.product) into batch.ids, batch.scores
    from (
      select unnest(bounded.ids) as id, unnest(bounded.scores) as bound, unnest(bounded.products) as product
      order by 2 desc, 1
      offset done limit case when top is not null then greatest(3 * done, top + 2) end
    ) b
    where b.bound >= greatest(best.threshold, bounded.threshold, '-infinity');
    exit when batch.ids is null;
    done := done + cardinality(batch.ids);
    select array_agg(v.id) as ids, array_agg(v.tf) as tfs, array_agg(v.df) as dfs into terms from {{ ix }}._vectors(q, batch.ids, has_small) v;
    batch := sqlir.cosines(scorer, batch, terms.ids, terms.tfs, terms.dfs);
    best := case when top is null then batch else sqlir.keep_best(best, batch, top) end;
    exit when done = cardinality(bounded.ids);
  end loop;
  best.threshold := bounded.threshold;
  return best;
end
{% endfilter %};
