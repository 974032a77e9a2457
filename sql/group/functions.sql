{# The public functions of a group, or of an index over shards. Its includer has made `_federation`, and says how keys look. #}
{% import "index/macros.sql" as m with context %}
{% import "runtime/ranking/model_macros.sql" as models %}
{% set scope_parameter = ", scope " ~ scope_type ~ " default null" if scope_type else "" %}
{% set scope_text = "to_jsonb(scope) #>> '{}'" if scope_type else "null" %}
{% set reading %}syntax text default 'web', operator text default 'or'{% endset %}
{% set search_parameters %}{{ reading }}, filter jsonb default null, among {{ among_type }} default null{{ scope_parameter }}{% endset %}
{% macro matching_requests(step) -%}
sqlir.matching_requests(_federation, '{{ step }}', query, syntax, operator, filter, {{ among }})
{%- endmacro %}
{# All from the language on. The caller's block asks the members, and `finish` returns what they said. #}
{% macro searching(finish, variables="", query="query, syntax, operator") -%}
language plpgsql stable
{{ m.steady_plans() }} set work_mem = '32MB'
as {% filter body %}
declare
  _federation constant sqlir.federation := {{ ix }}._federation({{ query }}, {{ scope_text }});
{% if variables %}
  {{ variables }};
{% endif %}
begin
  {{ caller() | trim | indent(2) }}
{% if is_sharded %}
  perform sqlir.leave_shards(_federation);
{% endif %}
{% if finish %}
  {{ finish }};
{% endif %}
{% if is_sharded %}
exception when others or query_canceled then
  perform sqlir.close_links(_federation.shards);
  raise;
{% endif %}
end
{% endfilter %};
{%- endmacro %}
{% set hits %}(select {{ hit_keys }}, unnest(_hits.scores) as score, generate_series(1, cardinality(_hits.keys)) as place offset 0) h{% endset %}
{% set ties = "h.key" if is_sharded else "h.place" %}
{% for model, formula in rankings %}
{% set parameters = model.parameters() %}

create function {{ ix }}.{{ model.name | ident }}(
  query text, top bigint default null,{% if parameters %} {{ models.declare_parameters(parameters) }},{% endif %}

  {{ search_parameters }},
  boost jsonb default null, collapse text default null
) returns setof {{ ix }}.hit {{ m.few_rows() }}
{% set ranked %}return query select {{ key_columns }}, h.score from {{ hits }} order by h.score desc, {{ ties }} limit top{% endset %}
{% call searching(ranked, "_model sqlir.model;\n  _asked sqlir.parsed_query;\n  _hits sqlir.federated_hits") %}
{% if formula %}
perform sqlir.check_shared_model(_federation, {{ formula | literal }});
{% endif %}
_model := {% if formula %}{{ members[0] }}._own_model_{% else %}sqlir.model_{% endif %}{{ model.name }}({{ parameters | map("ident") | join(", ") }});
_asked := sqlir.read_federated(_federation, query, syntax, operator, _model.all_rows is true);
_hits := coalesce(
{% if not is_sharded %}
  case when num_nonnulls(filter, among, boost, collapse) = 0 then {{ ix }}._rank_directly(_federation, _model, _asked, top) end,
{% endif %}
  sqlir.rank_federated(_federation, _model, _asked, query, top, syntax, operator, filter, {{ among }}, boost, collapse));
{% endcall %}

{{ m.describe("function", model.name | ident, model.summary()) }}
{% endfor %}

create function {{ ix }}.match(
  query text, {{ search_parameters }}, order_by text default null, top bigint default null
) returns setof {{ ix }}.key
{% set matched %}return query select {{ key_columns }} from {{ hits }}{% endset %}
{% call searching(matched, "_hits sqlir.federated_hits") %}
_hits := sqlir.match_federated(_federation, {{ matching_requests("match") }}, order_by, top);
{% endcall %}

{{ m.describe("function", "match", "the keys of the rows that match a query, in the order of columns if wanted") }}

create function {{ ix }}.count(
  query text, {{ search_parameters }}
) returns bigint
{% call searching("return _count", "_count bigint") %}
_count := sqlir.count_federated(_federation, {{ matching_requests("count") }}, true);
{% endcall %}

{{ m.describe("function", "count", "the number of rows that match a query") }}

create function {{ ix }}.facets(
  query text, "by" text, top bigint default null, {{ search_parameters }}, ranges jsonb default null
) returns table (value text, count bigint)
{% call searching("") %}
{% if is_sharded %}
perform sqlir.check_facet_column(_federation, (select s.source from {{ ix }}._state s), "by");
{% endif %}
return query select * from sqlir.facets_federated(_federation, {{ matching_requests("facets") }}, "by", top, ranges);
{% endcall %}

{{ m.describe("function", "facets", "the number of rows that match a query, for each value of a column") }}

create function {{ ix }}.suggest(prefix text, top bigint default 10{{ scope_parameter }}, filter jsonb default null, among {{ among_type }} default null)
returns table (suggestion text, count bigint)
{% call searching("", query="prefix, 'web', 'and'") %}
return query select * from sqlir.suggest_federated(_federation, prefix, top, filter, {{ among }});
{% endcall %}

{{ m.describe("function", "suggest", "completions of the last word that was typed, which find the most rows") }}
{% if is_sharded %}

create function {{ ix }}.snippet(
  key {{ key_type }}, query text, length int default 200, field text default null,
  start_mark text default '<mark>', end_mark text default '</mark>', ellipsis text default E'\u2026', escape boolean default true,
  {{ reading }}{{ scope_parameter }}
) returns text
{% call searching("return _reply.labels[1]", "_reply sqlir.reply") %}
_reply := sqlir.mark_federated(_federation, 'snippet', {{ ix }}._key_json(key), query, syntax, operator, jsonb_build_object(
  'length', length, 'field', field, 'start_mark', start_mark, 'end_mark', end_mark, 'ellipsis', ellipsis, 'escape', escape));
{% endcall %}

{{ m.describe("function", "snippet", "the best passage of a row, as HTML with the query's matches marked") }}

create function {{ ix }}.highlights(key {{ key_type }}, query text, {{ reading }}{{ scope_parameter }})
returns table (field text, start int, length int)
{% call searching('return query select unnest(_reply.labels) collate "default", unnest(_reply.places)::int, unnest(_reply.counts)::int', "_reply sqlir.reply") %}
_reply := sqlir.mark_federated(_federation, 'highlights', {{ ix }}._key_json(key), query, syntax, operator, '{}');
{% endcall %}

{{ m.describe("function", "highlights", "where in a row's fields a query matches, in characters counted from 1") }}
{% endif %}
