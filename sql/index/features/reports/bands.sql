{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{% set methods = ["a", "b"] %}
create or replace function {{ ix }}.bands(
  group_by text, order_by text, label text, {{ t.selection_parameters() }},
  {{ t.declare_parameter("width", reports.width) }}, top_keywords bigint default null,
  {{ t.keyword_parameters() }}
) returns table (
  group_key text, band bigint,
  {{ m.each(methods, "@_high float8, @_low float8, @_passages bigint, @_labelled bigint, @_hit_rate float8", ",\n  ") }}
)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as {% filter body %}
declare
  r constant {{ ix }}._report := {{ t.start_report() }};
  sentences {{ ix }}._sentence[];
begin
  {{ t.check_parameter("width", reports.width) | indent(2) }}
  {{ t.check_top("top_keywords") | indent(2) }}
  perform sqlir.column_type(r.source, label, 'label');
  sentences := array(select s from {{ ix }}._sentences(r, row(
    group_by, order_by, text_by, selected, among, neighbours, label, null, null, null, false)) s);

  return query
  with selected as materialized (select s.pool, s.group_key, s.place, s.label from unnest(sentences) s where s.is_selected),
  scored as (
{% for method in methods | map("upper") %}
    select '{{ method }}' as method, s.*, k.score, max(k.score) over (partition by s.pool) as best
    from selected s
    left join {{ ix }}._score_passages(
      r, {{ ix }}._method_pools(r, group_by, sentences, '{{ method }}'), sentences, neighbours, '{{ method }}', top_keywords
    ) k on k.place = s.place
{{ "    union all\n" if not loop.last else "" }}{% endfor %}
  ),
  -- A passage without a keyword is in the band null.
  counted as (
    select s.pool, s.group_key, floor((s.best - s.score) / width)::bigint + 1 as band,
{% for method in methods %}
{% set is_its = "s.method = '" ~ method | upper ~ "'" %}
      max(max(s.best) filter (where {{ is_its }})) over (partition by s.pool) as {{ method }}_best,
      count(*) filter (where {{ is_its }}) as {{ method }}_all,
      count(*) filter (where {{ is_its }} and s.label) as {{ method }}_hits{{ "," if not loop.last else "" }}
{% endfor %}
    from scored s
    group by 1, 2, 3
  )
  select c.group_key, c.band,
    {{ m.each(methods, "c.@_best - (c.band - 1) * width, c.@_best - c.band * width, c.@_all, c.@_hits, c.@_hits::float8 / nullif(c.@_all, 0)", ",\n    ") }}
  from counted c
  order by c.pool, c.band;
end
{% endfilter %};
{{ m.describe("function", "bands", "for each group and band of scores, how many passages have a label, under both methods") }}
