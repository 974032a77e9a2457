{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{# A step through the index of keys costs as much as reading the keys of this many matches. #}
{% set keys_per_step = 6 if key_block else 1 %}
{# Beyond this many documents, keys are found a block at a time. #}
{% set many_keys = 100 %}
{# What finding the first documents in a column's order costs, counted in entries of a bin, as measured on 63,000 rows. #}
{% set cost_of_bin = 150 %}
{% set cost_of_document = 10 %}{# whose ordinal is looked up #}
{% set cost_of_block = 80 %}
{% set cost_of_bisecting = 5000 %}
{# Reading the values of this many more documents costs as much as a further look at the bins. #}
{% set spare_documents = 20 %}
-- Matches in the order of their filter columns and keys. `q` has exactly the matches; where only keys decide, a segment's
-- list may stand in for its mask. As in rankings, a negative id is a place in q.buffered.

-- The ids of some stored matches, among which are the `top` with the lowest keys. A null `top` gives all.
create function {{ ix }}._first_by_key(q {{ ix }}._search, top bigint) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  masks constant varbit[] := q.masks;
  matches bigint := 0;
  documents bigint := 0;
  listed bigint[] := '{}';
  ids bigint[];
begin
  for place in 1..cardinality(q.segments) loop
    matches := matches + coalesce(bit_count(masks[place]), 0);
    listed := listed || case when masks[place] is null then array(select {{ m.first_id("q.segments[place]") }} + unnest(q.lists[place].docs)) end;
    documents := documents + q.sizes[place];
  end loop;
  -- Where many match, the first keys of the index soon include `top` of them. If not, this at most doubles the work.
  if top::float8 * documents * {{ keys_per_step }} < matches::float8 * matches then
    ids := array(
      select d.id from (select d.id from {{ ix }}._documents d order by {{ m.each(keys, "d.@") }} limit matches / {{ keys_per_step }}) d
      where get_bit(masks[array_position(q.segments, {{ m.segment_of("d.id") }})], {{ m.doc_of("d.id") }}) = 1
      limit top);
    if cardinality(ids) = top then
      return listed || ids;
    end if;
  elsif matches = 0 then
    return listed;
  end if;
  return listed || array(
    select {{ m.first_id("s.id") }} + unnest(sqlir.to_docs(s.mask)) from (select unnest(q.segments) as id, unnest(masks) as mask) s);
end
{% endfilter %};

-- The first `top` of some documents by `ranks` and then by key, with the rank as their score. A null rank comes last.
create function {{ ix }}._first_keyed(q {{ ix }}._search, ids bigint[], ranks float8[], top bigint) returns setof {{ ix }}._keyed
language plpgsql stable as {% filter body %}
declare
  buffered constant {{ ix }}._buffered[] := q.buffered;
begin
  if cardinality(ids) <= {{ many_keys }} then
    return query select * from {{ ix }}._with_keys(buffered, ids, ranks) h order by h.score, {{ m.each(keys, "h.@") }} limit top;
    return;
  elsif ranks is not null then
    select array_agg(d.id), array_agg(d.rank) into ids, ranks from (select unnest(ids) as id, unnest(ranks) as rank) d where (d.rank > top) is not true;
  end if;
  return query select * from {{ ix }}._with_many_keys(buffered, ids, ranks) h order by h.score, {{ m.each(keys, "h.@") }} limit top;
end
{% endfilter %};
{% if filters %}

-- Reads a column's bins in its order, but for the first `skipped`, until they have given `top` documents of `mask` or have cost `budget`. NULL is left
-- out. If `is_cut`, a frequent value came last and gave only some of its documents.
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

-- A column's value for each of the sorted `ids`.
create function {{ ix }}._values_of_ids(sample anyarray, q {{ ix }}._search, the_filter int, ids bigint[], out column_values anyarray)
language plpgsql stable as {% filter body %}
declare
  buffered sample%type;
begin
  if ids[1] < 0 then
    buffered := ({{ ix }}._buffered_values(sample, q, the_filter)).entries;
  end if;
  column_values := array(
    select d.value
    from (
      select i.id, buffered[-i.id] as value from (select unnest(ids) as id) i where i.id < 0
      union all
      select {{ m.first_id("g.segment") }} + v.doc, v.value
      from (
        select {{ m.segment_of("i.id") }} as segment, array_agg({{ m.doc_of("i.id") }}) as docs
        from (select unnest(ids) as id) i where i.id >= 0 group by 1
      ) g, {{ ix }}._filter_values(sample, g.segment, the_filter, g.docs) v
    ) d
    order by d.id);
end
{% endfilter %};

-- The `ranks` of the sorted `ids`, with their ties broken by a column.
create function {{ ix }}._rank_by_value(
  sample anyarray, q {{ ix }}._search, the_filter int, is_descending boolean, ids bigint[], ranks int[]
) returns int[]
language plpgsql stable as {% filter body %}
begin
  return sqlir.refine_ranks(ranks, {{ ix }}._values_of_ids(sample, q, the_filter, ids), is_descending);
end
{% endfilter %};

-- Decides what one column can. Of the matches in `q` and of `waiting`, which are buffered ones, the first `top` in its
-- order are among `ahead`, which have `ranks`, and the ties that it returns in their place. All of `ahead` come before
-- those ties. A null `q` says that `ahead` has all that is needed.
create function {{ ix }}._split_by_value(
  sample anyarray, inout q {{ ix }}._search, inout waiting bigint[], the_filter int, is_descending boolean, top bigint,
  out ahead bigint[], out ranks int[]
)
language plpgsql stable as {% filter body %}
declare
  can_seek constant boolean := sqlir.is_in_stored_order(sample, true);
  -- The ordinals of a single segment compare as its values do, which then need not be read.
  needs_values constant boolean := cardinality(q.segments) <> 1 or waiting <> '{}' or not can_seek;
  masks varbit[] := q.masks;
  first record;
  is_cut boolean := false;
  ids bigint[] := waiting;
  ordinals int[] := array_fill(0, array[cardinality(waiting)]);
  column_values sample%type := '{}';
  doc int;
  last_rank int;
  tied record;
begin
  if waiting <> '{}' then
    column_values := {{ ix }}._values_of_ids(sample, q, the_filter, waiting);
  end if;
  for place in 1..cardinality(q.segments) loop
    continue when bit_count(masks[place]) = 0;
    first := {{ ix }}._first_by_value(q.segments[place], q.sizes[place], the_filter, masks[place], is_descending, case when can_seek then top end);
    foreach doc in array first.docs loop
      ids := array_append(ids, {{ m.first_id("q.segments[place]") }} + doc);
    end loop;
    ordinals := ordinals || first.ordinals;
    ranks := first.ranks;
    is_cut := is_cut or first.is_cut;
    if needs_values then
      column_values := array_cat(column_values, {{ ix }}._values_of_ordinals(sample, q.segments[place], the_filter, first.ordinals));
    end if;
  end loop;
  if needs_values then
    ranks := sqlir.refine_ranks(null, column_values, is_descending);
  end if;
  if not is_cut then
    ahead := ids;
    q := null;
    return;
  end if;

  last_rank := (select max(r.rank) from unnest(ranks) r (rank) where r.rank <= top);
  select coalesce(array_agg(d.id) filter (where d.rank < last_rank), '{}') as ahead, array_agg(d.rank) filter (where d.rank < last_rank) as ranks,
    coalesce(array_agg(d.id) filter (where d.rank = last_rank and d.id < 0), '{}') as waiting,
    array_agg({{ m.segment_of("d.id") }}) filter (where d.rank = last_rank) as segments, array_agg(d.ordinal) filter (where d.rank = last_rank) as ordinals
  into tied
  from (select unnest(ids) as id, unnest(ranks) as rank, unnest(ordinals) as ordinal) d;
  ahead := tied.ahead;
  ranks := tied.ranks;
  waiting := tied.waiting;
  for place in 1..cardinality(q.segments) loop
    continue when bit_count(masks[place]) = 0;
    masks[place] := masks[place] & ({{ ix }}._documents_with(q.segments[place], q.sizes[place], the_filter, sqlir.to_multirange(array(
      select t.ordinal from unnest(tied.segments, tied.ordinals) t (segment, ordinal) where t.segment = q.segments[place])))).bits;
  end loop;
  q.masks := masks;
end
{% endfilter %};
{% endif %}

-- The keys of the first `top` matches.
create function {{ ix }}._in_order(q {{ ix }}._search, order_by text, top bigint) returns setof {{ ix }}.key
language plpgsql stable as {% filter body %}
declare
  sort constant record := sqlir.read_order({{ index.name | literal }}, order_by, {{ f.names() }}, {{ f.kinds() }},
    array[{{ index.keys | map(attribute="name") | map("literal") | join(", ") }}]);
  -- The matches that no column has told apart yet.
  tied {{ ix }}._search := q;
  waiting bigint[] := '{}';
  ids bigint[] := '{}';
  ranks int[];
{% if filters %}
  split record;
{% endif %}
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  elsif top = 0 then
    return;
  elsif cardinality(q.buffered) > 0 then
    waiting := array(select generate_series(-cardinality(q.buffered), -1));
  end if;
{% if filters %}
  for level in 1..cardinality(sort.filters) loop
    {% filter indent(2) %}{% call(name) f.for_column("sort.filters[level]") %}
    split := {{ ix }}._split_by_value({{ f.sample(name) }}, tied, waiting, sort.filters[level], sort.descending[level], top - cardinality(ids))
    {% endcall %}{% endfilter %}

    if level = 1 then
      ranks := split.ranks;
    else
      ranks := ranks || array(select cardinality(ids) + unnest(split.ranks));
    end if;
    ids := ids || split.ahead;
    tied := split.q;
    waiting := split.waiting;
    exit when tied.segments is null;
  end loop;
  -- Rows that one column put ahead may still tie in it.
  for level in 2..cardinality(sort.filters) loop
    select coalesce(array_agg(d.id), '{}'), array_agg(d.rank) into ids, ranks
    from (select * from (select unnest(ids) as id, unnest(ranks) as rank) d where (d.rank > top) is not true order by d.id) d;
    exit when ids = '{}';
    {% filter indent(2) %}{% call(name) f.for_column("sort.filters[level]") %}
    ranks := {{ ix }}._rank_by_value({{ f.sample(name) }}, q, sort.filters[level], sort.descending[level], ids, ranks)
    {% endcall %}{% endfilter %}

  end loop;
{% endif %}
  if tied.segments is not null then  -- These get no rank, and so come last.
    ids := ids || waiting || {{ ix }}._first_by_key(tied, top - cardinality(ids));
  end if;
  return query select {{ m.each(keys, "h.@") }} from {{ ix }}._first_keyed(q, ids, ranks, top) h;
end
{% endfilter %};
