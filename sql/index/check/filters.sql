{% import "index/format/filter_macros.sql" as f with context %}
{% if filters %}
-- The number of ways in which one filter column of a segment disagrees with the documents, or with itself.
create function {{ store }}.filter_column_faults(sample anyarray, the_segment int, size int, the_filter int, live varbit) returns bigint
language plpgsql stable as {% filter body %}
declare
  s {{ store }}.filter_summaries;
  counts int[];
  dictionary sample%type;
begin
  select * into s from {{ store }}.filter_summaries u where {{ f.of_column("u") }};
  if not found then
    return 1;
  end if;
  counts := s.counts;
  dictionary := {{ ix }}._values_of_ordinals(sample, the_segment, the_filter, array(select generate_series(1, s.value_count)));
  return (
    with by_document as materialized (
      select e.* from {{ ix }}._entries_of(the_segment, the_filter, s.block_size, array(select generate_series(0, size - 1))) e
    ),
    by_ordinal as (
      select e.doc, b.first_ordinal + width_bucket(e.place, b.offsets) - 1 as ordinal
      from {{ store }}.filter_bins b,
      lateral (select unnest(coalesce(b.docs, sqlir.to_docs({{ f.bits }}))) as doc, generate_series(0, b.offsets[cardinality(b.offsets)] - 1) as place) e
      where {{ f.of_column("b") }} and b.first_ordinal = s.bin_starts[b.bin]
    )
    select count(*) from (
      select from (
        select e.doc, dictionary[e.ordinal] as value, 1 as sign from by_document e where get_bit(live, e.doc) = 1
        union all
        select e.*, -1 from {{ store }}.filter_entries(sample, the_segment, the_filter) e where get_bit(live, e.doc) = 1
      ) e
      group by e.doc, e.value having sum(e.sign) <> 0
      union all
      select from (select e.*, 1 as sign from by_document e union all select e.*, -1 from by_ordinal e) e
      group by e.doc, e.ordinal having sum(e.sign) <> 0
      union all
      select from by_document e group by e.ordinal having count(*) is distinct from counts[e.ordinal]
      union all
      select from unnest({{ ix }}._seek_operands(dictionary, the_segment, the_filter)) with ordinality p (position, ordinal)
      where (select sqlir.is_in_stored_order(sample, false)) and p.position <> 2 * p.ordinal
      union all
      select
      from (select t.step, t.bits from {{ store }}.filter_steps t where {{ f.of_column("t") }}) kept
      full join (select * from {{ store }}.steps_of(the_segment, size, the_filter, cardinality(s.bin_starts)) where s.has_steps) made using (step)
      where made.bits is distinct from kept.bits
      union all
      select from (
        select b.entries_before + b.offsets[cardinality(b.offsets)] <> sum(b.offsets[cardinality(b.offsets)]) over (order by b.bin) as is_wrong
        from {{ store }}.filter_bins b where {{ f.of_column("b") }}
      ) b where b.is_wrong
      union all
      select from {{ store }}.filter_bins b, unnest(b.samples) doc where {{ f.of_column("b") }} and get_bit({{ f.bits }}, doc) = 0
      union all
      select where s.has_nulls <> (counts[0] > 0) or sqlir.unite(sqlir.no_bits(size), s.arrays & live)
        <> (sqlir.to_bits({{ store }}.array_documents(the_segment, the_filter), size) & live)
    ) fault);
exception when data_exception then  -- The damage makes it unreadable.
  return 1;
end
{% endfilter %};

create function {{ store }}.filter_faults(the_segment int, size int, live varbit) returns bigint
language plpgsql stable as {% filter body %}
begin
  live := coalesce(sqlir.fetched(live, size), ~sqlir.no_bits(size));
  return case when size > 0 then 0
{% for name in filters %}
    + {{ store }}.filter_column_faults({{ f.sample(name) }}, the_segment, size, {{ loop.index }}, live)
{% endfor %}
  else 0 end;
end
{% endfilter %};
{% endif %}
