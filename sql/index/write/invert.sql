{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
{% set sampled_documents, sampled_characters = 200, 2000 %}
{# Stop words sort first, and cost less than other tokens. #}
{% set lower_share = 0.6 %}
-- From the documents of a segment that is being built to its postings.

-- The postings of all terms, or of one of two ranges of them. A sample of the tokens shows where to divide them.
create function {{ store }}.invert_part(seg {{ store }}.segments, part int, parts int) returns setof {{ store }}.postings
language plpgsql stable parallel safe cost 1e6 set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  divide constant text collate "C" := (
    select coalesce(percentile_disc({{ lower_share }}) within group (order by t.term), '')
    from generate_series(0, seg.size - 1, seg.size / {{ sampled_documents }} + 1) doc, {{ store }}.forward d,
      unnest(sqlir.indexed_terms(left(d.terms, {{ sampled_characters }}))) t (term)
    where parts > 1 and d.row_id = {{ m.first_id("seg.id") }} + doc);
begin
  return query
  {% filter indent(2) %}{% call w.as_rows() %}{% call w.gather_lists(lists.counts("h.term")) %}
select d.doc, h.*
from (select {{ m.doc_of("d.row_id") }} as doc, d.terms from {{ store }}.forward d where {{ m.born_in("d", "seg.id") }} order by d.row_id) d,
lateral {% call w.hits() %}parts = 1 or (t.term >= divide)::int = part{% endcall %} h
{% endcall %}{% endcall %}{% endfilter %};
end
{% endfilter %};

{{ w.in_parts("invert", "seg " ~ store ~ ".segments, ", "seg, ", "setof " ~ store ~ ".postings", 2) }}
