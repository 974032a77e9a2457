{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% if filters %}
-- The number of ways in which a segment's stored filter columns disagree with its documents, or with each other.
create function {{ store }}.filter_faults(the_segment int, size int, live varbit) returns bigint
language plpgsql stable as {% filter body %}
declare
  summary {{ store }}.filter_summaries;
  codes int2[];
{% for name in filters %}
  {{ name }}_values {{ store }}.filter_summaries.{{ name }}%type;
{% endfor %}
  faults bigint := 0;
begin
  live := coalesce(substring(live from 1), ~sqlir.no_bits(size));
{% for name in filters %}

  select * into summary from {{ store }}.filter_summaries s where s.segment = the_segment and s.filter = {{ loop.index }};
  codes := summary.codes;
  {{ name }}_values := summary.{{ name }}_values;
  with stored as (
    select b.bin, v.value, v.first, coalesce(b.docs[v.first:v.last], sqlir.to_docs(b.bits)) as docs
    from {{ f.bins(stored, "the_segment", name, loop.index) | indent(4) }} b,
    lateral {{ f.bin_values(name) }} v
  ),
  entries as (
    select e.doc, e.value, 1 as sign from (select unnest(s.docs) as doc, s.value from stored s) e
    where case when e.doc between 0 and size - 1 then get_bit(live, e.doc) = 1 else true end
    union all
    select {{ m.doc_of("d.id") }}, v.value, -1
    from {{ store }}.documents d, lateral {{ f.values_of("d", name) }} v
    where {{ m.in_segment("d", "the_segment") }}
  )
  select faults + count(*) into faults
  from (
    select where summary.segment is null
    union all
    select from entries e group by e.doc, e.value having sum(e.sign) <> 0
    union all
    select from stored s
    where case when s.value is null then s.bin <> 0 when (select sqlir.is_in_stored_order(summary.{{ name }}, false))
      then s.bin <> width_bucket({{ f.bytewise("s.value") }}, (select summary.{{ name }} || '{}')) end
    union all
    select
    from (select s.step, s.bits from {{ store }}.filter_steps s where s.segment = the_segment and s.filter = {{ loop.index }}) kept
    full join (
      select * from {{ store }}.steps_of(the_segment, {{ loop.index }}, size, cardinality(summary.{{ name }})) where summary.has_steps
    ) made on made.step = kept.step
    where made.bits is distinct from kept.bits
    union all
    select from entries e
    where e.sign < 0 and codes is not null
      and (codes[e.doc + 1] is null or array[e.value] <> array[{{ name }}_values[{{ f.decoded("codes[e.doc + 1]") }}]])
  ) fault;
{% endfor %}
  return faults;
end
{% endfilter %};
{% endif %}
