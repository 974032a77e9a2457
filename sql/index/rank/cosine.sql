{% import "index/macros.sql" as m with context %}
-- A row's norm moves with N and with the df of each of its terms, so it is computed now.
declare
  query_norm constant float8 := (
    select sqrt(sum(power({{ scoring.sql(scoring.vector.query_weight, "known.slot") }}, 2)))
    from (select unnest(known_slots) as slot) known);
begin
  with scored as (select unnest(ids) as id, unnest(scores) as product),
  counts as (
    select s.id, t.term, t.tf
    from scored s,
    lateral (
      select t.term, count(*)::float8 as tf
      from (
        select unnest(sqlir.tokens(coalesce(
          (select d.terms from {{ ix }}._open_documents d where d.id = s.id), (loose[-least(s.id, 0)]).terms))) as term
      ) t
      group by t.term
    ) t
  ),
  frequencies as (
    select f.term, sum(f.df)::float8 as df from {{ ix }}._frequencies(q, array(select distinct c.term from counts c)) f group by f.term
  ),
  norms as (
    select w.id, sqrt(sum(w.weight * w.weight order by w.weight)) as norm
    from (
      select c.id, {{ scoring.sql(scoring.vector.row_weight, tf="c.tf", df="f.df", max_tf="1::float8") }} as weight
      from counts c join frequencies f on f.term = c.term
    ) w
    group by w.id
  )
  select array_agg(s.id), array_agg(coalesce(s.product / nullif(n.norm * query_norm, 0), 0)) into ids, scores
  from scored s left join norms n on n.id = s.id;
end;
