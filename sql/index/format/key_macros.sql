{% import "index/macros.sql" as m with context %}
{# The key of `row` as one value of `key_type`, and the operator for two such values. Without coalesce, the parser would
   compare a row with a subquery column by column. #}
{% macro as_value(row) -%}
{% if composite_key %}coalesce(row({{ m.each(keys, row ~ ".@") }})::{{ key_type }}){% else %}{{ row }}.key_1{% endif %}
{%- endmacro %}
{% set equals = "=" if composite_key else keys.key_1.equals %}

{# The reverse: a select list of the key's columns. #}
{% macro as_columns(value) -%}
{% for name in keys %}{{ "(" ~ value ~ ")." ~ key_names[name] if composite_key else value }} as {{ name }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro as_json(row) -%}
to_jsonb(row({{ m.each(keys, row ~ ".@") }})::{{ ix }}.key)
{%- endmacro %}

{# What a function returns that lists keys. #}
{% macro table() -%}
table ({% for name, key in keys.items() %}{{ name }} {{ key.type }}{{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}

{# A query for the key of one stored document. `tables` is `stored` for maintenance and `readable` for searches. #}
{% macro key_of(segment, doc, tables=readable) -%}
{% if key_block %}
select k.keys[{{ doc }} % {{ key_block }} + 1] as key_1 from {{ tables }}keys k where k.segment = {{ segment }} and k.block = {{ doc }} / {{ key_block }}
{%- else %}
select {{ m.each(keys, "d.@") }} from {{ m.document_at(segment, doc, tables) }} d
{%- endif %}
{%- endmacro %}

{# The keys of `docs` in one segment, beside the elements of the arrays in `columns`. Negative ids name `buffered` ones. #}
{% macro keys_of(segment, docs, columns={}, buffered=none) -%}
{% macro or_buffered(name) %}{{ ", (" ~ buffered ~ "[-(" ~ m.first_id(segment) ~ " + l.doc)])." ~ name if buffered else "" }}{% endmacro %}
{% set listed %}unnest({{ docs }}) as doc{% for name, values in columns.items() %}, unnest({{ values }}) as {{ name }}{% endfor %}{% endset %}
{% if key_block %}
select coalesce(l.blocks[l.doc / {{ key_block }} + 1][l.doc % {{ key_block }} + 1],
    ({{ key_of(segment, "l.doc") }}){{ or_buffered("key_1") }}) as key_1{% for name in columns %}, l.{{ name }}{% endfor %}

from (
  select {{ listed }}, p.blocks
  from (
    -- For many documents all full blocks are read, as the rows of one array.
    select array(
      select k.keys from {{ ix }}._keys k
      where cardinality({{ docs }}) > 600 and k.segment = {{ segment }} and cardinality(k.keys) = {{ key_block }}
      order by k.block) as blocks
    offset 0
  ) p
) l
{%- else %}
select {% for name in keys %}coalesce(d.{{ name }}{{ or_buffered(name) }}) as {{ name }}{{ ", " if not loop.last else "" }}{% endfor %}{% for name in columns %}, l.{{ name }}{% endfor %}

from (select {{ listed }}) l
left join lateral ({{ key_of(segment, "l.doc") }} offset 0) d on true
{%- endif %}
{%- endmacro %}
