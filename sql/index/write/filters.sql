{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% if filters %}
-- Writing the filter columns of a new segment.

create function {{ store }}.steps_of(the_segment int, the_filter int, size int, last_bin int) returns table (step int, bits varbit)
language sql stable as {% filter body %}
  with digits as (
    select u.unit, b.bin / u.unit % {{ f.base }} as digit,
      coalesce(bit_or({{ f.bits }}), sqlir.no_bits(size)) | sqlir.to_bits(sqlir.concatenate(b.docs), size) as bits
    from (select unit from unnest('{1,{{ f.base }},{{ f.base ** 2 }}}'::int[]) unit where unit <= last_bin) u,
    lateral (select * from {{ store }}.filter_bins b where b.segment = the_segment and b.filter = the_filter offset 0) b
    group by 1, 2
  )
  select (d.digit + 1) * d.unit, bit_or(d.bits) over (partition by d.unit order by d.digit)
  from digits d
  where d.digit < {{ f.base - 1 }} and (d.digit + 1) * d.unit <= last_bin
{% endfilter %};

create function {{ store }}.write_filters(new_segment int, size int) returns void
language plpgsql as {% filter body %}
declare
  -- A range reads the two bins at its ends, and two steps for each digit of their numbers.
  bin_size constant int := greatest(size / 900, 256);
  summary record;
begin
{% for name in filters %}
  with entries as (
    select {{ m.doc_of("d.id") }} as doc, v.value, rank() over sorted as first, row_number() over sorted as place, count(*) over sorted as last
    from {{ store }}.documents d, lateral {{ f.values_of("d", name) }} v
    where {{ m.in_segment("d", "new_segment") }}
    window sorted as (order by {{ f.bytewise("v.value") }} nulls first)
  ),
  -- Values that start within the same `bin_size` places share a bin. Only the last of them can be frequent.
  binned as (
    select case when e.value is null then -1 else e.first / bin_size end as stretch, e.last - e.first >= bin_size as is_frequent,
      min(e.first) as first, array_agg(e.doc order by e.place) as docs,
      array_agg(e.last order by e.place) filter (where e.place = e.last) as ends,
      array_agg(e.value order by e.place) filter (where e.place = e.last) as bin_values
    from entries e
    group by 1, 2
  ),
  stored as (
    insert into {{ store }}.filter_bins (segment, filter, bin, dense_bits, sparse_bits, docs, ends, {{ name }})
    select new_segment, {{ loop.index }}, count(*) filter (where b.stretch >= 0) over (order by b.first),
      case when b.is_frequent and cardinality(b.docs) >= size / 64 then sqlir.to_bits(b.docs, size) end,
      case when b.is_frequent and cardinality(b.docs) < size / 64 then sqlir.to_bits(b.docs, size) end,
      case when not b.is_frequent then b.docs end,
      array(select unnest(b.ends) - b.first + 1), b.bin_values
    from binned b
    returning bin, docs, ends, {{ name }}[1] as first_value
  )
  insert into {{ store }}.filter_summaries as s (segment, filter, bitmaps, listed, distinct_values, has_steps, {{ name }})
  select new_segment, {{ loop.index }}, count(*) - count(b.docs), coalesce(sum(cardinality(b.docs)), 0), coalesce(sum(cardinality(b.ends)), 0),
    -- As many entries as documents, and none without one.
    count(*) > 4 and sum(b.ends[cardinality(b.ends)]) = size and (select count(distinct e.doc) from entries e) = size,
    coalesce(array_agg(b.first_value order by b.bin) filter (where b.bin > 0), '{}')
  from stored b
  returning s.has_steps, s.distinct_values, cardinality(s.{{ name }}) as last_bin into summary;

  if summary.has_steps then
    insert into {{ store }}.filter_steps
    select new_segment, {{ loop.index }}, s.step, s.bits from {{ store }}.steps_of(new_segment, {{ loop.index }}, size, summary.last_bin) s;
  end if;
  if summary.has_steps and summary.last_bin > 16 and summary.distinct_values <= 65536 and (
    select sum(octet_length(b.{{ name }}::text)) < 2 ^ 23
    from {{ store }}.filter_bins b where b.segment = new_segment and b.filter = {{ loop.index }})
  then
    with coded as (
      select v.value, coalesce(b.docs[v.first:v.last], sqlir.to_docs(b.bits)) as docs, (row_number() over () - 32769)::int2 as code
      from {{ f.bins(stored, "new_segment", name, loop.index) | indent(6) }} b,
      lateral {{ f.bin_values(name) }} v
    )
    update {{ store }}.filter_summaries s
    set codes = array(select c.code from (select unnest(c.docs) as doc, c.code from coded c) c order by c.doc),
      {{ name }}_values = array(select c.value from coded c order by c.code)
    where s.segment = new_segment and s.filter = {{ loop.index }};
  end if;
{% if not loop.last %}

{% endif %}
{% endfor %}
end
{% endfilter %};
{% endif %}
