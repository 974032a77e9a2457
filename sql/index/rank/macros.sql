{% import "index/macros.sql" as m with context %}
{# Fragments of a model's functions. `scoring` has its formula. #}

{% macro declare_parameters(parameters) -%}
{% for name, p in parameters.items() %}
{{ name | ident }} {{ p.sql_type }} default {{ p.sql_literal(p.default) }},{{ "\n" if not loop.last else "" }}
{%- endfor %}
{%- endmacro %}

{# `prefix` stands before the names of their variables. #}
{% macro check_parameters(parameters, prefix="") -%}
{% for name, p in parameters.items() %}
if ({{ p.sql_condition((prefix ~ name) | ident) }}) is not true then
  perform sqlir.refuse_parameter({{ name | literal }}, {{ (prefix ~ name) | ident }}::text, {{ p.allowed | literal }});
end if;{{ "\n" if not loop.last else "" }}
{%- endfor %}
{%- endmacro %}

{% macro check_top() -%}
if top < 0 then
  perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
end if;
{%- endmacro %}

{# Adding and taking away `rounding_unit` rounds to a multiple of one power of two. Sums of such numbers are exact in any
   order, so equal rows tie wherever they are stored and however they were found. #}
{% macro rounded(value) -%}
({{ value }} + rounding_unit - rounding_unit)
{%- endmacro %}

{# What a term adds to a row that lacks it. Null if that row has probability 0. #}
{% macro absent(clause, row) -%}
{{ scoring.score(clause, "0::float8", row, null_at_zero=true) }}
{%- endmacro %}

{# What a term adds by being in the row. #}
{% macro gain(clause, tf, row) -%}
{% if scoring.is_smoothed %}
{{ rounded(scoring.score(clause, tf, row)) }} - coalesce({{ rounded(absent(clause, row)) }}, 0)
{%- else %}
{{ rounded(scoring.score(clause, tf, row)) }}
{%- endif %}
{%- endmacro %}

{# The score of a row that lacks every term. #}
{% macro background(row) -%}
(select coalesce(sum({{ rounded(absent("known.clause", row)) }}), 0) from (select unnest(known_clauses) as clause) known)
{%- endmacro %}

{% macro lookup(column, id) -%}
{% set stored = m.stored_max_tf(id, readable) if column == "max_tf" else "(select d." ~ column ~ " from " ~ ix ~ "._documents d where d.id = " ~ id ~ ")" %}
{% set buffered = m.max_tf("(buffered[-" ~ id ~ "]).terms") if column == "max_tf" else "(buffered[-" ~ id ~ "])." ~ column %}
(case when {{ id }} > 0 then {{ stored }} else {{ buffered }} end)::float8
{%- endmacro %}

{# The parts of the formula that depend on the row alone, as columns after a comma. #}
{% macro row_columns(id, dl) -%}
{% for name, sql in scoring.per_row({"dl": dl, "bytes": lookup("bytes", id), "max_tf": lookup("max_tf", id)}).items() %},
{{ sql }} as {{ name }}{% endfor %}
{%- endmacro %}

{# Rows (id, score) from hits. Where `is_whole` is false, other terms are still to be added, and so is the background. #}
{% macro sum_hits(hits, is_whole=true) -%}
{% set kept = scoring.row_parts if scoring.is_smoothed else [] %}
select r.id, r.gains{{ " + " ~ background("r") if scoring.is_smoothed and is_whole else "" }} as score
from (
  select h.id, coalesce(sum(h.gain), 0) as gains
{%- for name in kept %}, {{ "bool_or" if scoring.type_of(name) == "boolean" else "min" }}(h.{{ name }}) as {{ name }}{% endfor %}

  from (
    -- The sort that follows is quicker with few columns.
    select h.id, case when h.tf > 0 then {{ gain("h.clause", "h.tf", "h") }} else 0 end as gain
      {{- ", h.clause" if scoring.is_smoothed else "" }}{% for name in kept %}, h.{{ name }}{% endfor %}

    from (
      select h.id, h.clause, h.tf{{ row_columns("h.id", "h.dl") | indent(8) }}
      from {{ ix }}.{{ hits }} h{{ "\n      offset 0" if scoring.is_smoothed else "" }}
    ) h
    offset 0
  ) h
  group by h.id
{% if scoring.is_smoothed %}
  having needed_clauses = '{}' or count(*) filter (where h.clause = any (needed_clauses)) = cardinality(needed_clauses)
{% endif %}
) r
{%- endmacro %}

{# The declarations and statements that compute what the formula needs per query and per term. #}
{% macro declare_factors() -%}
{% for name, sql in (scoring.statistics | items | list) + (scoring.per_query() | items | list) %}
{{ name }} constant {{ scoring.type_of(name) }} := {{ sql }};
{% endfor %}
{% for name in scoring.per_term("clause") %}
{{ name }} {{ scoring.type_of(name) }}[] := '{}';
{% endfor %}
known_clauses int[] := '{}';  -- those whose df is not 0
{% if scoring.is_smoothed %}
needed_clauses int[] := '{}';  -- those without which a row has probability 0
{% endif %}
{% if scoring.lookups %}
buffered constant {{ ix }}._buffered[] := q.buffered;
{% endif %}
rounding_unit float8 := 0;
{%- endmacro %}

{% macro compute_factors() -%}
{% set typical = {"dl": "greatest(q.weighted_tokens / q.documents, 1)", "bytes": "greatest(q.bytes / q.documents, 1)", "max_tf": "1::float8"} %}
{# A row that holds a term very often, for formulas that do not saturate. #}
{% set high_tf = "least(q.cf[clause], 500)" %}
{% set crowded = {"dl": "1000::float8", "bytes": "5000::float8", "max_tf": high_tf} %}
for clause in 1..cardinality(q.df) loop
  continue when q.df[clause] <= 0;
  known_clauses := array_append(known_clauses, clause);
{% for name, sql in scoring.per_term("clause").items() %}
  {{ name }}[clause] := {{ sql }};
{% endfor %}
  rounding_unit := rounding_unit + greatest(
    abs({{ scoring.score("clause", "1::float8", typical) }}),
    abs({{ scoring.score("clause", high_tf, crowded, null_at_zero=true) }}) / 8);
{% if scoring.is_smoothed %}
  rounding_unit := rounding_unit + coalesce(abs({{ absent("clause", typical) }}), 0);
  if {{ absent("clause", typical) }} is null then
    needed_clauses := array_append(needed_clauses, clause);
  end if;
{% endif %}
end loop;
-- Well above any likely score: see the sums below, which it makes exact.
rounding_unit := 24 * power(2::float8, ceil(ln(greatest(rounding_unit, 1e-30)) / ln(2::float8)));
{%- endmacro %}

{% macro query_norm() -%}
(select sqrt(sum(power({{ scoring.sql(scoring.vector.query_weight, "known.clause") }}, 2)))
  from (select unnest(known_clauses) as clause) known)
{%- endmacro %}

{# Rows (id, score), from documents and their dot products. A row's norm moves with N and with the df of each of its
   terms, so it is computed now. Summing in order makes equal rows tie. #}
{% macro cosines(ids, products) -%}
select w.id, coalesce(max(w.product) / nullif(sqrt(sum(w.weight * w.weight order by w.weight)) * query_norm, 0), 0) as score
from (
  select unnest({{ ids }}) as id, unnest({{ products }}) as product, null::float8 as weight
  union all
  select c.id, null, {{ scoring.sql(scoring.vector.row_weight, tf="c.tf", df="c.df", max_tf="1::float8") }}
  from {{ ix }}._vectors(q, {{ ids }}) c
) w
group by w.id
{%- endmacro %}
