{% import "index/macros.sql" as m with context %}
-- A phrase of common terms has many documents to read. A ranking therefore lets all that hold the terms pass at first,
-- and then reads only the best of them.

-- `ids` and `scores` have the best `depth` of a search with unconfirmed documents. If `top` of those match, this gives
-- the search narrowed to them. If not, it gives the search as it was for a deeper try, or else confirmed in full.
create function {{ ix }}._confirm(q {{ ix }}._search, ids bigint[], scores float8[], depth bigint, top bigint) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  tried {{ ix }}._search := q;
  matches bigint;
begin
  if cardinality(ids) >= depth then
    ids := array(
      select b.id from (select unnest(ids) as id, unnest(scores) as score order by 2 desc fetch first (depth) rows with ties) b);
    tried.masks := array(
      select sqlir.to_bits(array(select {{ m.doc_of("b.id") }} from (select unnest(ids) as id) b where {{ m.segment_of("b.id") }} = s.id), s.size)
      from unnest(q.segments, q.sizes) s (id, size));
    tried := {{ ix }}._restrict(tried, null, null);
    select sum(bit_count(mask)) into matches from unnest(tried.masks) mask;
    if matches >= top then
      return tried;
    elsif depth * {{ deepening }} * 4 < q.unconfirmed then
      return q;
    end if;
  end if;
  return {{ ix }}._restrict(q, null, null);
end
{% endfilter %};
