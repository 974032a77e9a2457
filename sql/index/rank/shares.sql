{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
-- The summands of the search's one document, rounded as a ranking rounds them.
declare
  {{ r.declare_factors() | indent(2) }}
  tfs float8[];
  factor float8 := 1;
begin
  {{ r.compute_factors() | indent(2) }}
  tfs := array(
    select coalesce(h.tf, 0)
    from generate_series(1, cardinality(q.df)) s (clause) left join {{ ix }}._buffered_hits(q) h on h.clause = s.clause
    order by s.clause);
  if cardinality(q.buffered) = 0 or q.program is null and not exists (select from {{ ix }}._buffered_hits(q))
{%- if scoring.is_smoothed %}

    or exists (select from unnest(needed_clauses) s (clause) where tfs[s.clause] = 0)
{%- endif %} then
    return;
  end if;
{% if scoring.vector %}
  if {{ scoring.sql(scoring.vector.is_cosine) }} then
    declare
      query_norm constant float8 := {{ r.query_norm() | indent(6) }};
    begin
      factor := (
        select c.score from ({{ r.cosines("array[-1::bigint]", "array[1::float8]") | indent(8) }}) c);
    end;
  end if;
{% endif %}
  return query
  select h.clause, h.tf, q.qtf[h.clause] * q.boosts[h.clause], q.df[h.clause], h.dl,
    coalesce(case
      when q.df[h.clause] <= 0 then 0
      when h.tf > 0 then {{ r.rounded(scoring.score("h.clause", "h.tf", "h")) }}
{% if scoring.is_smoothed %}
      else {{ r.rounded(r.absent("h.clause", "h")) }}
{% endif %}
    end * factor, 0),
    q.labels[h.clause], q.fields[h.clause]
  from (
    select h.*{{ r.row_columns("h.id", "h.dl") | indent(6) }}
    from (
      select -1::bigint as id, t.clause::int, t.tf, {{ m.each(fields, "q.weights[@] * (q.buffered[1]).length_@", " + ") }} as dl
      from unnest(tfs) with ordinality t (tf, clause)
    ) h
  ) h;
end;
