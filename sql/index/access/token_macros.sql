{% set finishes = {
  "hits": "return query select * from unnest((_answer).hits); return;",
  "keys": "return query select * from unnest((_answer).keys); return;",
  "count": "return (_answer).counts[1];",
  "counts": "return query select unnest((_answer).labels), unnest((_answer).counts); return;",
  "text": "return (_answer).labels[1];",
  "triples": "return query select unnest((_answer).labels[:][1:1]), unnest((_answer).labels[:][2:2]), unnest((_answer).labels[:][3:3]); return;",
} %}
{# As the text of an array. #}
{% macro costly_statistics(variables) -%}
{% set needs = (["cf"] if "cf" in variables or "max_tf" in variables else []) + (["bytes"] if "bytes" in variables or "avg_bytes" in variables else []) %}
{ {{- needs | join(",") -}} }
{%- endmacro %}

{# Under row-level security, ends a public function with what the index's owner answers on the caller's behalf, unless
   the owner declines. `arguments` lists the function's parameters but for the scope, with commas between. A model gives
   the `variables` of its formula, as some statistics are counted only for those that need them.

   This must come first in the function: a statement that runs as both roles is planned anew at each change. #}
{% macro try_on_behalf(name, arguments, result, variables=[]) -%}
if {{ ix }}._is_restricted() then
  declare
    _answer constant {{ ix }}._answer := {{ ix }}._ask_owner({{ name | literal }}, {{ "sqlir.portable(scope)" if index.scope else "'true'" }}, '{{ costly_statistics(variables) }}',
      jsonb_build_object({% for argument in arguments.split(",") | map("trim") %}{{ argument | trim('"') | literal }}, {{ "sqlir.portable(among)" if argument == "among" else argument ~ "::text" }}{{ ", " if not loop.last else "" }}{% endfor %}));
  begin
    if (_answer).counts is not null then
      {{ finishes[result] }}
    end if;
  end;
end if;
{%- endmacro %}
