{# The base in which steps write the numbers of bins. Two digits do for most columns. #}
{% set base = 32 %}

{# The values of the filter column `name` in `row`, as a relation with the column `value`. Beside an untyped null,
   a domain turns into its base type, whose values need not meet its constraints. #}
{% macro values_of(row, name) -%}
(select coalesce(v.value, null) as value from sqlir.column_values({{ row }}.{{ name }}) v (value))
{%- endmacro %}

{# An array that has the type and collation of a filter column's values. #}
{% macro sample(name, tables) -%}
array(select v.value from {{ values_of("(null::" ~ tables ~ "documents)", name) }} v)
{%- endmacro %}

{# Stored values are in this order, which a restore under another locale cannot change. #}
{% macro bytewise(value) -%}
sqlir.collated({{ value }}, '' collate "C")
{%- endmacro %}

{# The values of the bin `b`, each with its place in `docs`. #}
{% macro bin_values(name) -%}
(select unnest(b.{{ name }}) as value, unnest(0 || trim_array(b.ends, 1)) + 1 as first, unnest(b.ends) as last)
{%- endmacro %}

{# The bitmap of the bin `b`, if it has one. #}
{% set bits = "coalesce(b.dense_bits, b.sparse_bits)" %}

{# The bins of a segment's filter column. Concatenating fetches a list once, and not again for each value. #}
{% macro bins(tables, segment, name, number, condition="true") -%}
(select b.bin, b.{{ name }}, b.ends, {{ bits }} as bits, case when b.docs is not null then b.docs || '{}' end as docs
 from {{ tables }}filter_bins b
 where b.segment = {{ segment }} and b.filter = {{ number }}{{ " and " ~ condition if condition != "true" else "" }}
 offset 0)
{%- endmacro %}

{# The place of a code's value among a column's values. #}
{% macro decoded(code) -%}
({{ code }} + 32769)
{%- endmacro %}

{# Whether `value` passes the condition `c`, which sqlir.read_condition made. #}
{% macro passes(value) -%}
case when {{ value }} is null then c.passes_null else
  (c.wanted is null or array[{{ value }}] in (select array[unnest(c.wanted)]))
  and (c.unwanted is null or array[{{ value }}] not in (select array[unnest(c.unwanted)]))
  and (c.low is null or case when c.includes_low then array[{{ value }}] >= c.low else array[{{ value }}] > c.low end)
  and (c.high is null or case when c.includes_high then array[{{ value }}] <= c.high else array[{{ value }}] < c.high end)
end
{%- endmacro %}
