{% import "index/macros.sql" as m with context %}
{% import "index/filters/macros.sql" as f with context %}
-- Narrows a search to the rows whose filter columns pass the caller's conditions.
{% for name, column in filters.items() %}

create function {{ ix }}._apply_{{ name }}(q {{ ix }}._search, condition jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  c record;
  masks varbit[] := q.masks;
begin
  select * into c from sqlir.read_condition({{ column.name | literal }}, condition,
    array(select v.value from {{ ix }}._open_pending l, lateral {{ f.values_of("l", name) }} v where false));
  for place in 1..cardinality(q.segments) loop
    masks[place] := sqlir.narrow(masks[place], sqlir.to_bits(array(
      select {{ m.doc_of("d.id") }} from {{ ix }}._open_documents d, lateral {{ f.values_of("d", name) }} v
      where {{ m.in_segment("d", "q.segments[place]") }} and {{ f.passes("v.value") | indent(6) }}), q.sizes[place]));
  end loop;
  q.masks := masks;
  q.loose := array(
    select l from unnest(q.loose) l
    where exists (select from {{ f.values_of("l", name) }} v where {{ f.passes("v.value") | indent(4) }}));
  return q;
end
{% endfilter %};
{% endfor %}

create function {{ ix }}._apply_filter(q {{ ix }}._search, filter jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  columns constant text[] := array[{{ index.filters | map(attribute="name") | map("literal") | join(", ") }}]::text[];
begin
  if (case jsonb_typeof(filter) when 'object' then filter - columns <> '{}' else filter <> 'null' end) then
    perform sqlir.refuse_filter({{ index.name | literal }}, filter, columns);
  end if;
{% for name, column in filters.items() %}
  if filter ? {{ column.name | literal }} then
    q := {{ ix }}._apply_{{ name }}(q, filter -> {{ column.name | literal }});
  end if;
{% endfor %}
  return q;
end
{% endfilter %};
