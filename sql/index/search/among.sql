{% import "index/macros.sql" as m with context %}
-- Narrows a search to the rows whose keys the caller lists.
create function {{ ix }}._apply_among(q {{ ix }}._search, among {{ key_type }}[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  masks varbit[] := '{}';
  listed record;
  place int;
begin
  for place in 1..cardinality(q.segments) loop
    masks[place] := sqlir.no_bits(q.sizes[place]);
  end loop;
  for listed in
    select {{ m.segment_of("d.id") }} as segment, array_agg({{ m.doc_of("d.id") }}) as docs
    from (select unnest(among) as key) k,
    lateral (select d.id from {{ ix }}._open_documents d where {{ m.has_key("d", "k.key") }} offset 0) d
    group by 1
  loop
    place := array_position(q.segments, listed.segment);
    continue when place is null;
    masks[place] := sqlir.narrow(q.masks[place], sqlir.to_bits(listed.docs, q.sizes[place]));
  end loop;
  q.masks := masks;
  if cardinality(q.loose) > 0 then
    q.loose := array(
      select l from unnest(q.loose) l where exists (select from (select unnest(among) as key) k where {{ m.has_key("l", "k.key") }}));
  end if;
  return q;
end
{% endfilter %};
