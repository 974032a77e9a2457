{# Fragments for an index with fields from related tables: see related/marks.sql. #}

{# The columns of `marks` that hold the values by which the rows of link number `number` are joined. #}
{% macro mark_columns(number) -%}
{% for _ in index.links[number - 1].join.columns %}link_{{ number }}_{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# What a row of `marks` has after its key, if it stands for no related row. #}
{% macro no_links() -%}
{% for link in index.links %}{{ ", null" * (link.join.columns | length + loop.first) }}{% endfor %}
{%- endmacro %}

{# That the row `previous` of the table before is joined to the row `row`, whose columns have the names `columns`. #}
{% macro joined(join, previous, row, columns) -%}
{% for column in columns %}{{ previous }}.{{ join.previous[loop.index0] | ident }} {{ join.equals[loop.index0] if join.equals else "=" }} {{ row }}.{{ column | ident }}{{ " and " if not loop.last }}{% endfor %}
{%- endmacro %}

{# The tables of `joins` as sqlir_1, sqlir_2 and so on, from FROM on, joined to the source's `row`. #}
{% macro from_joins(joins, row) -%}
from {% for join in joins %}{{ join.source }} sqlir_{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}

where {% for join in joins %}{{ joined(join, row if loop.first else "sqlir_" ~ loop.index0, "sqlir_" ~ loop.index, join.columns) }}{{ " and " if not loop.last }}{% endfor %}
{%- endmacro %}

{# A condition that raises an error if policies could hide related rows from the caller. #}
{% macro none_hidden() -%}
{% if index.links %} and ({% for table in index.related_tables %}not row_security_active({{ table | literal }}::regclass){{ " and " if not loop.last }}{% endfor %}

  or sqlir.refuse_hidden_rows({{ index.name | literal }}, array[{{ index.related_tables | map("literal") | join(", ") }}]::regclass[]))
{%- endif %}
{%- endmacro %}
