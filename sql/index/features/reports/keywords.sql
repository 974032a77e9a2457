{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
create or replace function {{ ix }}.keywords(
  group_by text, top bigint default 30, among {{ key_type }}[] default null,
  {{ t.keyword_parameters() }}
) returns table (group_key text, term text, word text, tf bigint, score float8)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as {% filter body %}
declare
  r constant {{ ix }}._report := {{ t.start_report() }};
  p {{ ix }}._pools;
begin
  {{ t.check_top("top") | indent(2) }}
  p := {{ ix }}._pool(r, group_by, among);
  return query
  with best as materialized (select * from {{ ix }}._best_terms(r, p, top))
  select g.name, k.term, w.word, k.tf, k.score
  from best k
  join unnest(p.names) with ordinality g (name, pool) on g.pool = k.pool
  left join {{ ix }}._written_words(r, p, array(select distinct k.term from best k)) w on w.term = k.term
  order by k.pool, k.score desc, k.term;
end
{% endfilter %};
{{ m.describe("function", "keywords", "the terms that set each group of rows apart from the others") }}
