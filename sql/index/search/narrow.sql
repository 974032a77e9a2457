{% import "index/macros.sql" as m with context %}
-- Narrows a search, in the segment at `place`, to the documents in `bits` or in `docs`. Either may be null.
create function {{ ix }}._narrow(q {{ ix }}._search, place int, bits varbit, docs int[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  size constant int := q.sizes[place];
  mask constant varbit := q.masks[place];
  masks varbit[] := q.masks;
  patterns text[];
begin
  if docs is null or docs = '{}' then
    masks[place] := case when bits is null then sqlir.no_bits(size) else sqlir.narrow(mask, bits) end;
  elsif bits is null and cardinality(docs) * greatest(q.tokens / greatest(q.documents, 1), 40) < size / 50 then
    -- Reading a few short documents costs less than any work on bitmaps and lists, so they become loose.
    patterns := case when q.matches_termless then array['%'] else sqlir.term_patterns(q.terms) end;
    q.loose := q.loose || array(
      select row(d.id, 1, q.scope, {{ m.content("d") }})::{{ ix }}._loose
      from {{ ix }}._open_documents d
      where d.id = any (array(
          select {{ m.first_id("q.segments[place]") }} + l.doc from (select unnest(docs) as doc) l
          where mask is null or get_bit(mask, l.doc) = 1))
        and d.terms like any (patterns));
    masks[place] := sqlir.no_bits(size);
  else
    masks[place] := sqlir.narrow(mask, sqlir.unite(bits, sqlir.to_bits(docs, size)));
  end if;
  q.masks := masks;
  return q;
end
{% endfilter %};
