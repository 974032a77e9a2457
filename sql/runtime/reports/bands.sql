{% import "runtime/reports/macros.sql" as t with context %}
create or replace function sqlir.bands(
  r sqlir.report, scope anyelement, among anycompatiblearray, asked sqlir.passage_selection, width float8, top_keywords bigint
) returns table ({{ t.band_columns() | indent(2) }})
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as $$
declare
  sentences sqlir.sentence[];
begin
  {{ t.check_parameter("width", reports.width) | indent(2) }}
  {{ t.check_top("top_keywords") | indent(2) }}
  perform sqlir.column_type(r.source, asked.label, 'label');
  sentences := array(select s from sqlir.read_sentences(r, scope, among, asked) s);

  return query
  with selected as materialized (select s.group_number, s.group_key, s.place, s.label from unnest(sentences) s where s.is_selected),
  scored as (
{% for method in "AB" %}
    select '{{ method }}' as method, s.*, k.score, max(k.score) over (partition by s.group_number) as best
    from selected s
    left join sqlir.score_passages(
      r, sqlir.method_groups(r, scope, among, asked.group_by, sentences, '{{ method }}'), sentences, asked.neighbours, '{{ method }}', top_keywords
    ) k on k.place = s.place
{{ "    union all\n" if not loop.last }}{% endfor %}
  ),
  -- A passage without a keyword is in the band null.
  counted as (
    select s.group_number, s.group_key, floor((s.best - s.score) / width)::bigint + 1 as band,
{% for method in "ab" %}
      max(max(s.best) filter (where s.method = '{{ method | upper }}')) over (partition by s.group_number) as {{ method }}_best,
      count(*) filter (where s.method = '{{ method | upper }}') as {{ method }}_all,
      count(*) filter (where s.method = '{{ method | upper }}' and s.label) as {{ method }}_hits{{ "," if not loop.last }}
{% endfor %}
    from scored s
    group by 1, 2, 3
  )
  select c.group_key, c.band,
    c.a_best - (c.band - 1) * width, c.a_best - c.band * width, c.a_all, c.a_hits, c.a_hits::float8 / nullif(c.a_all, 0),
    c.b_best - (c.band - 1) * width, c.b_best - c.band * width, c.b_all, c.b_hits, c.b_hits::float8 / nullif(c.b_all, 0)
  from counted c
  order by c.group_number, c.band;
end
$$;
