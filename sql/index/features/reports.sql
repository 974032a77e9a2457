{% import "index/macros.sql" as m with context %}
{% import "runtime/reports/macros.sql" as t with context %}
{% macro declare(name, parameter) -%}
{{ name }} {{ parameter.sql_type }} default {{ parameter.sql_literal(parameter.default) }}
{%- endmacro %}
{% set keyword_parameters -%}
{% for name, parameter in reports.keyword_parameters.items() %}{{ declare(name, parameter) }}{{ ", " if not loop.last }}{% endfor %}
{{- m.scope_parameter() }}
{%- endset %}
{% set selection_parameters -%}
text_by text default null, selected text default null, among {{ key_type }}[] default null, {{ declare("neighbours", reports.neighbours) }}
{%- endset %}
{% set report -%}
{{ ix }}._start_report({{ m.scope_argument() }}, {{ reports.keyword_parameters | join(", ") }}), {{ m.scope_argument() }}, among
{%- endset %}
{# A segmented field is named like the column that has its text as written. #}
{% set written_columns -%}
array[{% for field in index.fields %}{{ field.name | literal if index.segmenter and field.expression else "null" }}{{ ", " if not loop.last }}{% endfor %}]::text[]
{%- endset %}
{% set names = index.key_names("group_key", "category", "category_rank", "rank", "keyword", "word", "text", "label") %}
-- The reports. sql/runtime/reports does their work.

create or replace function {{ ix }}.keywords(
  group_by text, top bigint default 30, among {{ key_type }}[] default null,
  {{ keyword_parameters }}
) returns table (group_key text, term text, word text, tf bigint, score float8)
language sql stable as {% filter body %}
  select * from sqlir.keywords({{ report }}, group_by, top)
{% endfilter %};
{{ m.describe("function", "keywords", "the terms that set each group of rows apart from the others") }}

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
  group_by text, order_by text, {{ selection_parameters }},
  {{ declare("method", reports.method) }}, top bigint default 3,
  category text default null, lexicon regclass default null, lexicon_on text default null, fallback text default 'other',
  label text default null, show text default null, top_keywords bigint default null,
  {{ keyword_parameters }}
) returns setof {{ ix }}.passage
language sql stable as {% filter body %}
  select p.group_key, p.category, p.category_rank, p.rank, p.keyword, p.word, p.score,
    (jsonb_populate_record(null::{{ ix }}.key, p.key)).*, p.text, p.label
  from sqlir.passages(
    {{ report }},
    row(group_by, order_by, text_by, selected, neighbours, label, category, lexicon_on, show, {{ written_columns }}),
    method, top, lexicon, fallback, top_keywords) p
{% endfilter %};
{{ m.describe("function", "passages", "for each group and category, the passages with the best keywords") }}

create or replace function {{ ix }}.bands(
  group_by text, order_by text, label text, {{ selection_parameters }},
  {{ declare("width", reports.width) }}, top_keywords bigint default null,
  {{ keyword_parameters }}
) returns table ({{ t.band_columns() | indent(2) }})
language sql stable as {% filter body %}
  select * from sqlir.bands(
    {{ report }},
    row(group_by, order_by, text_by, selected, neighbours, label, null, null, null, null), width, top_keywords)
{% endfilter %};
{{ m.describe("function", "bands", "for each group and band of scores, how many passages have a label, under both methods") }}
