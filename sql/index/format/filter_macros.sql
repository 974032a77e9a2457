{% import "index/macros.sql" as m with context %}
{# The base in which steps write the numbers of bins. Two digits do for most columns. #}
{% set step_base = 32 %}

{# A segment's live documents, as rows of `doc` and `columns`. Writing and checking read filter values from nowhere else.
   Of a merged segment it gives only every `stride`th from `first_doc`, which starts a block, to before `next_doc`, which does too. #}
{% macro stored_documents(segment, columns) -%}
(select {{ m.doc_of("d.row_id") }} as doc, {{ m.each(columns, "d.@") }} from {{ store }}.forward d
 where {{ m.born_in("d", segment) }}
 union all
 select i.doc, {{ m.each(columns, "d.@") }}
 from (
   select i.block * {{ row_id_block }} + generate_series(0, cardinality(i.row_ids) - 1) as doc, unnest(i.row_ids) as row_id
   from {{ store }}.row_ids i where i.segment = {{ segment }} and i.block >= first_doc / {{ row_id_block }} and i.block < next_doc / {{ row_id_block }}
 ) i
 left join lateral (select * from {{ store }}.forward d where d.row_id = i.row_id offset 0) d on true
 where i.doc % stride = 0)
{%- endmacro %}

{# The values of the filter column `name` in `row`, as a relation with the column `value`. Beside an untyped null,
   a domain turns into its base type, whose values need not meet its constraints. #}
{% macro values_of(row, name) -%}
(select coalesce(v.value, null) as value from sqlir.column_values({{ row }}.{{ name }}) v (value))
{%- endmacro %}

{# A null array with the type and collation of a filter column's values. Functions that serve all columns take one as
   `sample`, and PL/pgSQL compiles them once for each type. #}
{% macro sample(name) -%}
(null::{{ ix }}._filter_pages).{{ name }}
{%- endmacro %}

{# Runs the caller's statement for the filter column with this number. Only that one is ever planned, so the others may
   have types that do not fit. #}
{% macro for_column(number) -%}
case {{ number }}
{% for name in filters %}
    when {{ loop.index }} then {{ caller(name) | trim }};
{% endfor %}
  end case;
{%- endmacro %}

{# Whether `row` has an array in the filter column with this number. #}
{% macro is_array(row, number) -%}
case {{ number }} {% for name in filters %}when {{ loop.index }} then sqlir.is_array({{ row }}.{{ name }}) {% endfor %}end
{%- endmacro %}

{% macro names() -%}
array[{{ index.filters | map(attribute="name") | map("literal") | join(", ") }}]::text[]
{%- endmacro %}

{% macro kinds() -%}
array[{% for name in filters %}sqlir.column_kind((null::{{ ix }}._source).{{ name }}){{ ", " if not loop.last else "" }}{% endfor %}]::sqlir.filter_kind[]
{%- endmacro %}

{# Dictionaries are in this order, which a restore under another locale cannot change. #}
{% macro bytewise(value) -%}
sqlir.collated({{ value }}, '' collate "C")
{%- endmacro %}

{# The condition that `row` is about the column `the_filter` of the segment `the_segment`. #}
{% macro of_column(row) -%}
{{ row }}.segment = the_segment and {{ row }}.filter = the_filter
{%- endmacro %}

{# The bitmap of the bin `b`, if it has one. #}
{% set bits = "coalesce(b.dense_bits, b.sparse_bits)" %}
