-- Packs the entries of one filter column of one segment. format/filter_tables.sql says what the parts are.
-- `docs` lists the entries in the order of their `ordinals`, and offsets[o] of them come before those of the ordinal o.

-- The first ordinal of each bin. Values that begin within the same `bin_size` entries share one, unless they fill it alone.
create or replace function sqlir.bin_starts(offsets int[], bin_size int) returns int[]
language sql immutable parallel safe as $$
  select array(
    select min(o.ordinal) from generate_series(0, array_upper(offsets, 1) - 1) o (ordinal)
    group by offsets[o.ordinal] / bin_size, offsets[o.ordinal + 1] - offsets[o.ordinal] >= bin_size
    order by 1)
$$;

create or replace function sqlir.filter_bins(docs int[], offsets int[], bin_starts int[], bin_size int, size int)
returns table (bin int, first_ordinal int, offsets int[], docs int[], dense_bits varbit, sparse_bits varbit)
language sql immutable parallel safe as $$
  select b.bin, b.first, array(select unnest(offsets[b.first:b.next]) - offsets[b.first]),
    case when not b.is_frequent then b.docs end,
    case when b.is_frequent and cardinality(b.docs) >= size / {{ dense_share }} then sqlir.to_bits(b.docs, size) end,
    case when b.is_frequent and cardinality(b.docs) < size / {{ dense_share }} then sqlir.to_bits(b.docs, size) end
  from (
    select b.*, docs[offsets[b.first] + 1:offsets[b.next]] as docs, offsets[b.first + 1] - offsets[b.first] >= bin_size as is_frequent
    from (
      select bin, bin_starts[bin] as first, coalesce(bin_starts[bin + 1], array_upper(offsets, 1)) as next
      from generate_series(1, cardinality(bin_starts)) bin
    ) b
    offset 0
  ) b
$$;

create or replace function sqlir.filter_blocks(docs int[], ordinals int[], block_size int, is_single boolean)
returns table (block int, ordinals int[], offsets int[])
language sql immutable parallel safe as $$
  select b.block, b.ordinals,
    case when not is_single then array(select width_bucket(place, b.places) from generate_series(-1, block_size - 1) place) end
  from (
    select e.doc / block_size as block, array_agg(e.ordinal order by e.doc) as ordinals,
      array_agg(e.doc % block_size order by e.doc) filter (where not is_single) as places
    from (select unnest(docs) as doc, unnest(ordinals) as ordinal) e
    group by 1
  ) b
$$;
