{% macro names(columns) %}array[{{ columns | map("literal") | join(", ") }}]{% endmacro %}
{# Of a table without an index on its join columns, a build reads this much for each row. #}
{% set most_scanned_bytes = 2 ** 22 %}
select sqlir.check_linked({{ names([index.source] + index.related_tables) }}::regclass[]);
{% for link in index.links %}
select sqlir.check_stored({{ link.join.source | literal }}, {{ names(link.read_columns) }});
select sqlir.check_join_index({{ link.join.source | literal }}, {{ names(link.join.columns) }}, {{ most_scanned_bytes }});
select sqlir.check_join_index({{ (link.joins[-2] if link.joins | length > 1 else index).source | literal }}, {{ names(link.join.previous) }}, null);
{% endfor %}
{% for field in index.fields if field.path %}
select sqlir.check_field_column({{ field.path.joins[-1].source | literal }}, {{ field.path.column | literal }});
{% endfor %}
