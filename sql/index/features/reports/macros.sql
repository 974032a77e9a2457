{% import "index/macros.sql" as m with context %}
{# Fragments that keywords, passages and bands share. #}

{# Reports group and sort whole collections. Their static statements subscript array variables, which a custom plan
   would first flatten. #}
{% macro settings(nested_loops="on") -%}
set work_mem = '32MB' set jit = off set plan_cache_mode = force_generic_plan set enable_nestloop = {{ nested_loops }}
{%- endmacro %}

{% macro list_settings() -%}
{{ settings() }}
set enable_seqscan = off set enable_bitmapscan = off set enable_memoize = off set max_parallel_workers_per_gather = 0
{%- endmacro %}

{% macro declare_parameter(name, parameter) -%}
{{ name }} {{ parameter.sql_type }} default {{ parameter.sql_literal(parameter.default) }}
{%- endmacro %}

{% macro keyword_parameters() -%}
{% for name, parameter in reports.keyword_parameters.items() %}{{ declare_parameter(name, parameter) }}{{ ", " if not loop.last else "" }}{% endfor %}
{{- m.scope_parameter() }}
{%- endmacro %}

{% macro selection_parameters() -%}
text_by text default null, selected text default null, among {{ key_type }}[] default null,
  {{ declare_parameter("neighbours", reports.neighbours) }}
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

{# The call that turns the arguments of `keyword_parameters` into a _report. #}
{% macro start_report() -%}
{{ ix }}._start_report({{ m.scope_argument() }}, {{ reports.keyword_parameters | join(", ") }})
{%- endmacro %}

{# A term's weight in one of the pools `p`, under the report `r`. #}
{% macro weight(tf, df, pool) -%}
{{ reports.keyword_weight(
  tf=tf, df=df, dl="p.lengths[" ~ pool ~ "]", avgdl="p.avg_length", N="cardinality(p.lengths)::float8", k1="r.k1", b="r.b", idf="r.idf") }}
{%- endmacro %}

{# These two join the relation `rows`, which has key columns, to its documents: those in segments, and the others.
   They are part of a dynamic statement that takes `arguments`. #}
{% macro stored_rows(rows) -%}
select s.*, d.id, {{ m.each(fields, "d.length_@") }}, d.terms
from {{ rows }} s
join {{ ix }}._documents d on {{ m.same_key("d", "s") }}
where (cardinality($3) = 0 or d.id <> all ($3))
{%- if index.scope %}

  and case when {{ m.segment_of("d.id") }} = any ($5) then true end  -- CASE keeps this out of the estimates.
{%- endif %}
{%- endmacro %}

{% macro buffered_rows(rows) -%}
select * from (
  select s.*, l.id, {{ m.each(fields, "l.length_@") }}, l.terms
  from {{ rows }} s
  full join unnest($4) l on {{ m.same_key("l", "s") }}  -- As a full join, it is never a nested loop.
  offset 0
) joined
where cardinality($4) > 0 and joined.scope is not null and joined.terms is not null
{%- endmacro %}

{# The arguments of a statement that has the text of _rows_query and those joins. #}
{% macro arguments(among) -%}
r.scope, {{ among }}, r.removed, r.buffered, r.segments
{%- endmacro %}

{# The window of the passage around a sentence. #}
{% macro passage(sentence, neighbours) -%}
(partition by {{ sentence }}.run order by {{ sentence }}.place rows between {{ neighbours }} preceding and {{ neighbours }} following)
{%- endmacro %}

{# A row's key as callers pass it. #}
{% macro key_of(row) -%}
{{ "row(" ~ m.each(keys, row ~ ".@") ~ ")" if composite_key else row ~ ".key_1" }}::{{ key_type }}
{%- endmacro %}

{# The inverted lists `l` of the report's segments `s`: those of `terms`, else all that meet `condition`.
   A document's place in `p.owners` is its number plus `s.shift`. #}
{% macro lists(terms=none, condition=none) -%}
unnest(r.segments, r.shifts, r.main_fields) s (id, shift, main_field),
{% if terms %}
(select unnest({{ terms }}) as term) wanted,
{% endif %}
lateral (
  select * from {{ ix }}._postings l
  where l.segment = s.id{{ " and l.term = wanted.term" if terms else "" }}{{ " and " ~ condition if condition else "" }}
  offset 0
) l
{%- endmacro %}
