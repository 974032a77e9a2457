{% import "index/macros.sql" as m with context %}
{% set joined = "' ' || " ~ m.each(fields, "a.%s_@", " || E' \\t ' || ") ~ " || ' '" %}
{% set given = "sign, version, scope, " ~ m.each(carried, "@") ~ ", " ~ m.each(fields, "field_@") %}
{# Defines a function that is inlined. The caller's block gives it the rows `a`. #}
{% macro analysis(signature) -%}
create function {{ store }}.{{ signature }}
returns table (
  sign smallint, version xid, scope {{ scope.type }},
  {% for name, column in carried.items() %}{{ name }} {{ column.type }}, {% endfor %}{{ m.each(fields, "length_@ int") }},
  bytes int, terms text, words text
)
language sql stable parallel safe as {% filter body %}
  select a.sign, a.version, a.scope, {{ m.each(carried, "a.@") }}, {{ m.each(fields, "a.length_@") }},
{% for field in index.fields %}
{% set text = "a.field_" ~ loop.index %}
    {{ "+ " if not loop.first else "" }}coalesce(octet_length({{ text if field.kind == "text" else "replace(" ~ text ~ ", sqlir.value_separator(), '')" }}), 0){{ "," if loop.last else "" }}
{% endfor %}
    {{ joined | replace("%s", "terms") }},
    {{ joined | replace("%s", "words") }}
{{ caller() }}{% endfilter %};
{%- endmacro %}
-- Analysing rows for _pending or _staged.

{% call analysis("analyze(batch " ~ store ~ ".source_versions[])") %}
  from rows from (
    unnest(batch),
{% for field in index.fields %}
    sqlir.{{ "analyze" if field.kind == "text" else "analyze_values" }}(array(select b.field_{{ loop.index }} from unnest(batch) b), {{ analyzer }}, {{ stop_words }}){{ "," if not loop.last else "" }}
{% endfor %}
  ) a ({{ given }}, {{ m.each(fields, "n_@, terms_@, words_@, length_@") }})
{% endcall %}


-- The same for one short row, where starting further statements would cost more than the analysis.
{% call analysis("analyze_row(entry " ~ store ~ ".source_versions, stemmer regdictionary, stop_list text[])") %}
  from (
    select (entry).*, {{ m.each(fields, "f@.terms, f@.words, f@.length") }}
    from
{% for field in index.fields %}
{% if field.kind == "text" %}
      sqlir.analyze_text((entry).field_{{ loop.index }}, {{ analyzer }}, stemmer, stop_list) f{{ loop.index }}{{ "," if not loop.last else "" }}
{% else %}
      sqlir.analyze_values(array[(entry).field_{{ loop.index }}], {{ analyzer }}, {{ stop_words }}) f{{ loop.index }}{{ "," if not loop.last else "" }}
{% endif %}
{% endfor %}
  ) a ({{ given }}, {{ m.each(fields, "terms_@, words_@, length_@") }})
{% endcall %}


create function {{ store }}.refuse_row(entry {{ store }}.source_versions, bytes bigint) returns void
language plpgsql stable parallel safe as {% filter body %}
begin
  raise exception 'the row % has % bytes of text, and the index "%" takes up to {{ max_row_bytes }}: split it, or index left(...) of it',
    row({{ m.each(keys, "entry.@") }}), bytes, {{ index.name | literal }} using errcode = 'program_limit_exceeded';
end
{% endfilter %};
