{# Fragments that keywords, passages and bands share. #}

{# Reports group and sort whole collections. Their static statements subscript array variables, which a custom plan
   would first flatten. Keys travel as jsonb, which must hold every digit of a float. #}
{% macro settings(nested_loops="on") -%}
set work_mem = '32MB' set jit = off set plan_cache_mode = force_generic_plan set enable_nestloop = {{ nested_loops }}
set extra_float_digits = 1
{%- endmacro %}

{% macro list_settings() -%}
{{ settings() }}
set enable_seqscan = off set enable_bitmapscan = off set enable_memoize = off set max_parallel_workers_per_gather = 0
{%- endmacro %}

{% macro check_parameter(name, parameter, value=none) -%}
if ({{ parameter.sql_condition(value or name) }}) is not true then
  perform sqlir.refuse_parameter({{ name | literal }}, {{ value or name }}::text, {{ parameter.allowed | literal }});
end if;
{%- endmacro %}

{% macro check_top(name) -%}
if {{ name }} < 0 then
  perform sqlir.refuse_parameter({{ name | literal }}, {{ name }}::text, '0 or more, or null for all');
end if;
{%- endmacro %}

{# A term's weight in one of the groups `g`, under the report `r`. #}
{% macro weight(tf, df, group) -%}
{% set length %}g.lengths[{{ group }}]{% endset %}
{{ reports.keyword_weight(
  tf=tf, df=df, dl=length, avgdl="g.avg_length", N="cardinality(g.lengths)::float8", k1="r.k1", b="r.b", idf="r.idf") }}
{%- endmacro %}

{# The window of the passage around a sentence. #}
{% macro passage(sentence, neighbours) -%}
(partition by {{ sentence }}.run order by {{ sentence }}.place rows between {{ neighbours }} preceding and {{ neighbours }} following)
{%- endmacro %}

{% macro band_columns() %}

group_key text, band bigint,
a_high float8, a_low float8, a_passages bigint, a_labelled bigint, a_hit_rate float8,
b_high float8, b_low float8, b_passages bigint, b_labelled bigint, b_hit_rate float8
{% endmacro %}
