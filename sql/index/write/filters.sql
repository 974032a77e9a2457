{% import "index/format/filter_macros.sql" as f with context %}
{# What a row can hold of arrays and still fit a heap page. #}
{% set page_bytes = 8000 %}
{# A longer value counts as this long, so that a dictionary's root stays a small part of it. #}
{% set long_value_bytes = 200 %}
{# A range reads a bin at each end. More bins make those shorter; below 1,024 their numbers have two digits. #}
{% set bins_wanted = 900 %}
{% set least_bin_size = 256 %}
{# Fewer bins than this are as quick to read one by one. #}
{% set least_bins_for_steps = 8 %}
{% if filters %}
-- Writing the filter columns of a new segment.

create function {{ store }}.filter_entries(sample anyarray, the_segment int, the_filter int) returns table (doc int, value anyelement)
language plpgsql stable as {% filter body %}
begin
  {% call(name) f.for_column("the_filter") %}
  return query select d.doc, v.value from {{ f.stored_documents("the_segment", [name]) | indent(6) }} d, lateral {{ f.values_of("d", name) }} v
  {% endcall %}

end
{% endfilter %};

create function {{ store }}.array_documents(the_segment int, size int, the_filter int) returns varbit
language sql stable as {% filter body %}
  select sqlir.to_bits(array_agg(d.doc), size) from {{ f.stored_documents("the_segment", filters) | indent(4) }} d
  where ({{ f.kinds() }})[the_filter] <> 'scalar' and {{ f.is_array("d", "the_filter") }}
  having count(*) > 0
{% endfilter %};

create function {{ store }}.write_filter_page(the_segment int, the_filter int, last_ordinal int, page_ends int[], page_values anyarray)
returns void
language plpgsql as {% filter body %}
declare
  page {{ store }}.filter_pages;
begin
  select the_segment, the_filter, last_ordinal, page_ends into page.segment, page.filter, page.last_ordinal, page.page_ends;
  {% call(name) f.for_column("the_filter") %}page.{{ name }} := page_values{% endcall %}

  insert into {{ store }}.filter_pages select (page).*;
end
{% endfilter %};

-- Writes a column's dictionary, and returns its entries as runtime/filters/packing.sql takes them.
create function {{ store }}.write_dictionary(
  sample anyarray, the_segment int, the_filter int, out docs int[], out ordinals int[], out offsets int[]
)
language plpgsql as {% filter body %}
begin
  -- One more NULL, of no document, takes the ordinal 0 where no document does.
  with entries as (
    select e.doc, e.value, (dense_rank() over sorted - 1)::int as ordinal, (rank() over sorted - 2)::int as before,
      rank() over sorted = row_number() over sorted as is_first
    from (select * from {{ store }}.filter_entries(sample, the_segment, the_filter) union all select null, null) e
    window sorted as (order by {{ f.bytewise("e.value") }} nulls first)
  ),
  pages as (
    select max(v.ordinal) as last_ordinal, array_agg(v.value order by v.ordinal) as page_values
    from (
      select e.ordinal, e.value,
        -- In an array, a value may get a longer header and padding.
        sum(least(pg_column_size(e.value), {{ long_value_bytes }}) + 6) over (order by e.ordinal rows unbounded preceding) as bytes
      from entries e where e.is_first and e.ordinal > 0
    ) v
    group by v.bytes / {{ page_bytes }}
  ),
  written as (
    select {{ store }}.write_filter_page(the_segment, the_filter, p.last_ordinal, null, p.page_values) from pages p
    union all
    select {{ store }}.write_filter_page(the_segment, the_filter, 0,
      array_agg(p.last_ordinal order by p.last_ordinal), array_agg(p.page_values[1] order by p.last_ordinal))
    from pages p having count(*) > 1
  )
  select coalesce(array_agg(e.doc) filter (where e.doc is not null), '{}'), array_agg(e.ordinal) filter (where e.doc is not null),
    '[0:0]={0}'::int[] || array_agg(e.before) filter (where e.is_first and e.ordinal > 0) || count(e.doc)::int
  into docs, ordinals, offsets
  from entries e
  where (select count(*) from written) >= 0;
end
{% endfilter %};

create function {{ store }}.steps_of(the_segment int, size int, the_filter int, last_bin int) returns table (step int, bits varbit)
language sql stable as {% filter body %}
  with digits as (
    select u.unit, b.bin / u.unit % {{ f.step_base }} as digit,
      coalesce(bit_or({{ f.bits }}), sqlir.no_bits(size)) | sqlir.to_bits(sqlir.concatenate(b.docs), size) as bits
    from (select unit from unnest('{1,{{ f.step_base }},{{ f.step_base ** 2 }}}'::int[]) unit where unit <= last_bin) u,
    lateral (select * from {{ store }}.filter_bins b where {{ f.of_column("b") }} offset 0) b
    group by 1, 2
  )
  select (d.digit + 1) * d.unit, bit_or(d.bits) over (partition by d.unit order by d.digit)
  from digits d
  where d.digit < {{ f.step_base - 1 }} and (d.digit + 1) * d.unit <= last_bin
{% endfilter %};

create function {{ store }}.write_filter(the_segment int, size int, the_filter int) returns void
language plpgsql as {% filter body %}
declare
  e record;
  s {{ store }}.filter_summaries;
  bin_size int;
begin
  if size = 0 then
    return;
  end if;
  {% call(name) f.for_column("the_filter") %}e := {{ store }}.write_dictionary({{ f.sample(name) }}, the_segment, the_filter){% endcall %}

  bin_size := greatest(cardinality(e.docs) / {{ bins_wanted }}, {{ least_bin_size }});
  s.segment := the_segment;
  s.filter := the_filter;
  s.counts := sqlir.entry_counts(e.offsets);
  s.has_nulls := e.offsets[1] > 0;
  s.value_count := array_upper(e.offsets, 1) - 1;
  s.bin_starts := sqlir.bin_starts(e.offsets, bin_size);
  s.arrays := {{ store }}.array_documents(the_segment, size, the_filter);
  s.has_steps := s.arrays is null and cardinality(s.bin_starts) >= {{ least_bins_for_steps }};
  -- An ordinal or an offset takes 4 bytes. Blocks of arrays vary in length, so they leave room.
  s.block_size := case when s.arrays is null then {{ page_bytes }} / 4
    else greatest({{ page_bytes }} / 5 / (1 + cardinality(e.docs)::float8 / size), 1) end;

  with stored as (
    insert into {{ store }}.filter_bins
    select the_segment, the_filter, b.* from sqlir.filter_bins(e.docs, e.offsets, s.bin_starts, bin_size, size) b
    returning cardinality(docs) as listed
  )
  select count(*) - count(b.listed), coalesce(sum(b.listed), 0) into s.bitmaps, s.listed from stored b;
  insert into {{ store }}.filter_blocks
  select the_segment, the_filter, b.* from sqlir.filter_blocks(e.docs, e.ordinals, s.block_size, s.arrays is null) b;
  if s.has_steps then
    insert into {{ store }}.filter_steps
    select the_segment, the_filter, t.* from {{ store }}.steps_of(the_segment, size, the_filter, cardinality(s.bin_starts)) t;
  end if;
  insert into {{ store }}.filter_summaries select (s).*;
end
{% endfilter %};

create function {{ store }}.write_filters(the_segment int, size int) returns void
language plpgsql as {% filter body %}
begin
  perform {{ store }}.write_filter(the_segment, size, the_filter) from generate_series(1, {{ filters | length }}) the_filter;
end
{% endfilter %};
{% endif %}
