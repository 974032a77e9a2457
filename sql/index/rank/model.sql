{% import "index/macros.sql" as m with context %}
{% import "index/access/token_macros.sql" as passes with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set parameters = model.parameters() %}
{# Takes `q` from its start to a measured search. `prefix` stands before the names of the parameters' variables. #}
{% macro prepare(q, prefix) -%}
{{ r.check_parameters(parameters, prefix) }}
{% if scoring.weights %}
{{ q }}.weights := {{ ix }}._field_weights({{ (prefix ~ scoring.weights) | ident }});
{% endif %}
{% set read = ix ~ "._read_query(" ~ q ~ ", query, syntax, operator" ~ (", " ~ prefix ~ "all_rows" if scoring.is_smoothed else "") ~ ")" %}
{% if has_feedback %}
declare
  _asked constant {{ ix }}._search := {{ read }};
  _first record;
begin
  -- Feedback comes from all matches, so that `filter` and `among` change no score.
  {{ q }} := {{ ix }}._restrict({{ ix }}._collect_statistics(_asked), null, null);
  _first := {{ score(q, prefix ~ "docs", prefix) }};
  {{ q }} := {{ ix }}._collect_statistics({{ ix }}._widen(
    _asked, {{ q }}, _first.ids, _first.scores, {{ prefix }}docs, {{ prefix }}terms, {{ prefix }}original_weight, query, syntax, operator));
end;
{%- else %}
{{ q }} := {{ ix }}._collect_statistics({{ read }});
{%- endif %}
{%- endmacro %}
{% macro score(q, top, prefix) -%}
{{ ix }}._score_{{ scoring.model.name }}({{ q }}, {{ top }}{% for name in scoring.model.parameters() %}, {{ (prefix ~ name) | ident }}{% endfor %})
{%- endmacro %}
-- {{ model.name }}: {{ model.summary() }}
{% if scoring.model == model %}

{% include "index/rank/score.sql" %}
{% endif %}

{% set declared %}
query text, top bigint default null,
  {{ r.declare_parameters(parameters) | indent(2) }}
  {{ m.search_parameters() }}
{%- endset %}
{% set passed = ["query", "top"] + parameters | map("ident") | list + ["syntax, operator, filter, among, scope"] %}
{% if not is_own %}
{{ passes.on_behalf(model.name, declared, ix ~ ".hit[]", "array(select row(_h.*)::" ~ ix ~ ".hit from " ~ ix ~ "." ~ model.name | ident ~ "(" ~ passed | join(", ") ~ ") _h)") }}
{% endif %}
create or replace function {{ ix }}.{{ model.name | ident }}(
  {{ declared }}
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable
{{ m.steady_plans() }} set work_mem = '32MB'
as {% filter body %}
declare
  _q {{ ix }}._search;
  _scored record;
  _buffered {{ ix }}._buffered[];
  _depth bigint;
  _depths bigint[];
  _hits {{ ix }}.hit[];
begin
{% if has_passes and not is_own %}
  {{ passes.try_on_behalf(model.name, passed | join(", "), ix ~ ".hit[]", "return query select * from unnest(_answer);\n      return;") | trim | indent(2) }}
{% endif %}
  _q := {{ ix }}._start({{ m.scope_argument() }});
{% if is_own %}
  if to_regproc({{ (ix ~ "._score_" ~ model.name) | literal }}) is null then
    raise exception 'the model {{ model.name }} must be compiled again for the index "%": run `sqlir install`', {{ index.name | literal }}
      using errcode = 'object_not_in_prerequisite_state';
  end if;
{% endif %}
  {{ r.check_top() | indent(2) }}
  {{ prepare("_q", "") | indent(2) }}
  if among is not null then
    _depths := {{ ix }}._trial_depths(_q, cardinality(among), top);
  end if;
  if filter is not null or among is not null or _q.program is not null then
    _depth := case when among is null and top < _q.documents then 2 * top + 10 end;
    _q := {{ ix }}._restrict(_q, filter, case when _depths is null then among end, _depth);
    while _q.unconfirmed is not null loop
      _scored := {{ score("_q", "_depth", "") }};
      _q := {{ ix }}._confirm(_q, _scored.ids, _scored.scores, _depth, top);
      _depth := _depth * {{ deepening }};
    end loop;
  end if;
  if _depths is not null then
    _buffered := _q.buffered;
    for _trial in 1..cardinality(_depths) loop
      _scored := {{ score("_q", "_depths[_trial]", "") }};
      _hits := {{ ix }}._best_among(
        array(select row(_b.*)::{{ ix }}.hit from {{ ix }}._best(_buffered, _scored.ids, _scored.scores, _depths[_trial]) _b),
        _depths[_trial], among, top);
      continue when _hits is null;
      return query select * from unnest(_hits);
      return;
    end loop;
    _q := {{ ix }}._apply_among(_q, among);
  end if;
  _scored := {{ score("_q", "top", "") }};
  _buffered := _q.buffered;
  if cardinality(_scored.ids) > 300 and coalesce(top > cardinality(_scored.ids) / 8, true) then
    return query select * from {{ ix }}._all_by_score(_buffered, _scored.ids, _scored.scores) limit top;
  elsif _scored.ids <> '{}' then
    return query select * from {{ ix }}._best(_buffered, _scored.ids, _scored.scores, top);
  end if;
end
{% endfilter %};
{{ m.describe("function", model.name | ident, model.summary()) }}

create or replace function {{ ix }}._explain_{{ model.name }}(
  q {{ ix }}._search, documents {{ ix }}._buffered[], query text, syntax text, operator text, parameters jsonb
) returns table (place int, occurrences float8, query_weight float8, holders float8, row_length float8, share float8, label text, field_number int)
language plpgsql stable as {% filter body %}
declare
{% for name, p in parameters.items() %}
  param_{{ name }} constant {{ p.sql_type }} := coalesce((parameters ->> {{ name | literal }})::{{ p.sql_type }}, {{ p.sql_literal(p.default) }});
{% endfor %}
begin
  perform sqlir.refuse_other_parameters({{ model.name | literal }}, parameters, array[{{ parameters | map("literal") | join(", ") }}]::text[]);
  {{ prepare("q", "param_") | indent(2) }}
  q := {{ ix }}._only(q, documents);
  {%+ filter indent(2) %}{% include "index/rank/shares.sql" %}{% endfilter %}
end
{% endfilter %};
