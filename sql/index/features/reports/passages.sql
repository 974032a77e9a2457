{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{% set names = index.key_names("group_key", "category", "category_rank", "rank", "keyword", "word", "text", "label") %}
-- A type, because a key may be named like a parameter. It stays through a refresh, as users' views may hold it.
do {% filter body %}
begin
  if to_regtype({{ (ix ~ ".passage") | literal }}) is null then
    create type {{ ix }}.passage as (
      group_key text, category text, category_rank bigint, rank bigint, keyword text, word text, score float8,
      {% for key in index.keys %}{{ names[loop.index0] | ident }} {{ key.declaration }}, {% endfor %}text text, label boolean);
  end if;
end
{% endfilter %};
{{ m.describe("type", "passage", "a row of passages") }}

create or replace function {{ ix }}.passages(
  group_by text, order_by text, {{ t.selection_parameters() }},
  {{ t.declare_parameter("method", reports.method) }}, top bigint default 3,
  category text default null, lexicon regclass default null, lexicon_on text default null, fallback text default 'other',
  label text default null, show text default null, top_keywords bigint default null,
  {{ t.keyword_parameters() }}
) returns setof {{ ix }}.passage
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as {% filter body %}
declare
  r constant {{ ix }}._report := {{ t.start_report() }};
  sentences {{ ix }}._sentence[];
  p {{ ix }}._pools;
begin
  {{ t.check_parameter("method", reports.method) | indent(2) }}
  {{ t.check_top("top") | indent(2) }}
  {{ t.check_top("top_keywords") | indent(2) }}
  if lexicon_on is not null and lexicon is null then
    perform sqlir.refuse_parameter('lexicon', null, 'a table of terms and categories, since lexicon_on is given');
  end if;
  sentences := array(select s from {{ ix }}._sentences(r, row(
    group_by, order_by, text_by, selected, among, neighbours, label, category, lexicon_on, show, true)) s);
  p := {{ ix }}._method_pools(r, group_by, sentences, method);

  return query
  with joined as (
    select s.*, string_agg(nullif(s.text, ''), ' ') over {{ t.passage("s", "neighbours") }} as passage from unnest(sentences) s
  ),
  scored as (
    select s.pool, s.group_key, s.place, {{ m.each(keys, "s.@") }}, s.passage, s.label, k.term, k.score,
      coalesce(s.category, l.category, fallback) collate "C" as category
    from joined s
    left join {{ ix }}._score_passages(r, p, sentences, neighbours, method, top_keywords) k on k.place = s.place
    left join {{ ix }}._look_up(lexicon, sentences, passages.lexicon_on is not null) l on l.place = s.place
    where s.is_selected
  ),
  listed as materialized (
    select * from (
      select s.*, row_number() over in_category as rank, first_value(s.score) over in_category as best
      from scored s
      window in_category as (partition by s.pool, s.category order by s.score desc nulls last, s.place)
    ) s
    where top is null or s.rank <= top
  )
  select s.group_key, s.category, dense_rank() over (partition by s.pool order by s.best desc nulls last, s.category),
    s.rank, s.term, w.word, s.score, {{ m.each(keys, "s.@") }}, s.passage, s.label
  from listed s
  left join {{ ix }}._written_words(r, p, array(select distinct s.term from listed s where s.term is not null)) w on w.term = s.term
  order by s.pool, 3, s.rank;
end
{% endfilter %};
{{ m.describe("function", "passages", "for each group and category, the passages with the best keywords") }}
