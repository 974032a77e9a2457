{% import "index/macros.sql" as m with context %}
{# Fragments that the functions of a ranking share. #}

{% macro check_top() -%}
if top < 0 then
  perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
end if;
{%- endmacro %}

{# The weighted length of the document `doc`, where `seg` is a row of _lengths. #}
{% macro length(doc) -%}
{{ m.each(fields, "weight_@ * seg.lengths_@[width_bucket(" ~ doc ~ ", seg.starts)]", " + ") }}
{%- endmacro %}

{# The weighted tf of a hit, in any field if `field` is 0. `tf` has an @ for the field's number. #}
{% macro tf(tf, field) -%}
{% if fields | length == 1 %}
weight_1 * {{ tf | replace("@", "1") }}
{%- else %}
{% for n in fields %}case when {{ field }} in (0, {{ n }}) then weight_{{ n }} * {{ tf | replace("@", n | string) }} else 0 end{{ " + " if not loop.last else "" }}{% endfor %}
{%- endif %}
{%- endmacro %}

{# Whether a hit is in its clause's field. #}
{% macro is_in_field(tf, field) -%}
{% if fields | length == 1 %}true{% else %}case {{ field }} {{ m.each(fields, "when @ then " ~ tf ~ " > 0", " ") }} else true end{% endif %}
{%- endmacro %}

{% macro declare_weights(weights) -%}
{{ m.each(fields, "weight_@ constant float8 := " ~ weights ~ "[@];", "\n  ") }}
{%- endmacro %}
