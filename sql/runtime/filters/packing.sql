{# Nearly always one of this many is in a mask that keeps a tenth of the documents. #}
{% set samples = 32 %}
-- Packs the entries of one filter column of one segment. format/filter_tables.sql says what the parts are.
-- `docs` lists the entries in the order of their `ordinals`, and offsets[o] of them come before those of the ordinal o.

-- These two take the number of entries of each ordinal, in a list that begins with that of 0.
create or replace function sqlir.entry_offsets(counts int[]) returns int[]
language plpgsql immutable parallel safe as $$
declare
  offsets int[] := '[0:0]={0}';
begin
  for ordinal in 1..cardinality(counts) loop
    offsets[ordinal] := offsets[ordinal - 1] + counts[ordinal];
  end loop;
  return offsets || '{}'::int[];
end
$$;

create or replace function sqlir.entry_ordinals(counts int[]) returns int[]
language sql immutable parallel safe as $$
  select array(
    select unnest(array_fill(c.ordinal, array[c.count]))
    from (select generate_series(0, cardinality(counts) - 1) as ordinal, unnest(counts) as count) c)
$$;

-- The first ordinal of each bin. Values that begin within the same `bin_size` entries share one, unless they fill it alone.
create or replace function sqlir.bin_starts(offsets int[], bin_size int) returns int[]
language sql immutable parallel safe as $$
  select array(
    select min(o.ordinal) from generate_series(0, array_upper(offsets, 1) - 1) o (ordinal)
    group by offsets[o.ordinal] / bin_size, offsets[o.ordinal + 1] - offsets[o.ordinal] >= bin_size
    order by 1)
$$;

create or replace function sqlir.filter_bins(docs int[], offsets int[], bin_starts int[], bin_size int, size int)
returns table (bin int, first_ordinal int, entries_before int, offsets int[], docs int[], dense_bits varbit, sparse_bits varbit, samples int[])
language sql immutable parallel safe as $$
  select b.bin, b.first, offsets[b.first], array(select unnest(offsets[b.first:b.next]) - offsets[b.first]),
    case when not b.is_frequent then b.docs end,
    case when b.is_frequent and cardinality(b.docs) >= size / {{ dense_share }} then sqlir.to_bits(b.docs, size) end,
    case when b.is_frequent and cardinality(b.docs) < size / {{ dense_share }} then sqlir.to_bits(b.docs, size) end,
    case when b.is_frequent then array(select b.docs[place] from generate_series(1, cardinality(b.docs), cardinality(b.docs) / {{ samples }}) place) end
  from (
    select b.*, docs[offsets[b.first] + 1:offsets[b.next]] as docs, offsets[b.first + 1] - offsets[b.first] >= bin_size as is_frequent
    from (
      select bin, bin_starts[bin] as first, coalesce(bin_starts[bin + 1], array_upper(offsets, 1)) as next
      from generate_series(1, cardinality(bin_starts)) bin
    ) b
    offset 0
  ) b
$$;

-- Where each document has one entry, they are put in order without a sort.
create or replace function sqlir.by_document(docs int[], ordinals int[]) returns int[]
language plpgsql immutable parallel safe as $$
declare
  placed int[] := ordinals;
begin
  for entry in 1..cardinality(docs) loop
    placed[docs[entry] + 1] := ordinals[entry];
  end loop;
  return placed || '{}'::int[];  -- A flat array, of which a slice copies no more than itself.
end
$$;

create or replace function sqlir.filter_blocks(docs int[], ordinals int[], block_size int, is_single boolean)
returns table (block int, ordinals int[], offsets int[])
language sql immutable parallel safe as $$
  select b.block, b.ordinals, array(select width_bucket(place, b.places) from generate_series(-1, block_size - 1) place)
  from (
    select e.block, array_agg(e.ordinal order by e.place) as ordinals, array_agg(e.place order by e.place) as places
    from (select unnest(docs) / block_size as block, unnest(docs) % block_size as place, unnest(ordinals) as ordinal) e
    group by 1
  ) b
  where not is_single
  union all
  select block, d.ordinals[block * block_size + 1:(block + 1) * block_size], null
  from (select sqlir.by_document(docs, ordinals) as ordinals where is_single offset 0) d,
    generate_series(0, (cardinality(docs) - 1) / block_size) block
$$;
