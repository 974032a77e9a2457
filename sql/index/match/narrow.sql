-- Narrows a search, in the segment at `place`, to the documents in `bits` or in `docs`. Either may be null.
create function {{ ix }}._narrow(q {{ ix }}._search, place int, bits varbit, docs int[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  size constant int := q.sizes[place];
  masks varbit[] := q.masks;
  lists {{ ix }}._list[] := q.lists;
begin
  if bits is null then
    bits := sqlir.to_bits(docs, size);
    -- A list must not repeat a document, as it may for a column with several values in a row.
    if bit_count(bits) = cardinality(docs) then
      lists[place] := row(docs)::{{ ix }}._list;
      q.lists := lists;
    end if;
  elsif docs <> '{}' then
    bits := bits | sqlir.to_bits(docs, size);
  end if;
  masks[place] := sqlir.narrow(masks[place], bits);
  q.masks := masks;
  return q;
end
{% endfilter %};
