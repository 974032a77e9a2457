{# The four functions that make a model. The runtime has those of the built-in models, and an index those of its own.
   They read no table: the engine gives them all that they need. #}

{% macro declare_parameters(parameters) -%}
{% for name, p in parameters.items() %}{{ name | ident }} {{ p.sql_type }} default {{ p.sql_literal(p.default) }}{{ ", " if not loop.last else "" }}{% endfor %}
{%- endmacro %}

{% macro check_parameters(parameters) -%}
{% for name, p in parameters.items() %}
if ({{ p.sql_condition(name | ident) }}) is not true then
  perform sqlir.refuse_parameter({{ name | literal }}, {{ name | ident }}::text, {{ p.allowed | literal }});
end if;{{ "\n" if not loop.last else "" }}
{%- endfor %}
{%- endmacro %}

{# The declaration of a variable that is kept in an array, where a boolean is a number. #}
{% macro unpack(name, type, element) -%}
{{ name }} constant {{ type }} := {{ element }}{{ " <> 0" if type == "boolean" else "" }};
{%- endmacro %}

{% macro unpack_parameter(name, p, place, model) -%}
{{ unpack("param_" ~ name, p.sql_type, model ~ (".words[" if p.sql_type == "text" else ".numbers[") ~ place ~ "]") }}
{%- endmacro %}

{# The variables that a summand needs, and those that `formulas` do, from `scorer`. #}
{% macro unpack_scorer(scoring, formulas=[]) -%}
{% for name, p in scoring.model.parameters().items() %}
{% if scoring.uses("param_" ~ name, *formulas) %}
{{ unpack_parameter(name, p, loop.index, "(scorer.model)") }}
{% endif %}
{% endfor %}
{% for name, (type, _) in scoring.constants().items() %}
{% if scoring.uses(name, *formulas) %}
{{ unpack(name, type, "scorer.constants[" ~ loop.index ~ "]") }}
{% endif %}
{% endfor %}
factors constant float8[] := scorer.factors;
{%- endmacro %}

{# Adding and taking away the rounding unit leaves a multiple of one power of two. Sums of such numbers are exact in any
   order, so equal rows tie wherever they are stored and however they were found. #}
{% macro rounded() -%}
({{ caller() }} + rounding_unit - rounding_unit)
{%- endmacro %}

{# What a clause adds to a row that lacks it, under a smoothed model. Null if that row has probability 0. #}
{% macro absent(scoring, clause, row) -%}
{{ scoring.summand(clause, "0::float8", row, null_at_zero=true) }}
{%- endmacro %}

{% macro check(scoring, prefix, index) -%}
{% set parameters = scoring.model.parameters() %}
create or replace function {{ prefix }}model_{{ scoring.model.name }}({{ declare_parameters(parameters) }})
returns sqlir.model
language plpgsql stable as {% filter body %}
declare
  _model sqlir.model;
begin
  {{ check_parameters(parameters) | indent(2) }}
  _model.name := {{ scoring.model.name | literal }};
{% if index %}
  _model.index := {{ index | literal }};
{% endif %}
{% for array, types in (("numbers", ("float8", "integer", "boolean")), ("words", ("text",))) if parameters.values() | selectattr("sql_type", "in", types) | list %}
  _model.{{ array }} := array[{% for name, p in parameters.items() %}
    {{- name | ident if p.sql_type in types else "null" }}{{ "::int" if p.sql_type == "boolean" and array == "numbers" else "" }}{{ ", " if not loop.last else "" }}{% endfor %}];
{% endfor %}
{% if scoring.weights %}
  _model.has_weights := true;
  _model.weights := {{ scoring.weights | ident }};
{% endif %}
{% if scoring.is_smoothed %}
  _model.all_rows := all_rows;
{% endif %}
{% if "V" in scoring.variables %}
  _model.needs_vocabulary := true;
{% endif %}
{% if scoring.has_feedback %}
  _model.feedback_docs := docs;
  _model.feedback_terms := terms;
  _model.original_weight := original_weight;
{% endif %}
  return _model;
end
{% endfilter %};
{%- endmacro %}

{% macro weigh(scoring, prefix, is_own) -%}
{% set typical = {"dl": "greatest(weighted_tokens / stats.documents, 1)", "bytes": "greatest(stats.bytes / stats.documents, 1)", "max_tf": "1::float8"} %}
{# A row that holds a term very often, for formulas that do not saturate. Under a mask, cf is not counted for every model. #}
{% set has_cf = is_own or "cf" in scoring.variables or "max_tf" in scoring.variables %}
{% set crowded = {"dl": "1000::float8", "bytes": "5000::float8", "max_tf": "least(stats.cf[clause], 500)" if has_cf else "500::float8"} %}
create or replace function {{ prefix }}weigh_{{ scoring.model.name }}(
  scorer sqlir.scorer, asked sqlir.parsed_query, stats sqlir.statistics, tokens float8, weighted_tokens float8
) returns sqlir.scorer
language plpgsql stable as {% filter body %}
declare
{% for name, p in scoring.model.parameters().items() %}
{% if ":" ~ name in scoring.variables %}
  {{ unpack_parameter(name, p, loop.index, "(scorer.model)") }}
{% endif %}
{% endfor %}
{% for name, (type, sql) in scoring.constants().items() %}
  {{ name }} constant {{ type }} := {{ sql }};
{% endfor %}
  factors float8[] := array_fill(0::float8, array[{{ scoring.factors("clause") | length }}, cardinality(stats.df)]);
  clauses int[] := '{}';
  likely_score float8 := 1e-30;
begin
  for clause in 1..cardinality(stats.df) loop
    continue when stats.df[clause] <= 0;
    clauses := array_append(clauses, clause);
{% for sql in scoring.factors("clause") %}
    factors[{{ loop.index }}][clause] := {{ sql }};
{% endfor %}
    likely_score := likely_score + greatest(
      abs({{ scoring.summand("clause", "1::float8", typical) }}),
      abs({{ scoring.summand("clause", crowded.max_tf, crowded, null_at_zero=true) }}) / 8);
{% if scoring.is_smoothed %}
    declare
      if_absent constant float8 := {{ absent(scoring, "clause", typical) }};
    begin
      likely_score := likely_score + coalesce(abs(if_absent), 0);
      if if_absent is null then
        scorer.required := array_append(scorer.required, clause);
      end if;
    end;
{% endif %}
  end loop;
  scorer.constants := array[{% for name, (type, _) in scoring.constants().items() %}{{ name }}{{ "::int" if type == "boolean" else "" }}{{ ", " if not loop.last else "" }}{% endfor %}]::float8[];
  scorer.factors := factors;
  scorer.clauses := clauses;
  scorer.rounding_unit := sqlir.rounding_unit(likely_score);
{# `search` differs from BM25 only in whole values, and has its factor last. #}
{% if scoring.is_bm25 or scoring.model.name == "search" %}
  scorer.bm25 := array[param_k1, param_b, stat_avgdl];
{% endif %}
{% if scoring.model.monotone %}
  scorer.can_prune := scorer.required is null{{ " and not asked.matches_termless" if scoring.is_smoothed }};
{% endif %}
{% for statistic in ("bytes", "max_tf") if statistic in scoring.variables %}
  scorer.needs_{{ statistic }} := {{ scoring.needs(statistic) }};
{% endfor %}
{% if scoring.vector %}
  if {{ scoring.sql(scoring.vector.is_cosine) }} then
    select sqrt(sum(power(c.weight, 2))), array_agg(c.weight), array_agg(c.gain)
    into scorer.query_norm, scorer.shares, scorer.occurrence_gains
    from (
      select case when stats.df[clause] > 0 then {{ scoring.sql(scoring.vector.query_weight, "clause") }} else 0 end as weight,
        case when stats.df[clause] > 0 then {{ scoring.summand("clause", "1::float8", {"max_tf": "1::float8"}) }} else 0 end as gain
      from generate_series(1, cardinality(stats.df)) clause
    ) c;
    scorer.query_norm := coalesce(scorer.query_norm, 0);
    scorer.shares := array(select coalesce(weight / nullif(scorer.query_norm, 0), 0) from unnest(scorer.shares) weight);
    scorer.has_idf := param_weighting = 'tfidf';
  end if;
{% endif %}
  return scorer;
end
{% endfilter %};
{%- endmacro %}

{% macro bound(scoring, prefix) -%}
{# Only a tf that is unweighted is sure not to exceed the row's max_tf. #}
{% set shortest = {"dl": "greatest(lengths[i] * lightest, least_length)", "bytes": "(greatest(lengths[i], 1) * bytes_per_token)", "max_tf": "1::float8" if scoring.weights else "tfs[i]"} %}
create or replace function {{ prefix }}bound_{{ scoring.model.name }}(
  scorer sqlir.scorer, clauses int[], ends int[], tfs float8[], lengths int[], bytes_per_token float8, shortest int
) returns float8[]
language plpgsql stable as {% filter body %}
declare
  {{ unpack_scorer(scoring) | indent(2) }}
  lightest float8 := 1;
  least_length float8 := 1;  -- of a row in which a term counts
{% if scoring.is_smoothed %}
{% set lacking = {"dl": "(shortest * lightest)", "bytes": "(shortest * bytes_per_token)", "max_tf": "1::float8"} %}
  rounding_unit constant float8 := scorer.rounding_unit;
{% endif %}
  clause int;
  bound float8;
  bounds float8[] := '[0:0]={0}';
begin
{% if scoring.weights %}
  lightest := 'infinity';
  for field in 1..cardinality(scorer.weights) loop
    lightest := least(lightest, scorer.weights[field]);
    least_length := least(least_length, nullif(scorer.weights[field], 0));
  end loop;
{% endif %}
{% if scoring.is_smoothed %}
  foreach clause in array scorer.clauses loop
    bounds[0] := bounds[0] + {% call rounded() %}{{ absent(scoring, "clause", lacking) }}{% endcall %};
  end loop;
{% endif %}
  for place in 1..cardinality(ends) loop
    clause := clauses[place];
    bound := null;
    for i in coalesce(ends[place - 1], 0) + 1..ends[place] loop
      bound := greatest(bound, case when tfs[i] > 0 then {{ scoring.summand("clause", "tfs[i]", shortest) }} end);
    end loop;
    bounds[place] := greatest(bound{% if scoring.is_smoothed %} - {{ absent(scoring, "clause", lacking) }}{% endif %}, 0);
  end loop;
  return bounds;
end
{% endfilter %};
{%- endmacro %}

{# The scores of the hits that the caller's block selects. #}
{% macro sum_hits(scoring) -%}
{% set row = {"dl": "h.dl", "bytes": "bytes[width_bucket(h.id, hits.documents)]", "max_tf": "max_tfs[width_bucket(h.id, hits.documents)]"} %}
select array_agg(h.id), array_agg(h.score) into scored.ids, scored.scores
from (
{% if scoring.is_smoothed %}
  select h.id, h.gains + (
    select coalesce(sum({% call rounded() %}{{ absent(scoring, "c.clause", row) }}{% endcall %}), 0)
    from (select unnest(scorer.clauses) as clause) c) as score
{% else %}
  select h.id, h.gains as score
{% endif %}
  from (
    select h.id{{ ", min(h.dl) as dl" if scoring.is_smoothed else "" }}, sum(case when h.tf > 0 then
      {%+ call rounded() %}{{ scoring.summand("h.clause", "h.tf", row) }}{% endcall %}

{% if scoring.is_smoothed %}
      - coalesce({% call rounded() %}{{ absent(scoring, "h.clause", row) }}{% endcall %}, 0)
{% endif %}
      else 0 end) as gains
    from (
      {{ caller() | trim | indent(6) }}
    ) h
    group by h.id
{% if scoring.is_smoothed %}
    having scorer.required is null or count(*) filter (where h.clause = any (scorer.required)) = cardinality(scorer.required)
{% endif %}
  ) h
  where h.gains >= least_gains
{% if scoring.is_smoothed %}
  offset 0
{% endif %}
) h{{ "\nwhere h.score >= threshold" if scoring.is_smoothed else "" }};
{%- endmacro %}

{% macro score(scoring, prefix) -%}
{% set each_hit %}
select unnest(hits.ids) as id, unnest(hits.clauses) as clause, unnest(hits.tfs) as tf, unnest(hits.lengths) as dl
{% endset %}
create or replace function {{ prefix }}score_{{ scoring.model.name }}(
  scorer sqlir.scorer, hits sqlir.hits, threshold float8, least_gains float8
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ unpack_scorer(scoring) | indent(2) }}
  rounding_unit constant float8 := scorer.rounding_unit;
{% for statistic, array in (("bytes", "bytes"), ("max_tf", "max_tfs")) if statistic in scoring.variables %}
  {{ array }} constant float8[] := hits.{{ array }};
{% endfor %}
  scored sqlir.scored;
begin
  if scorer.has_multi_term then
    {%+ filter indent(4) %}{% call sum_hits(scoring) %}
select h.id, h.clause, sum(h.tf) as tf, min(h.dl) as dl
from ({{ each_hit | trim }}) h
group by h.id, h.clause
    {% endcall %}{% endfilter %}

  else
    {%+ filter indent(4) %}{% call sum_hits(scoring) %}{{ each_hit }}{% endcall %}{% endfilter %}

  end if;
  return scored;
end
{% endfilter %};
{%- endmacro %}

{# `prefix` stands before each function's name. `index` is given for a user's own model. #}
{% macro functions(scoring, prefix, index=none) -%}
{{ check(scoring, prefix, index) }}

{{ weigh(scoring, prefix, index is not none) }}
{% if scoring.model.monotone %}

{{ bound(scoring, prefix) }}
{% endif %}

{{ score(scoring, prefix) }}
{%- endmacro %}
