{# `pattern` once for each item, which takes the place of @. #}
{% macro each(items, pattern, separator=", ") -%}
{% for item in items %}{{ pattern | replace("@", item) }}{{ separator if not loop.last else "" }}{% endfor %}
{%- endmacro %}
