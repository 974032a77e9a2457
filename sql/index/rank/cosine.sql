{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as postings with context %}
{% set reference_df %}(select o.counted_df from {{ ix }}._large_postings_of(reference.segment, p.term) o){% endset %}
{# For each segment but the first, a look-up of a document's terms costs as much as sifting this many documents. #}
{% set documents_per_segment = 3 %}
{# Of the terms that came after a survey, at most this many are looked up in its reference. #}
{% set most_looked_up = 2000 %}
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
language plpgsql stable
{{ m.steady_plans() }} {{ postings.hashing() }}
as {% filter body %}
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
-- cosine in place `top`, or the threshold. A df costs a look-up in every segment, so each is kept, and those at hand rule
-- out most documents before their other terms are looked up.
create function {{ ix }}._cosines(q {{ ix }}._search, scorer sqlir.scorer, bounded sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  buffered constant jsonb := (select b.dfs from {{ ix }}._buffered_dfs(q.scope) b);
  segments constant int := greatest(cardinality(q.segments), 1);
  first_batch constant bigint := (top + 2) * (1 + {{ documents_per_segment }} * (segments - 1));
  buffered_documents constant {{ ix }}._buffered[] := q.buffered;
  known jsonb := '{}';
  sieve sqlir.sieve;
  best sqlir.scored;
  done bigint := 0;
begin
  loop
    select array_agg(b.id), array_agg(b.product), array_agg(coalesce(d.terms, (buffered_documents[-b.id]).terms))
    into sieve.ids, sieve.products, sieve.texts
    from (
      select * from (select unnest(bounded.ids) as id, unnest(bounded.scores) as bound, unnest(bounded.products) as product) b
      order by b.bound desc, b.product desc, {{ m.doc_of("b.id") }}, b.id
      offset done limit case when top is not null then greatest(3 * done, first_batch) end
    ) b
    left join lateral (select d.terms from {{ ix }}._documents_of(array[b.id]) d where b.id > 0 offset 0) d on true
    where b.bound >= greatest(best.threshold, bounded.threshold, '-infinity');
    exit when sieve.ids is null;
    done := done + cardinality(sieve.ids);
    while sieve.ids is not null loop
      sieve := sqlir.sift(scorer, sieve, known, greatest(best.threshold, bounded.threshold), top, segments);
      if sieve.wanted <> '{}' then
        known := known || (select c.dfs from {{ ix }}._dfs_of(q.segments, buffered, sieve.wanted) c);
      end if;
      continue when (sieve.ready).ids is null;
      best := case when top is null then sqlir.sifted_cosines(scorer, sieve, known) else sqlir.keep_best(best, sqlir.sifted_cosines(scorer, sieve, known), top) end;
    end loop;
    exit when done = cardinality(bounded.ids);
  end loop;
  best.threshold := bounded.threshold;
  return best;
end
{% endfilter %};
