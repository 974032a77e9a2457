{% import "index/rank/macros.sql" as r with context %}
declare
  query_norm constant float8 := {{ r.query_norm() | indent(2) }};
begin
  select array_agg(s.id), array_agg(coalesce(s.product / nullif(n.norm * query_norm, 0), 0)) into ids, scores
  from (select unnest(ids) as id, unnest(scores) as product) s
  left join (
    {{ r.norms("ids") | indent(4) }}
  ) n on n.id = s.id;
end;
