{% import "index/macros.sql" as m with context %}
{# From a row of the source to what the index stores of it. #}

{# The rows (n, terms, words, length) for an array of a field's `texts`. `languages` has those of their rows. #}
{% macro of_field(number, texts, languages) -%}
{% set has_values = index.fields[number - 1].kind != "text" %}
{% if index.language_column %}
sqlir.encode_in_languages({{ texts }}, {{ languages }}, {{ analyzer }}, {{ stop_words }}, {{ has_values | lower }}, {{ (number == 1) | lower }})
{%- else %}
sqlir.{% if has_values %}analyze_values{% else %}encode{% endif %}({{ texts }}, {{ analyzer }}, {{ stop_words }})
{%- endif %}
{%- endmacro %}

{# One short `row` with each field's terms_N, words_N and length_N, as a relation. It needs `stemmer` and `stop_list`. #}
{% macro of_row(row) -%}
(select {{ row }}.*, {{ m.each(fields, "f@.terms as terms_@, f@.words as words_@, f@.length as length_@") }}
 from
{% for field in index.fields %}
{% if field.kind == "text" and not index.language_column %}
   sqlir.analyze_text({{ row }}.field_{{ loop.index }}, {{ analyzer }}, stemmer, stop_list) f{{ loop.index }}{{ "," if not loop.last else ")" }}
{% else %}
   {{ of_field(loop.index, "array[%s.field_%d]" % (row, loop.index), "array[%s.language]" % row) }} f{{ loop.index }}{{ "," if not loop.last else ")" }}
{% endif %}
{% endfor %}
{%- endmacro %}

{% macro all_fields(column) -%}
' ' || {{ m.each(fields, "a." ~ column ~ "_@", " || E' \\t ' || ") }} || ' '
{%- endmacro %}

{# The lengths, bytes, terms and words of such a row `a`. #}
{% macro outcome() -%}
{{ m.each(fields, "a.length_@") }},
{% for field in index.fields %}
{% set text = "a.field_" ~ loop.index %}
  {{ "+ " if not loop.first else "" }}coalesce(octet_length({{ text if field.kind == "text" else "replace(" ~ text ~ ", sqlir.value_separator(), '')" }}), 0){{ "," if loop.last else "" }}
{% endfor %}
  {{ all_fields("terms") }},
  {{ all_fields("words") }}
{%- endmacro %}
