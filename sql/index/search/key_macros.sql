{% import "index/macros.sql" as m with context %}
{# The keys of `docs` in one segment, beside the elements of the arrays in `columns`. Negative ids name `loose` ones. #}
{% macro keys_of(segment, docs, columns={}, loose=none) -%}
{% set id = m.first_id(segment) ~ " + l.doc" %}
select {% for name in keys %}coalesce({{ "l.packed[l.doc + 1], " if has_packed_keys else "" }}
    (select d.{{ name }} from {{ ix }}._open_documents d where d.id = {{ id }}){{ ",\n    (" ~ loose ~ "[-(" ~ id ~ ")])." ~ name if loose else "" }}
  ) as {{ name }}{{ ",\n  " if not loop.last else "" }}
{%- endfor %}{% for name in columns %}, l.{{ name }}{% endfor %}

from (
  select unnest({{ docs }}) as doc{% for name, values in columns.items() %}, unnest({{ values }}) as {{ name }}{% endfor %}
{% if has_packed_keys %}, p.packed
  from (
    select (
      select p.keys || '{}' from {{ ix }}._open_keys p
      where p.segment = {{ segment }} and cardinality({{ docs }}) > p.size / 2000) as packed
    offset 0
  ) p
{% else %}

{% endif %}
) l
{%- endmacro %}
