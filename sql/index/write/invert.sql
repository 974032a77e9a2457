{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
-- From the documents of a segment that is being built to its postings.

-- The postings of one of `parts` shares of the terms.
create function {{ store }}.invert_part(seg {{ store }}.segments, part int, parts int) returns setof {{ store }}.postings
language plpgsql stable parallel safe cost 1e6 set enable_sort = off set enable_hashagg = on as {% filter body %}
begin
  return query
  {% filter indent(2) %}{% call w.with_summaries() %}{% call w.large_lists(lists.counts("h.term")) %}
select d.doc, h.*
from (select {{ m.doc_of("d.row_id") }} as doc, d.terms from {{ store }}.forward d where {{ m.born_in("d", "seg.id") }} order by d.row_id) d,
lateral {% call w.hits() %}parts = 1 or octet_length(t.term) % parts = part{% endcall %} h
{% endcall %}{% endcall %}{% endfilter %};
end
{% endfilter %};

{{ w.in_parts("invert", "seg " ~ store ~ ".segments, ", "seg, ", "setof " ~ store ~ ".postings", 2) }}
