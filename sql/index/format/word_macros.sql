{# Fragments for reading words as they were written. #}

{# The folded form of a `row` that has a word and its term. #}
{% macro fold(row) -%}
sqlir.fold({{ row }}.word, {% if index.language_column %}sqlir.analyzer_of_term({{ row }}.term, {{ analyzer }}){% else %}{{ analyzer }}{% endif %})
{%- endmacro %}

{% macro folded(block) -%}
string_to_array({{ block }}.folded, ' ')
{%- endmacro %}

{# The rows (folded, word, term, count) of a block of `words`. #}
{% macro entries(block) -%}
sqlir.block_words({{ block }}.folded, {{ block }}.words, {{ block }}.terms, {{ block }}.counts)
{%- endmacro %}

{# The blocks of one sorted list that may hold something from `low` up to `high`. #}
{% macro blocks(view, list, low, high) -%}
(
  select b.* from {{ ix }}.{{ view }} b where {{ list }} and b.last >= {{ low }} collate "C" and b.last < {{ high }} collate "C"
  union all
  (select b.* from {{ ix }}.{{ view }} b where {{ list }} and b.last >= {{ high }} collate "C" order by b.last limit 1)
)
{%- endmacro %}

{% macro field_names() -%}
array[{{ index.fields | map(attribute="name") | map("literal") | join(", ") }}]
{%- endmacro %}
