{% import "index/macros.sql" as m with context %}
{# Fragments that the functions of a ranking share. #}

{% macro check_top() -%}
if top < 0 then
  perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
end if;
{%- endmacro %}

{# The weighted length of the document `doc`, where `seg` is a row of _lengths_of. #}
{% macro length(doc) -%}
{{ m.each(fields, "weight_@ * seg.lengths_@[width_bucket(" ~ doc ~ ", seg.starts)]", " + ") }}
{%- endmacro %}
