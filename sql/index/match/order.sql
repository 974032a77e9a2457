{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% import "index/format/key_macros.sql" as k with context %}
{# A step through the index of keys costs as much as reading the keys of this many matches. #}
{% set keys_per_step = 6 if key_block else 1 %}
{# Reading the values of this many more documents costs as much as a further look at the bins. #}
{% set spare_documents = 20 %}
-- Matches in the order of their filter columns and keys. `q` has exactly the matches. As in rankings, a negative id is
-- a place in q.buffered.

-- The ids of some stored matches, among which are the `top` with the lowest keys. A null `top` gives all.
create function {{ ix }}._first_by_key(q {{ ix }}._search, top bigint) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  masks constant varbit[] := q.masks;
  matches bigint := 0;
  documents bigint := 0;
  ids bigint[];
begin
  for place in 1..cardinality(q.segments) loop
    matches := matches + bit_count(masks[place]);
    documents := documents + q.sizes[place];
  end loop;
  -- Where many match, the first keys of the index soon include `top` of them. If not, this at most doubles the work.
  if top::float8 * documents * {{ keys_per_step }} < matches::float8 * matches then
    ids := array(
      select d.id from (select d.id from {{ ix }}._documents d order by {{ m.each(keys, "d.@") }} limit matches / {{ keys_per_step }}) d
      where get_bit(masks[array_position(q.segments, {{ m.segment_of("d.id") }})], {{ m.doc_of("d.id") }}) = 1
      limit top);
    if cardinality(ids) = top then
      return ids;
    end if;
  end if;
  return array(
    select {{ m.first_id("s.id") }} + unnest(sqlir.to_docs(s.mask)) from (select unnest(q.segments) as id, unnest(masks) as mask) s);
end
{% endfilter %};
{% if filters %}

-- Some documents of `mask`, among which are `top` that come first in a column's order. If `is_cut`, others that tie with
-- the last of those may be missing.
create function {{ ix }}._first_by_value(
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
-- order are among `ahead` and the ties that it returns in their place. All of `ahead` come before those ties. A null
-- `q` says that `ahead` has all that is needed.
create function {{ ix }}._split_by_value(
  sample anyarray, inout q {{ ix }}._search, inout waiting bigint[], the_filter int, is_descending boolean, top bigint, out ahead bigint[]
)
language plpgsql stable as {% filter body %}
declare
  can_seek constant boolean := sqlir.is_in_stored_order(sample, true);
  masks varbit[] := q.masks;
  first record;
  docs int[];
  is_cut boolean := false;
  ids bigint[] := waiting;
  ranks int[];
  last_rank int;
  tied bigint[];
  ordinals int4multirange;
begin
  for place in 1..cardinality(q.segments) loop
    continue when bit_count(masks[place]) = 0;
    if can_seek and top > 0 and bit_count(masks[place]) - {{ spare_documents }} > top then
      first := {{ ix }}._first_by_value(q.segments[place], q.sizes[place], the_filter, masks[place], is_descending, top);
      docs := first.docs;
      is_cut := is_cut or first.is_cut;
    else
      docs := sqlir.to_docs(masks[place]);
    end if;
    ids := ids || array(select {{ m.first_id("q.segments[place]") }} + unnest(docs));
  end loop;
  if not is_cut then
    ahead := ids;
    q := null;
    return;
  end if;

  ids := array(select unnest(ids) order by 1);
  ranks := {{ ix }}._rank_by_value(sample, q, the_filter, is_descending, ids, null);
  last_rank := (select max(r.rank) from unnest(ranks) r (rank) where r.rank <= top);
  select coalesce(array_agg(d.id) filter (where d.rank < last_rank), '{}'), array_agg(d.id) filter (where d.rank = last_rank) into ahead, tied
  from (select unnest(ids) as id, unnest(ranks) as rank) d;
  waiting := array(select t.id from unnest(tied) t (id) where t.id < 0);
  for place in 1..cardinality(q.segments) loop
    continue when bit_count(masks[place]) = 0;
    docs := array(select {{ m.doc_of("t.id") }} from unnest(tied) t (id) where {{ m.segment_of("t.id") }} = q.segments[place]);
    select coalesce(range_agg(int4range(e.ordinal, e.ordinal + 1)), '{}') into ordinals
    from {{ ix }}._filter_summaries s, {{ ix }}._entries_of(s.segment, the_filter, s.block_size, docs) e
    where s.segment = q.segments[place] and s.filter = the_filter;
    masks[place] := masks[place] & ({{ ix }}._documents_with(q.segments[place], q.sizes[place], the_filter, ordinals)).bits;
  end loop;
  q.masks := masks;
end
{% endfilter %};
{% endif %}

-- The keys of the first `top` matches.
create function {{ ix }}._in_order(q {{ ix }}._search, order_by text, top bigint) returns setof {{ ix }}.key
language plpgsql stable as {% filter body %}
declare
  sort constant record := sqlir.read_order({{ index.name | literal }}, order_by, {{ f.names() }}, {{ f.kinds() }});
  buffered constant {{ ix }}._buffered[] := q.buffered;
  -- The matches that no column has told apart yet.
  tied {{ ix }}._search := q;
  waiting bigint[] := array(select generate_series(-cardinality(q.buffered), -1));
  ids bigint[] := '{}';
  ranks int[];
{% if filters %}
  split record;
{% endif %}
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
{% if filters %}
  for level in 1..cardinality(sort.filters) loop
    {% filter indent(2) %}{% call(name) f.for_column("sort.filters[level]") %}
    split := {{ ix }}._split_by_value({{ f.sample(name) }}, tied, waiting, sort.filters[level], sort.descending[level], top - cardinality(ids))
    {% endcall %}{% endfilter %}

    ids := ids || split.ahead;
    tied := split.q;
    waiting := split.waiting;
    exit when tied.segments is null;
  end loop;
  ids := array(select unnest(ids) order by 1);
  for level in 1..cardinality(sort.filters) loop
    exit when cardinality(ids) = 0;
    {% filter indent(2) %}{% call(name) f.for_column("sort.filters[level]") %}
    ranks := {{ ix }}._rank_by_value({{ f.sample(name) }}, q, sort.filters[level], sort.descending[level], ids, ranks)
    {% endcall %}{% endfilter %}

  end loop;
{% endif %}
  if tied.segments is not null then  -- These get no rank, and so come last.
    ids := ids || waiting || {{ ix }}._first_by_key(tied, top - cardinality(ids));
  end if;
  return query
  select {{ m.each(keys, "h.@") }}
  from (
    select {{ m.segment_of("d.id") }} as segment, array_agg({{ m.doc_of("d.id") }}) as docs, array_agg(d.rank) as ranks
    from (select unnest(ids) as id, unnest(ranks) as rank) d
    where (d.rank > top) is not true
    group by 1
  ) g,
  lateral (
    {{ k.keys_of("g.segment", "g.docs", {"rank": "g.ranks"}, "buffered") | indent(4) }}
  ) h
  order by h.rank, {{ m.each(keys, "h.@") }}
  limit top;
end
{% endfilter %};
