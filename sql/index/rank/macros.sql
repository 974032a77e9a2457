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

{# Adding and taking away `grain` rounds to a multiple of one power of two. Sums of such numbers are exact in any
   order, so equal rows tie wherever they are stored and however they were found. #}
{% macro rounded(value) -%}
({{ value }} + grain - grain)
{%- endmacro %}

{# What a term adds to a row that lacks it. Null if that row has probability 0. #}
{% macro absent(slot, row) -%}
{{ scoring.score(slot, "0::float8", row, null_at_zero=true) }}
{%- endmacro %}

{# What a term adds by being in the row. #}
{% macro gain(slot, tf, row) -%}
{% if scoring.is_smoothed %}
{{ rounded(scoring.score(slot, tf, row)) }} - coalesce({{ rounded(absent(slot, row)) }}, 0)
{%- else %}
{{ rounded(scoring.score(slot, tf, row)) }}
{%- endif %}
{%- endmacro %}

{# The score of a row that lacks every term. #}
{% macro background(row) -%}
(select coalesce(sum({{ rounded(absent("known.slot", row)) }}), 0) from (select unnest(known_slots) as slot) known)
{%- endmacro %}

{% macro lookup(column, id) -%}
{% set stored = m.stored_max_tf(id, "_open_") if column == "max_tf" else "(select d." ~ column ~ " from " ~ ix ~ "._open_documents d where d.id = " ~ id ~ ")" %}
{% set loose = m.max_tf("(loose[-" ~ id ~ "]).terms") if column == "max_tf" else "(loose[-" ~ id ~ "])." ~ column %}
(case when {{ id }} > 0 then {{ stored }} else {{ loose }} end)::float8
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
    select h.id, case when h.tf > 0 then {{ gain("h.slot", "h.tf", "h") }} else 0 end as gain
      {{- ", h.slot" if scoring.is_smoothed else "" }}{% for name in kept %}, h.{{ name }}{% endfor %}

    from (
      select h.id, h.slot, h.tf{{ row_columns("h.id", "h.dl") | indent(8) }}
      from {{ ix }}.{{ hits }} h{{ "\n      offset 0" if scoring.is_smoothed else "" }}
    ) h
    offset 0
  ) h
  group by h.id
{% if scoring.is_smoothed %}
  having needed_slots = '{}' or count(*) filter (where h.slot = any (needed_slots)) = cardinality(needed_slots)
{% endif %}
) r
{%- endmacro %}

{# The declarations and statements that compute what the formula needs per query and per term. #}
{% macro declare_factors() -%}
{% for name, sql in (scoring.statistics | items | list) + (scoring.per_query() | items | list) %}
{{ name }} constant {{ scoring.type_of(name) }} := {{ sql }};
{% endfor %}
{% for name in scoring.per_term("slot") %}
{{ name }} {{ scoring.type_of(name) }}[] := '{}';
{% endfor %}
known_slots int[] := '{}';  -- those whose df is not 0
{% if scoring.is_smoothed %}
needed_slots int[] := '{}';  -- those without which a row has probability 0
{% endif %}
{% if scoring.lookups %}
loose constant {{ ix }}._loose[] := q.loose;
{% endif %}
grain float8 := 0;
{%- endmacro %}

{% macro compute_factors() -%}
{% set typical = {"dl": "greatest(q.weighted_tokens / q.documents, 1)", "bytes": "greatest(q.bytes / q.documents, 1)", "max_tf": "1::float8"} %}
{# A row that holds a term very often, for formulas that do not saturate. #}
{% set high_tf = "least(q.cf[slot], 500)" %}
{% set crowded = {"dl": "1000::float8", "bytes": "5000::float8", "max_tf": high_tf} %}
for slot in 1..cardinality(q.df) loop
  continue when q.df[slot] <= 0;
  known_slots := array_append(known_slots, slot);
{% for name, sql in scoring.per_term("slot").items() %}
  {{ name }}[slot] := {{ sql }};
{% endfor %}
  grain := grain + greatest(
    abs({{ scoring.score("slot", "1::float8", typical) }}),
    abs({{ scoring.score("slot", high_tf, crowded, null_at_zero=true) }}) / 8);
{% if scoring.is_smoothed %}
  grain := grain + coalesce(abs({{ absent("slot", typical) }}), 0);
  if {{ absent("slot", typical) }} is null then
    needed_slots := array_append(needed_slots, slot);
  end if;
{% endif %}
end loop;
-- Well above any likely score: see the sums below, which it makes exact.
grain := 24 * power(2::float8, ceil(ln(greatest(grain, 1e-30)) / ln(2::float8)));
{%- endmacro %}

{% macro query_norm() -%}
(select sqrt(sum(power({{ scoring.sql(scoring.vector.query_weight, "known.slot") }}, 2)))
  from (select unnest(known_slots) as slot) known)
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
