{% import "index/format/filter_macros.sql" as f with context %}
{# A query makes these tables, so that PostgreSQL finds the type of each filter column's values. A row uses only the
   one of these columns that its `filter` numbers. #}
{% macro typed(suffix="") %}
{% for name in filters %}
{{ f.sample(name, stored) }} as {{ name }}{{ suffix }}{{ "," if not loop.last else "" }}
{% endfor %}
{% endmacro %}
-- A filter column's values in one segment, in order, cut into bins. Null is in bin 0. A frequent value has a bin of
-- its own, with a bitmap. Other values share bins, which list their documents value by value.
create table {{ store }}.filter_bins with (toast_tuple_target = 8160) as
select null::int as segment, null::int as filter, null::int as bin,
  null::varbit as dense_bits,  -- not compressed, which would save little and slow each read
  null::varbit as sparse_bits,
  null::int[] as docs,
  null::int[] as ends,  -- for each value, the place of its last document
  {{ typed() | trim | indent(2) }}
with no data;
alter table {{ store }}.filter_bins
  add primary key (segment, filter, bin), alter dense_bits set storage external, alter docs set storage external;

-- For ranges: step d * unit has the documents whose bin, in base {{ f.base }}, has a digit below d for that unit.
create table {{ store }}.filter_steps (segment int, filter int, step int, bits varbit, primary key (segment, filter, step));
alter table {{ store }}.filter_steps alter bits set storage external;

-- One row for each segment and filter column.
create table {{ store }}.filter_summaries as
select null::int as segment, null::int as filter,
  null::int as bitmaps,
  null::int as listed,  -- the length of all bins' lists
  null::int as distinct_values,
  null::boolean as has_steps,  -- only if each document has one value
  -- The first value of each bin from 1 on.
  {{ typed() | trim | indent(2) }},
  -- For facets over many values, if each document has one: its place among all of them, from -32768 on.
  null::int2[] as codes,
  {{ typed("_values") | trim | indent(2) }}
with no data;
alter table {{ store }}.filter_summaries add primary key (segment, filter), alter codes set storage external;
