{% import "index/related/macros.sql" as r with context %}
{# For one written row: the values that a mark for it holds, and a text that differs if any column in `read` does. #}
{% macro read_link(number, table, marked, names, read) -%}
create function {{ store }}.read_link_{{ number }}(written {{ table }})
returns table ({% for name in names %}{{ name }} {{ store }}.marks.{{ name }}%type, {% endfor %}version text)
language sql stable
begin atomic
  select {% for name in marked %}($1).{{ name | ident }}, {% endfor %}row({% for name in read %}($1).{{ name | ident }}{{ ", " if not loop.last }}{% endfor %})::text;
end;
{%- endmacro %}
-- No rows, but an error unless the caller may read every related column. _source would not do: PostgreSQL checks no
-- privilege for a subquery whose result goes unused.
create view {{ ix }}._related with (security_invoker) as
select row({% for link in index.links %}{% set row = "sqlir_" ~ loop.index %}{{ ", " if not loop.first }}{% for name in link.read_columns %}{{ row }}.{{ name | ident }}{{ ", " if not loop.last }}{% endfor %}{% endfor %})::text as columns
from {% for link in index.links %}{{ link.join.source }} sqlir_{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}

where false;

-- The tables that get triggers: the source, which counts as link 0, and then that of each link.
create function {{ store }}.linked_tables() returns regclass[] language sql immutable
return array[{{ index.source | literal }}::regclass{% for link in index.links %}, {{ link.join.source | literal }}::regclass{% endfor %}];

{{ read_link(0, index.source, index.keys | map(attribute="name") | list, keys, index.columns) }}
{% for link in index.links %}

{{ read_link(loop.index, link.join.source, link.join.columns, r.mark_columns(loop.index).split(", "), link.read_columns) }}
{% endfor %}

-- The keys of the rows that each mark with a `link` stands for now.
create view {{ store }}.reached_keys with (security_invoker) as
{% for link in index.links %}
{% set before = link.joins[:-1] %}
select k.id, reached.*
from {{ store }}.marks k,
lateral (
  select {% for name, key in keys.items() %}sqlir_0.{{ key.name | ident }} as {{ name }}{{ ", " if not loop.last }}{% endfor %}

  from {{ index.source }} sqlir_0{% for join in before %}, {{ join.source }} sqlir_{{ loop.index }}{% endfor %}

  where {% for join in before %}{{ r.joined(join, "sqlir_" ~ loop.index0, "sqlir_" ~ loop.index, join.columns) }} and {% endfor -%}
    {{ r.joined(link.join, "sqlir_" ~ before | length, "k", r.mark_columns(loop.index).split(", ")) }}
) reached
where k.link = {{ loop.index }}
union all
{% endfor %}
select k.id, held.*
from {{ store }}.marks k,
lateral (
  select {{ keys | join(", ") }} from {{ store }}.forward where k.link = 0
  union all
  select {{ keys | join(", ") }} from {{ store }}.pending where k.link = 0
) held
where k.link = 0;
