{% import "index/rank/macros.sql" as r with context %}
-- Norms are costly, so they are computed in the order of the cosines' bounds, until no bound reaches the threshold.
declare
  query_norm constant float8 := {{ r.query_norm() | indent(2) }};
  ratio constant float8 := case param_weighting when 'tfidf' then {{ ix }}._norm_ratio(q) end;
  clause_weights float8[];
  shares float8[];
  clause int;
  bounded record;
  cut float8;
  done int;
  batch_end int;
begin
  foreach clause in array known_clauses loop
    clause_weights[clause] := {{ scoring.score("clause", "1::float8", {"max_tf": "1::float8"}) }};
    shares[clause] := coalesce({{ scoring.sql(scoring.vector.query_weight, "clause") }} / nullif(query_norm, 0), 0);
  end loop;
  loop
    bounded := {{ ix }}._cosine_bounds(q, top, clause_weights, shares, query_norm, rounding_unit, ratio, cut);
    ids := '{}';
    scores := '{}';
    done := 0;
    while bounded.bounds[done + 1] >= greatest(threshold, bounded.cut) loop
      batch_end := (
        select count(*)
        from unnest(bounded.bounds[:least(greatest(4 * done, 2 * top + 50), cardinality(bounded.bounds))]) b (bound)
        where b.bound >= greatest(threshold, bounded.cut));
      select array_agg(b.id), array_agg(b.score) into ids, scores
      from (
        select unnest(ids) as id, unnest(scores) as score
        union all
        {{ r.cosines("bounded.ids[done + 1:batch_end]", "bounded.products[done + 1:batch_end]") | indent(8) }}
        order by score desc
        fetch first (top) rows with ties
      ) b;
      if cardinality(scores) >= top then
        threshold := scores[top];
      end if;
      done := batch_end;
    end loop;
    -- If the guess was too high, the threshold is a cut that cannot be.
    exit when greatest(threshold, 0) >= bounded.cut;
    cut := greatest(threshold, 0);
  end loop;
end;
