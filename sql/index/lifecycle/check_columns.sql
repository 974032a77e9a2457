{% for column in columns %}
select sqlir.check_column({{ source | literal }}, {{ column.name | literal }}, {{ column.type | literal }}, {{ column.collation | literal if column.collation else "null" }});
{% endfor %}
