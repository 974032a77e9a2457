-- The foreign keys between two tables, in both directions, as the columns of each that they make equal.
select distinct
  array(select a.attname::text from unnest(side.previous) with ordinality k (number, place)
        join pg_catalog.pg_attribute a on a.attrelid = cast(:previous as oid) and a.attnum = k.number order by k.place) as previous,
  array(select a.attname::text from unnest(side.columns) with ordinality k (number, place)
        join pg_catalog.pg_attribute a on a.attrelid = cast(:next as oid) and a.attnum = k.number order by k.place) as columns
from pg_catalog.pg_constraint c,
lateral (values (c.conrelid, c.conkey, c.confrelid, c.confkey), (c.confrelid, c.confkey, c.conrelid, c.conkey)) side (previous_table, previous, next_table, columns)
where c.contype = 'f' and side.previous_table = cast(:previous as oid) and side.next_table = cast(:next as oid)
order by 1, 2
