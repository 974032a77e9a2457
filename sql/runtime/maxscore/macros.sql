{% from "runtime/macros.sql" import each %}
{# MaxScore adds up fields in its innermost loops, so its functions are written out for each number of them. The runtime
   has those for up to this many, and an index with more has its own. #}
{% set most_shared_fields = 4 %}

{# Reading and scoring a posting costs as much as this many look-ups in a bitmap. #}
{% set probes_per_hit = 7 %}

{# The name of such a function. #}
{% macro named(name, fields) -%}
{% if fields | length <= most_shared_fields %}sqlir.{{ name }}_{{ fields | length }}{% else %}{{ ix ~ "._" ~ name }}{% endif %}
{%- endmacro %}

{# A row of the cursor `lists`: a term of the query, by its place there, and its postings. Arrays may be TOAST pointers. #}
{% macro list_type(fields) -%}
create type {{ named("probed_list", fields) }} as (
  place int, clause int, df int, once int[], repeated int[], {{ each(fields, "tf_@ int[]") }},
  bits varbit, champions int[], shallow_impacts int, impact_lengths int[], {{ each(fields, "impact_tf_@ int[]") }}
);
{%- endmacro %}

{% macro declare_weights(fields) -%}
{{ each(fields, "weight_@ constant float8 := scorer.weights[@];", "\n  ") }}
{%- endmacro %}

{# The weighted tf of a hit, in any field if `field` is 0. `tf` has an @ for the field's number. #}
{% macro weighted_tf(fields, tf, field) -%}
{% if fields | length == 1 %}
weight_1 * {{ tf | replace("@", "1") }}
{%- else %}
{% for n in fields %}case when {{ field }} in (0, {{ n }}) then weight_{{ n }} * {{ tf | replace("@", n | string) }} else 0 end{{ " + " if not loop.last else "" }}{% endfor %}
{%- endif %}
{%- endmacro %}

{# Whether a hit is in its clause's field. #}
{% macro is_in_field(fields, tf, field) -%}
{% if fields | length == 1 %}true{% else %}case {{ field }} {{ each(fields, "when @ then " ~ tf ~ " > 0", " ") }} else true end{% endif %}
{%- endmacro %}

{# A hit's tf in the field @, where `h` has nulls for a document of the list `once`. #}
{% macro stored_tf(fields) -%}
{{ "coalesce(h.tf_@, (seg.main_field = @)::int)" if fields | length > 1 else "coalesce(h.tf_1, 1)" }}
{%- endmacro %}

{# A row of only stop words has hits, but no length. #}
{% macro scored_length(length) -%}
coalesce(nullif({{ length }}, 0), 1)
{%- endmacro %}

{# The start of a statement that fills `hits`. #}
{% macro into_hits(id, clause, tf, length) -%}
select array_agg({{ id }}), array_agg({{ clause }}), array_agg({{ tf }}),
    array_agg({{ scored_length(length) }})
  into hits
{%- endmacro %}

{# A short ranking starts with only a few champions of `list`, and has impacts of its own for the others. #}
{% macro is_shallow() -%}
top <= {{ few_champions * 3 // 2 }}
{%- endmacro %}

{% macro champions_of_list() -%}
list.champions[:case when is_shallow then {{ few_champions }} else {{ champions }} end]
{%- endmacro %}

{% macro impacts_of_list() -%}
case when is_shallow then 1 else list.shallow_impacts + 1 end
      .. case when is_shallow then list.shallow_impacts else cardinality(list.impact_lengths) end
{%- endmacro %}

{% macro probe_of_list(fields, field, once="null") -%}
row(
      scorer.factors[array_length(scorer.factors, 1)][list.clause], list.clause, {{ field }}, list.repeated, array[{{ each(fields, "list.tf_@") }}],
      {{ once }})::sqlir.probe
{%- endmacro %}
