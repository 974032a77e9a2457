{# How many of the rows that pass `filter` and `among` a query finds. #}
{% macro count_rows(query, operator) -%}
{{ ix }}.count({{ query }}, 'web', {{ operator }}, filter, among{{ ", scope" if index.scope }})
{%- endmacro %}
