{% import "index/macros.sql" as m with context %}
{% import "index/access/token_macros.sql" as tokens with context %}
{% import "runtime/ranking/model_macros.sql" as models %}
{% set parameters = model.parameters() %}
{% set declared %}
query text, top bigint default null,{% if parameters %} {{ models.declare_parameters(parameters) }},{% endif %}

  {{ m.search_parameters() }}, boost jsonb default null, collapse text default null
{%- endset %}
{% set passed = ["query", "top"] + parameters | map("ident") | list + ["syntax, operator, filter, among, boost, collapse"] %}
{# The rounding of an own model's scores depends on cf, whatever its formula reads. #}
{% set variables = scoring.variables | list + (["cf"] if is_own else []) %}
{% if is_own %}
{{ models.functions(scoring, ix ~ "._own_", index.name) }}

{% endif %}
create or replace function {{ ix }}.{{ model.name | ident }}(
  {{ declared }}
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable
{{ m.steady_plans() }} set work_mem = '32MB'
as {% filter body %}
begin
  {{ m.take_language() }}
  {{ tokens.try_on_behalf(model.name, passed | join(", "), "hits", variables) | indent(2) }}
  return query select * from {{ ix }}._best_hits(
    {{ ix }}._prepare({% if is_own %}{{ ix }}._own_model_{% else %}sqlir.model_{% endif %}{{ model.name }}({{ parameters | map("ident") | join(", ") }}), query, syntax, operator, {{ m.scope_argument() }}),
    top, filter, among, boost, collapse);
end
{% endfilter %};
{{ m.describe("function", model.name | ident, model.summary()) }}
