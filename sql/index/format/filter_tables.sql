{% import "index/format/filter_macros.sql" as f with context %}
-- Filter columns. For each one a segment has a dictionary: its distinct values, sorted. A value's ordinal is its place
-- there, from 1 on; NULL has the ordinal 0. An entry is a document with one of its ordinals: an array has several.
-- Only the dictionary knows the column's type. `filter` is the column's number.

create table {{ store }}.filter_summaries (
  segment int,
  filter int,
  value_count int not null,
  block_size int not null,  -- in documents
  bitmaps int not null,  -- how many bins have one
  listed int not null,  -- the entries of all other bins
  has_steps boolean not null,
  has_nulls boolean not null,
  bin_starts int[] not null,  -- the first ordinal of each bin
  counts int[] not null,  -- indexed by ordinal: its entries
  arrays varbit,  -- the documents that hold an array. If it is null, each document has exactly one entry
  primary key (segment, filter)
) with (toast_tuple_target = 8160);
alter table {{ store }}.filter_summaries alter bin_starts set storage plain, alter counts set storage external;

-- The dictionary, in pages. Where there are several, a root with the last_ordinal 0 has the first value and the
-- last ordinal of each. A query makes this table, so that PostgreSQL finds the type of each column's values.
create table {{ store }}.filter_pages with (toast_tuple_target = 8160) as
select null::int as segment, null::int as filter, null::int as last_ordinal, null::int[] as page_ends,
{% for name in filters %}
  array(select v.value from {{ f.values_of("d", name) }} v) as {{ name }}{{ "," if not loop.last else "" }}
{% endfor %}
from (select {% for name, column in filters.items() %}null::{{ column.declaration }} as {{ name }}{{ ", " if not loop.last else "" }}{% endfor %}) d
with no data;
alter table {{ store }}.filter_pages add primary key (segment, filter, last_ordinal){% for name in filters %}, alter {{ name }} set storage external{% endfor %};

-- What a job keeps between the steps in which it writes a long column: see write/merge_filters.sql.
create table {{ store }}.filter_slices as
select p.segment, p.filter, null::int as share, null::int[] as docs, null::int[] as counts, {{ filters | join(", ") }}
from {{ store }}.filter_pages p
with no data;
create index on {{ store }}.filter_slices (segment, filter, share);

-- Entries by ordinal. A frequent value has a bin of its own, with a bitmap. The others share bins, as lists.
create table {{ store }}.filter_bins (
  segment int,
  filter int,
  bin int,  -- from 1 on
  first_ordinal int not null,
  entries_before int not null,  -- in all earlier bins
  offsets int[] not null,  -- for each of its ordinals, and for one more: the number of its entries that come before
  docs int[],
  dense_bits varbit,  -- not compressed, which would save little and slow each read
  sparse_bits varbit,
  samples int[],  -- some documents of the bitmap, so that finding one need not read it
  primary key (segment, filter, bin)
) with (toast_tuple_target = 8160);
alter table {{ store }}.filter_bins alter dense_bits set storage external, alter docs set storage external;

-- Range-encoded bitmaps, with which a few operations give the documents of any run of bins. Write a bin's number
-- in base {{ f.step_base }}: the step d * unit has the documents whose digit for that unit is below d.
create table {{ store }}.filter_steps (segment int, filter int, step int, bits varbit, primary key (segment, filter, step));
alter table {{ store }}.filter_steps alter bits set storage external;

-- Entries by document, in blocks that fill about a page.
create table {{ store }}.filter_blocks (
  segment int,
  filter int,
  block int,  -- from 0 on
  ordinals int[] not null,
  offsets int[],  -- for each document, and for one more: the number of entries before it. Null if each has one
  primary key (segment, filter, block)
) with (toast_tuple_target = 8160);
alter table {{ store }}.filter_blocks alter ordinals set storage external, alter offsets set storage external;
