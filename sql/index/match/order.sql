{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{# A step through the index of keys costs as much as reading the keys of this many matches. #}
{% set keys_per_step = 6 if key_block else 1 %}
{# Beyond this many documents, keys are found a block at a time. #}
{% set many_keys = 100 %}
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
    listed := listed || case when masks[place] is null then {{ m.ids_of("q.segments[place]", "q.lists[place].docs") }} end;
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
  return listed || {{ m.ids_in_masks("q.segments", "masks") }};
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
