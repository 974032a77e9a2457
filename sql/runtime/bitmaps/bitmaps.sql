-- Sets of a segment's documents, as bitmaps and as lists of numbers.

create or replace function sqlir.no_bits(size int) returns varbit
language sql immutable parallel safe as $$
  select case when size > 0 then pg_catalog."bit"(B'0', size, true)::varbit else ''::varbit end
$$;

-- A stored bitmap, fetched and decompressed. A variable would keep the TOAST pointer, and fetch it for every use.
-- Unlike substring, this cast makes no further copy.
create or replace function sqlir.fetched(bits varbit, size int) returns varbit
language sql immutable parallel safe as $$
  select pg_catalog.varbit(bits, size, true)
$$;

-- `docs` may be null, in any order and with repeats.
create or replace function sqlir.to_bits(docs int[], size int) returns varbit
language plpgsql immutable parallel safe as $$
declare
  bits varbit;
  doc int;
  chunk_size int;
  chunks varbit[];
  width int;
begin
  -- set_bit copies the whole bitmap, so it pays only for few documents or short bitmaps.
  if docs is null or cardinality(docs) <= 8 or size <= 16384 then
    bits := sqlir.no_bits(size);
    foreach doc in array coalesce(docs, '{}') loop
      bits := set_bit(bits, doc, 1);
    end loop;
    return bits;
  end if;
  chunk_size := 8 * greatest(size / 8 / sqrt(cardinality(docs)), 128)::int;
  chunks := array_fill(sqlir.no_bits(chunk_size), array[size / chunk_size + 1], '{0}');
  foreach doc in array docs loop
    chunks[doc / chunk_size] := set_bit(chunks[doc / chunk_size], doc % chunk_size, 1);
  end loop;
  -- Each concatenation copies all that it has, so the chunks are joined in pairs, then the pairs, and so on.
  width := 1;
  while width * chunk_size < size loop
    for place in 0..size / chunk_size - width by 2 * width loop
      chunks[place] := chunks[place] || chunks[place + width];
    end loop;
    width := 2 * width;
  end loop;
  return substring(chunks[0] for size);
end
$$;

-- The set bits, in order.
create or replace function sqlir.to_docs(bits varbit) returns int[]
language plpgsql immutable strict parallel safe as $$
declare
  docs int[] := '{}';
  chunk varbit;
  zeros text;
  doc int;
begin
  for start in 0..length(bits) - 1 by 2048 loop
    chunk := substring(bits from start + 1 for 2048);
    continue when bit_count(chunk) = 0;
    doc := start - 1;
    foreach zeros in array trim_array(string_to_array(chunk::text collate "C", '1'), 1) loop
      doc := doc + octet_length(zeros) + 1;
      docs := array_append(docs, doc);
    end loop;
  end loop;
  return docs;
end
$$;

-- The first set bit, or null. position() is slow on bits, so the empty bytes are skipped first.
create or replace function sqlir.first_doc(bits varbit) returns int
language plpgsql immutable strict parallel safe as $$
declare
  bytes constant bytea := substr(varbit_send(bits), 5);
  skipped constant int := 8 * (length(bytes) - length(ltrim(bytes, decode('00', 'hex'))));
begin
  return skipped + nullif(position(B'1' in substring(bits from skipped + 1 for 8)), 0) - 1;
end
$$;

-- Those of `docs` whose bit is set. As a column of an outer query, the bitmap is quicker to read than as a variable.
create or replace function sqlir.in_bitmap(docs int[], bits varbit) returns int[]
language plpgsql immutable parallel safe as $$
begin
  return (select array(select d from (select unnest(docs) as d) list where get_bit(probe.bits, d) = 1) from (select bits offset 0) probe);
end
$$;

-- Those of `docs` that are in either sorted list. Concatenating fetches a list once, where each use would fetch it again.
create or replace function sqlir.in_lists(docs int[], list_1 int[], list_2 int[]) returns int[]
language plpgsql immutable parallel safe as $$
begin
  return array(
    select h.doc
    from (select unnest(docs) as doc, l.* from (select list_1 || '{}'::int[] as one, list_2 || '{}'::int[] as other offset 0) l) h
    where h.one[width_bucket(h.doc, h.one)] = h.doc or h.other[width_bucket(h.doc, h.other)] = h.doc);
end
$$;

-- A mask that is null allows every document.
create or replace function sqlir.narrow(mask varbit, bits varbit) returns varbit
language plpgsql immutable parallel safe as $$
begin
  return coalesce(mask & bits, mask, bits);
end
$$;

-- Here a null is no document. substring fetches a stored bitmap once, where a variable would at each use.
create or replace function sqlir.unite(one varbit, other varbit) returns varbit
language plpgsql immutable parallel safe as $$
begin
  return coalesce(one | other, substring(coalesce(one, other) from 1));
end
$$;

create or replace function sqlir.differ(one varbit, other varbit) returns varbit
language plpgsql immutable parallel safe as $$
begin
  return coalesce(one # other, one, other);
end
$$;

create or replace function sqlir.without(mask varbit, docs int[], size int) returns varbit
language plpgsql immutable parallel safe as $$
declare
  doc int;
begin
  if mask is null or cardinality(docs) > 20 then
    return sqlir.narrow(mask, ~sqlir.to_bits(docs, size));
  end if;
  foreach doc in array docs loop
    mask := set_bit(mask, doc, 0);
  end loop;
  return mask;
end
$$;

-- It copies what it has for each list, so it suits few long lists and not many short ones.
create or replace aggregate sqlir.concatenate(anycompatiblearray) (
  sfunc = pg_catalog.array_cat, stype = anycompatiblearray, parallel = safe
);

-- Documents' ids as a list for each of `segments` that has any, with that segment's place. It is inlined.
create or replace function sqlir.by_segment(ids bigint[], segments int[]) returns table (place int, docs int[])
language sql immutable parallel safe as $$
  select array_position(segments, s.segment), s.docs
  from (
    select (d.id >> {{ doc_bits }})::int as segment, array_agg((d.id & {{ 2 ** doc_bits - 1 }})::int) as docs
    from (select unnest(ids) as id) d
    group by 1
  ) s
  where s.segment = any (segments)
$$;

-- A list of counts less another, element by element. A null takes nothing away.
create or replace function sqlir.subtract(counts int[], taken int[]) returns int[]
language sql immutable parallel safe as $$
  select case when taken is null then counts
    else array(select c.count - coalesce(c.taken, 0) from (select unnest(counts) as count, unnest(taken) as taken) c) end
$$;
