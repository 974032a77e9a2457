{% import "index/related/macros.sql" as r with context %}
{% macro as_text(given, kind) -%}
{% if kind == "array" %}
array_to_string({{ given }}, sqlir.value_separator())
{%- elif kind == "json" %}
sqlir.json_strings({{ given }}::jsonb)
{%- else %}
{{ given }}::text
{%- endif %}
{%- endmacro %}
{# A related field's values are sorted, so that the same ones always make the same text. #}
{% macro value(field) -%}
{% if field.path %}
{% set text = as_text("sqlir_" ~ field.path.joins | length ~ "." ~ field.path.column | ident, field.path.kind) ~ ' collate "C"' %}
(select string_agg({{ text }}, sqlir.value_separator() order by {{ text }})
 {{ r.from_joins(field.path.joins, index.table | ident) | indent(1) }})
{%- else %}
{{ as_text("(" ~ field.expression ~ "\n)" if field.expression else field.name | ident, field.kind) }}
{%- endif %}
{%- endmacro %}
{% set read_columns %}
{{ index.scope.name | ident if index.scope else "true" }} as scope,
{% for name, column in carried.items() %}
{% if column in index.computed_filters %}
({{ column.expression }}
) as {{ name }},
{% else %}
{{ column.name | ident }} as {{ name }},
{% endif %}
{% endfor %}
{% if index.language_column %}
sqlir.language_of({{ index.language_column | ident }}::text) collate "C" as language,
{% endif %}
{% for field in index.fields %}
{% if field.html %}sqlir.visible_text({{ value(field) }}){% else %}{{ value(field) }}{% endif %} collate "C" as field_{{ loop.index }}{{ "," if not loop.last else "" }}
{% endfor %}
{% endset %}
-- The only objects that name the source's columns. PostgreSQL tracks what they use: renaming a column keeps them
-- right, and dropping or retyping one is refused.

-- As the caller sees it.
create view {{ ix }}._source with (security_invoker) as
select
  {{ read_columns | trim | indent(2) }}
from {{ index.source }};

-- As builds and triggers read it. A row whose scope is null is in no scope, and so in no search.
create view {{ store }}.source_versions with (security_invoker) as
select
  1::smallint as sign,
  xmin as version,
  coalesce(nullif(tableoid, {{ index.source | literal }}::regclass), 0)::regclass as partition,
  {{ read_columns | trim | indent(2) }}
from {{ index.source }}{{ "\nwhere " ~ index.scope.name | ident ~ " is not null" if index.scope else "" }};

-- One written row. It is inlined, so other columns are never fetched.
create function {{ store }}.read(sign int, written {{ index.source }}, partition regclass default 0) returns setof {{ store }}.source_versions
language sql stable
begin atomic
  select
    $1::smallint,
    null::xid,
    $3,
    {{ read_columns | trim | indent(4) }}
  from (select {% for name in index.columns %}($2).{{ name | ident }}{{ ", " if not loop.last else "" }}{% endfor %}) as {{ index.table | ident if index.links else "source" }}{{ "\n  where " ~ index.scope.name | ident ~ " is not null" if index.scope else "" }};
end;

create function {{ store }}.source() returns regclass language sql immutable return {{ index.source | literal }}::regclass;
create view {{ store }}.source_table as select {{ index.source | literal }}::regclass as source;
create view {{ store }}.source_key with (security_invoker) as select {{ index.keys | map(attribute="name") | map("ident") | join(", ") }} from {{ index.source }};
{% if index.links %}

{% include "index/related/source.sql" %}
{% endif %}
{% if index.computed_filters or index.fields | selectattr("expression") | list %}

-- PostgreSQL refuses an index on an expression that is not immutable, and so must we: it would go stale.
create table {{ store }}.trial as select {{ index.columns | map("ident") | join(", ") }} from {{ index.source }} with no data;
{% for field in index.fields if field.expression %}
select sqlir.check_immutable({{ ("field " ~ field.name) | literal }}, {% filter literal %}create index on {{ store }}.trial ((({{ field.expression }}
)::{{ {"array": "text[]", "json": "jsonb"}.get(field.kind, "text") }})){% endfilter %});
{% endfor %}
{% for column in index.computed_filters %}
{% set view = store ~ ".filter_expression" %}
select sqlir.check_immutable({{ ("filter " ~ column.name) | literal }}, {% filter literal %}create index on {{ store }}.trial ((num_nulls({{ column.expression }}
))){% endfilter %});
create view {{ view }} as select ({{ column.expression }}
) as {{ column.name | ident }} from {{ index.source }};
select sqlir.check_column({{ view | literal }}, {{ column.name | literal }}, {{ column.type | literal }}, {{ column.collation | literal if column.collation else "null" }}),
  sqlir.check_filter_column({{ view | literal }}, {{ column.name | literal }});
drop view {{ view }};
{% endfor %}
drop table {{ store }}.trial;
{% endif %}
