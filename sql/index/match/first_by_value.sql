{% import "index/format/filter_macros.sql" as f with context %}
{# What finding the first documents in a column's order costs, counted in entries of a bin, as measured on 63,000 rows. #}
{% set cost_of_bin = 150 %}
{% set cost_of_document = 10 %}{# whose ordinal is looked up #}
{% set cost_of_block = 80 %}
{% set cost_of_bisecting = 5000 %}
{# Reading the values of this many more documents costs as much as a further look at the bins. #}
{% set spare_documents = 20 %}
{% if filters %}
-- The first documents of one segment in the order of one filter column.

-- Reads a column's bins in its order, after the first `skipped`, until they have given `top` documents of `mask` or have
-- cost `budget`. NULL is left out. If `is_cut`, a frequent value came last and gave only some of its documents.
create function {{ ix }}._walk_bins(
  the_segment int, the_filter int, bins int, skipped int, mask varbit, is_descending boolean, top bigint, budget float8,
  out docs int[], out ordinals int[], out is_cut boolean
)
language plpgsql stable as {% filter body %}
declare
  b record;
begin
  docs := '{}';
  is_cut := false;
  for step in skipped + 1..bins loop
    select n.first_ordinal, n.offsets, cardinality(n.docs) as entries, coalesce(n.dense_bits, n.sparse_bits) & mask as bits, e.docs, e.ordinals into b
    from {{ ix }}._filter_bins n,
    lateral (
      select array_agg(e.doc) as docs, array_agg(e.ordinal) as ordinals
      from (
        select e.doc, n.first_ordinal + width_bucket(e.place, n.offsets) - 1 as ordinal
        from (select unnest(n.docs) as doc, generate_series(0, cardinality(n.docs) - 1) as place) e
        where get_bit(mask, e.doc) = 1 and (n.first_ordinal > 0 or e.place >= n.offsets[2])
        order by case when is_descending then -e.place else e.place end
      ) e
    ) e
    where {{ f.of_column("n") }} and n.bin = case when is_descending then bins + 1 - step else step end;
    if b.bits is not null and b.first_ordinal > 0 then
      is_cut := bit_count(b.bits) - {{ spare_documents }} > top;
      b.docs := sqlir.first_docs(b.bits, case when is_cut then top else bit_count(b.bits) end);
      b.ordinals := array_fill(b.first_ordinal, array[cardinality(b.docs)]);
    end if;
    docs := docs || b.docs;
    ordinals := ordinals || b.ordinals;
    budget := budget - {{ cost_of_bin }} - coalesce(b.entries, 0);
    exit when cardinality(docs) >= top or budget < 0;
  end loop;
end
{% endfilter %};

-- Some documents of `mask`, among which are `top` that come first in a column's order. If `is_cut`, others that tie with
-- the last of those may be missing.
create function {{ ix }}._bisect_bins(
  the_segment int, size int, the_filter int, mask varbit, is_descending boolean, top bigint, out docs int[], out is_cut boolean
)
language plpgsql stable as {% filter body %}
declare
  enough constant bigint := 2 * top + {{ spare_documents }};
  s record;
  -- The first `low` bins hold too few of the mask's documents, and the first `high` hold at least `top`.
  low int := 0;
  high int;
  low_bits varbit := sqlir.no_bits(size);
  high_bits varbit := mask;
  bins int;
  bits varbit;
begin
  select u.bin_starts, u.has_nulls into s from {{ ix }}._filter_summaries u where {{ f.of_column("u") }};
  if s.has_nulls then
    high_bits := mask & ~({{ ix }}._documents_with(the_segment, size, the_filter, '{[0,1)}')).bits;
    if bit_count(high_bits) < top then
      docs := sqlir.to_docs(high_bits) || sqlir.first_docs(mask & ~high_bits, top);
      is_cut := true;
      return;
    end if;
  end if;
  high := cardinality(s.bin_starts);
  -- If the values have nothing to do with the mask, these are enough nearly always.
  bins := ceil(high * least((1.5 * top + 5) / bit_count(high_bits), 1));
  while high > low + 1 and bit_count(high_bits) > enough loop
    bins := greatest(least(bins, (low + high) / 2), low + 1);
    bits := mask & ({{ ix }}._documents_with(the_segment, size, the_filter, sqlir.leading_bins(s.bin_starts, bins, is_descending))).bits;
    if bit_count(bits) >= top then
      high := bins;
      high_bits := bits;
    else
      low := bins;
      low_bits := bits;
      bins := 4 * bins;
    end if;
  end loop;

  is_cut := bit_count(high_bits) > enough;
  if not is_cut then
    docs := sqlir.to_docs(high_bits);
    return;
  end if;
  -- One bin decides. A list is in the order of its values, and a bitmap has only one.
  bits := high_bits & ~low_bits;
  select sqlir.to_docs(low_bits) || case when b.docs is null then sqlir.first_docs(bits, top) else array(
      select e.doc from (select unnest(b.docs) as doc, generate_series(1, cardinality(b.docs)) as place) e
      where get_bit(bits, e.doc) = 1
      order by case when is_descending then -e.place else e.place end
      limit top)
    end
  into docs
  from {{ ix }}._filter_bins b
  where {{ f.of_column("b") }} and b.bin = case when is_descending then cardinality(s.bin_starts) - low else high end;
end
{% endfilter %};

-- The first `top` documents of `mask` in the order of a dictionary, with those that tie with the last, beside their
-- ordinals and ranks. NULL comes last. If `is_cut`, some of those ties may be missing. A null `top` gives all. A caller who knows
-- that no document of `mask` comes before some ordinal can name that as the `start`.
create function {{ ix }}._first_by_value(
  the_segment int, size int, the_filter int, mask varbit, is_descending boolean, top bigint,
  out docs int[], out ordinals int[], out ranks int[], out is_cut boolean, start int default null
)
language plpgsql stable as {% filter body %}
declare
  matches constant float8 := bit_count(mask);
  bins int;
  first_bin int;
  block_size int;
  cost_of_all float8;  -- of looking up every document
  budget float8;
  first record;
begin
  if matches = 0 then
    return;
  end if;
  select cardinality(s.bin_starts), width_bucket(start, s.bin_starts), s.block_size into bins, first_bin, block_size
  from {{ ix }}._filter_summaries s where {{ f.of_column("s") }};
  cost_of_all := matches * {{ cost_of_document }} + least(matches, size / block_size + 1) * {{ cost_of_block }};
  budget := least(cost_of_all, {{ cost_of_bisecting }});
  -- If the values have nothing to do with the mask, this many entries hold `top` of its documents.
  if top < matches and top / matches * size < budget then
    first := {{ ix }}._walk_bins(
      the_segment, the_filter, bins, coalesce(case when is_descending then bins - first_bin else first_bin - 1 end, 0), mask, is_descending, top, budget);
    if cardinality(first.docs) >= top then
      ranks := sqlir.leading_ranks(first.ordinals, top);
      docs := first.docs[:cardinality(ranks)];
      ordinals := first.ordinals[:cardinality(ranks)];
      is_cut := first.is_cut;
      return;
    end if;
  end if;
  if top < matches - {{ spare_documents }} and cost_of_all > budget + top::float8 * {{ cost_of_block }} then
    first := {{ ix }}._bisect_bins(the_segment, size, the_filter, mask, is_descending, top);
    docs := first.docs;
    is_cut := first.is_cut;
  else
    docs := sqlir.to_docs(mask);
    is_cut := false;
  end if;
  select array_agg(e.doc), array_agg(e.ordinal) into docs, ordinals
  from (
    select * from {{ ix }}._entries_of(the_segment, the_filter, block_size, docs) e
    order by nullif(e.ordinal, 0) * case when is_descending then -1 else 1 end
    fetch first (coalesce(top, size)) rows with ties
  ) e;
  ranks := sqlir.leading_ranks(ordinals, top);
end
{% endfilter %};
{% endif %}
