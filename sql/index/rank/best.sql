{% import "index/macros.sql" as m with context %}
-- The best `top` of some scored documents, under their keys. It is inlined.
create function {{ ix }}._best(q {{ ix }}._search, ids bigint[], scores float8[], top bigint) returns setof {{ ix }}.hit
language sql stable as {% filter body %}
  with best as (
    select unnest(ids) as id, unnest(scores) as score
    order by 2 desc
    fetch first (coalesce(top, {{ 2 ** 62 }})) rows with ties
  )
  select {{ m.each(keys, "d.@") }}, b.score
  from best b, lateral (select {{ m.each(keys, "d.@") }} from {{ ix }}._open_documents d where d.id = b.id offset 0) d
  union all
  select {{ m.each(keys, "l.@") }}, b.score
  from best b join unnest((q).loose) with ordinality l on l.ordinality = -b.id
  order by score desc, {{ m.each(keys, "@") }}
  limit top
{% endfilter %};
