{% import "index/macros.sql" as m with context %}
{% set joined = "' ' || " ~ m.each(fields, "a.%s_@", " || E' \\t ' || ") ~ " || ' '" %}
-- Analysing rows, and appending them to _pending or _staged.

create function {{ ix }}._analyze(batch {{ ix }}._source_versions[])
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
  from rows from (
    unnest(batch),
{% for field in index.fields %}
    sqlir.{{ "analyze" if field.kind == "text" else "analyze_values" }}(array(select b.field_{{ loop.index }} from unnest(batch) b), {{ analyzer }}, {{ stop_words }}){{ "," if not loop.last else "" }}
{% endfor %}
  ) a (sign, version, scope, {{ m.each(carried, "@") }}, {{ m.each(fields, "field_@") }}, {{ m.each(fields, "n_@, terms_@, words_@, length_@") }})
{% endfilter %};

-- The next rows of a cursor over _source_versions: as many as are worth analysing together. Empty at its end.
create function {{ ix }}._next_batch(source refcursor) returns {{ ix }}._source_versions[]
language plpgsql stable as {% filter body %}
declare
  batch {{ ix }}._source_versions[] := '{}';
  entry {{ ix }}._source_versions;
  bytes bigint := 0;
  row_bytes bigint;
begin
  for i in 1..{{ batch_rows }} loop
    fetch source into entry;
    exit when not found;
    batch[i] := entry;
    row_bytes := {{ m.each(fields, "coalesce(octet_length(entry.field_@), 0)", " + ") }};
    if row_bytes > {{ max_row_bytes }} and entry.sign > 0 then
      raise exception 'the row % has % bytes of text, and the index "%" takes up to {{ max_row_bytes }}: split it, or index left(...) of it',
        row({{ m.each(keys, "entry.@") }}), row_bytes, {{ index.name | literal }} using errcode = 'program_limit_exceeded';
    end if;
    bytes := bytes + row_bytes;
    exit when bytes > {{ batch_bytes }};
  end loop;
  return batch;
end
{% endfilter %};
