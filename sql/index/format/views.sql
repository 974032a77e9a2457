{% import "index/macros.sql" as m with context %}
{% import "index/format/view_macros.sql" as v with context %}
-- What both upkeep and searches derive from the tables.

-- A list in a pack of `postings`. Packs hold its text, so a change to it needs a new FORMAT.
create type {{ ix }}._short_list as (
  df int, cf int, counted_df int, counted_cf int, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }}, {{ m.each(fields, "joined_@ int[]") }}
);

-- The forward index with each document's present id. To find a document by that id, use m.document instead. Until they
-- are swept, it also has the documents of a partition that is gone, whose segments no longer exist.
create view {{ store }}.documents with (security_invoker) as
{{ v.rows_of("documents") }};

-- A mark that was copied here from another server names transactions of that server.
create view {{ store }}.valid_low_water with (security_invoker) as {{ v.rows_of("valid_low_water") }};

-- The surveys that still hold.
create view {{ store }}.reference with (security_invoker) as
{{ v.rows_of("reference") }};

-- All that the index holds, as signed rows, to be compared with the source.
create view {{ store }}.indexed_rows with (security_invoker) as
select s.partition, 1::smallint as sign, s.scope, {{ m.each(carried, "d.@") }}, d.text_hash
from {{ store }}.segments s, generate_series(0, s.size - 1) doc, lateral {{ m.document_at("s.id", "doc", stored) }} d
union all
select p.partition, p.sign, p.scope, {{ m.each(carried, "p.@") }}, p.text_hash from {{ store }}.pending p;

-- The partitions of which it holds anything. Each is one look-up.
create view {{ store }}.indexed_partitions with (security_invoker) as
with recursive walked (partition) as (
  select 0::regclass
  union all
  select least(
{% for table in ("segments", "pending", "marks") %}
    (select t.partition from {{ store }}.{{ table }} t where t.partition <> 0 and t.partition > w.partition order by 1 limit 1){{ ")" if loop.last else "," }}
{% endfor %}
  from walked w
  where w.partition is not null
)
select w.partition from walked w where w.partition <> 0;
