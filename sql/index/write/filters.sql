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

{% set some_documents = "first_doc int default 0, next_doc int default %d, stride int default 1" % 2 ** 30 %}
create function {{ store }}.filter_entries(sample anyarray, the_segment int, the_filter int, {{ some_documents }})
returns table (doc int, value anyelement)
language plpgsql stable as {% filter body %}
begin
  {% call(name) f.for_column("the_filter") %}
  return query select d.doc, v.value from {{ f.stored_documents("the_segment", [name]) | indent(6) }} d, lateral {{ f.values_of("d", name) }} v
  {% endcall %}

end
{% endfilter %};

create function {{ store }}.array_documents(the_segment int, the_filter int, {{ some_documents }}) returns int[]
language sql stable as {% filter body %}
  select array_agg(d.doc) from {{ f.stored_documents("the_segment", filters) | indent(4) }} d
  where ({{ f.kinds() }})[the_filter] <> 'scalar' and {{ f.is_array("d", "the_filter") }}
{% endfilter %};

-- The entries that a job has put into one share.
create function {{ store }}.share_entries(sample anyarray, the_segment int, the_filter int, the_share int) returns table (doc int, value anyelement)
language plpgsql stable as {% filter body %}
begin
  {% call(name) f.for_column("the_filter") %}
  return query select unnest(s.docs), unnest(s.{{ name }}) from {{ store }}.filter_slices s where {{ f.of_column("s") }} and s.share = the_share
  {% endcall %}

end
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

-- Adds the values of a share to a column's dictionary, or of all entries if `the_share` is null. Gives the entries in the
-- order of their values, and how many each value has. The first share's counts begin with that of NULL.
create function {{ store }}.write_dictionary(sample anyarray, the_segment int, the_filter int, the_share int, out docs int[], out counts int[])
language plpgsql as {% filter body %}
declare
  last_page {{ store }}.filter_pages;
  earlier sample%type;
begin
  -- The last page is written again, so that shares of few values still fill theirs.
  if the_share > 0 then
    delete from {{ store }}.filter_pages p
    where {{ f.of_column("p") }} and p.last_ordinal = (select max(l.last_ordinal) from {{ store }}.filter_pages l where {{ f.of_column("l") }})
    returning p.* into last_page;
    {% call(name) f.for_column("the_filter") %}earlier := last_page.{{ name }}{% endcall %}

  end if;
  with sorted as materialized (
    select {{ f.bytewise("e.value") }} as value, array_agg(e.doc) filter (where e.doc is not null) as docs
    from (
      select * from {{ store }}.filter_entries(sample, the_segment, the_filter) where the_share is null
      union all
      select * from {{ store }}.share_entries(sample, the_segment, the_filter, the_share) where the_share is not null
      union all
      select null, null where coalesce(the_share, 0) = 0
    ) e
    group by 1
    order by 1 nulls first
  ),
  written as (
    select {{ store }}.write_filter_page(the_segment, the_filter,
      coalesce(last_page.last_ordinal - cardinality(earlier), 0) + max(v.place)::int, null, array_agg(v.value order by v.place))
    from (
      -- In an array, a value may get a longer header and padding.
      select v.value, row_number() over so_far as place, sum(least(pg_column_size(v.value), {{ long_value_bytes }}) + 6) over so_far as bytes
      from (select {{ f.bytewise("e.value") }} as value from (select unnest(earlier) as value) e
        union all select s.value from sorted s where num_nulls(s.value) = 0) v
      window so_far as (rows unbounded preceding)
    ) v
    group by v.bytes / {{ page_bytes }}
  )
  select array(select unnest(s.docs) from sorted s), array(select coalesce(cardinality(s.docs), 0) from sorted s)
  into docs, counts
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

-- Writes the parts from `first_part` to `last_part` of what follows a column's dictionary: 1 is its root, the summary and the
-- bins, 2 the blocks, and 3 the steps. `docs` and `counts` are those of the whole dictionary.
create function {{ store }}.write_entries(
  the_segment int, size int, the_filter int, docs int[], counts int[], array_docs int[], first_part int, last_part int
) returns void
language plpgsql as {% filter body %}
declare
  bin_size constant int := greatest(cardinality(docs) / {{ bins_wanted }}, {{ least_bin_size }});
  offsets int[];
  s {{ store }}.filter_summaries;
begin
  if first_part = 1 then
    {% call(name) f.for_column("the_filter") %}
    perform {{ store }}.write_filter_page(the_segment, the_filter, 0,
        array_agg(p.last_ordinal order by p.last_ordinal), array_agg(p.{{ name }}[1] order by p.last_ordinal))
      from {{ store }}.filter_pages p where {{ f.of_column("p") }} having count(*) > 1
    {% endcall %}

    offsets := sqlir.entry_offsets(counts);
    s.segment := the_segment;
    s.filter := the_filter;
    s.counts := array_fill(counts[1], '{1}', '{0}') || counts[2:];
    s.has_nulls := counts[1] > 0;
    s.value_count := cardinality(counts) - 1;
    s.bin_starts := sqlir.bin_starts(offsets, bin_size);
    s.arrays := case when array_docs <> '{}' then sqlir.to_bits(array_docs, size) end;
    s.has_steps := s.arrays is null and cardinality(s.bin_starts) >= {{ least_bins_for_steps }};
    -- An ordinal or an offset takes 4 bytes. Blocks of arrays vary in length, so they leave room.
    s.block_size := case when s.arrays is null then {{ page_bytes }} / 4
      else greatest({{ page_bytes }} / 5 / (1 + cardinality(docs)::float8 / size), 1) end;
    with stored as (
      insert into {{ store }}.filter_bins as t
      select the_segment, the_filter, b.* from sqlir.filter_bins(docs, offsets, s.bin_starts, bin_size, size) b
      returning cardinality(t.docs) as listed
    )
    select count(*) - count(b.listed), coalesce(sum(b.listed), 0) into s.bitmaps, s.listed from stored b;
    insert into {{ store }}.filter_summaries select (s).*;
  else
    select * into s from {{ store }}.filter_summaries u where {{ f.of_column("u") }};
  end if;
  if 2 between first_part and last_part then
    insert into {{ store }}.filter_blocks
    select the_segment, the_filter, b.* from sqlir.entry_ordinals(counts) ordinals, sqlir.filter_blocks(docs, ordinals, s.block_size, s.arrays is null) b;
  end if;
  if last_part = 3 and s.has_steps then
    insert into {{ store }}.filter_steps
    select the_segment, the_filter, t.* from {{ store }}.steps_of(the_segment, size, the_filter, cardinality(s.bin_starts)) t;
  end if;
end
{% endfilter %};

-- Writes a column at once.
create function {{ store }}.write_filter(the_segment int, size int, the_filter int) returns void
language plpgsql as {% filter body %}
declare
  e record;
begin
  if size > 0 then
    {% call(name) f.for_column("the_filter") %}e := {{ store }}.write_dictionary({{ f.sample(name) }}, the_segment, the_filter, null){% endcall %}

    perform {{ store }}.write_entries(the_segment, size, the_filter, e.docs, e.counts, {{ store }}.array_documents(the_segment, the_filter), 1, 3);
  end if;
end
{% endfilter %};

{% include "index/write/merge_filters.sql" %}
{% endif %}
