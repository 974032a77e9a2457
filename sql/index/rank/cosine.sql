{% import "index/rank/macros.sql" as r with context %}
declare
  query_norm constant float8 := {{ r.query_norm() | indent(2) }};
begin
  select array_agg(c.id), array_agg(c.score) into ids, scores
  from (
    {{ r.cosines("ids", "scores") | indent(4) }}
  ) c;
end;
