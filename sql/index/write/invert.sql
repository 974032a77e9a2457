{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{% set field_count = fields | length %}
{# An occurrence is document * fields + field - 1. #}
{% macro doc(occurrence) %}{{ occurrence if field_count == 1 else occurrence ~ " / " ~ field_count }}{% endmacro %}
{% macro field(occurrence) %}{{ 1 if field_count == 1 else occurrence ~ " % " ~ field_count ~ " + 1" }}{% endmacro %}
-- From a segment's documents to its postings.

-- The postings of one of `parts` shares of the terms.
create function {{ ix }}._invert_part(seg {{ ix }}._segments, part int, parts int) returns setof {{ ix }}._postings
language plpgsql stable parallel safe cost 1e6 as {% filter body %}
declare
  first_id constant bigint := {{ m.first_id("seg.id") }};
  chunk_size constant int := ceil(greatest(seg.size, 1) / ceil((seg.volume + 1) / {{ 2 ** 21 }}.0));
begin
  return query
  -- Grouping a chunk of documents at a time bounds memory; the chunks' lists then meet in a sort, which may spill.
  with inverted as (
    select chunk.term, sqlir.concatenate(chunk.occurrences) as occurrences
    from generate_series(0, seg.size - 1, chunk_size) first_doc,
    lateral (
      select t.term, array_agg(t.occurrence) as occurrences
      from (
{% for field in fields %}
        select {{ m.doc_of("d.id") }}{{ " * " ~ field_count ~ " + " ~ (field - 1) if field_count > 1 else "" }} as occurrence,
          unnest(sqlir.tokens({{ m.field_terms("d.terms", field) }})) as term
        from {{ ix }}._documents d
        where d.id >= first_id + first_doc and d.id < first_id + first_doc + chunk_size
{{ "        union all\n" if not loop.last else "" }}{% endfor %}
      ) t
      where parts = 1 or octet_length(t.term) % parts = part
      group by t.term
    ) chunk
    group by chunk.term
    order by chunk.term
  )
  select seg.id, list.df, cardinality(i.occurrences), i.term, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }}, summary.*
  from inverted i
  cross join lateral (
    -- Most terms occur once, and need no sort.
    select 1 as df, array[{{ doc("i.occurrences[1]") }}] as once, null::int[] as repeated, {{ m.each(fields, "null::int[] as tf_@") }}
    where {% set is_single %}cardinality(i.occurrences) = 1 and {{ field("i.occurrences[1]") }} = seg.main_field{% endset %}{{ is_single }}
    union all
    select * from (
      select count(*)::int, array_agg(h.doc) filter (where h.is_once), array_agg(h.doc) filter (where not h.is_once),
        {{ m.each(fields, "array_agg(h.tf_@) filter (where not h.is_once)") }}
      from (
        select {{ doc("o.occurrence") }} as doc,
{% if field_count == 1 %}
          count(*) = 1 as is_once, count(*)::int as tf_1
{% else %}
          count(*) = 1 and {{ field("min(o.occurrence)") }} = seg.main_field as is_once,
          {{ m.each(fields, "count(*) filter (where " ~ field("o.occurrence") ~ " = @)::int as tf_@", ",\n          ") }}
{% endif %}
        from (select unnest(i.occurrences) as occurrence) o
        group by 1
        order by 1
      ) h
      offset 0
    ) counted
    where not ({{ is_single }})
  ) list
  left join lateral (
    select * from {{ ix }}._summarize(seg, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }})
    where list.df > {{ frequent_df }} and seg.size > {{ large_segment }}
    offset 0
  ) summary on true;
end
{% endfilter %};

{{ w.in_parts("_invert", "seg " ~ ix ~ "._segments, ", "seg, ", "setof " ~ ix ~ "._postings", 2) }}
