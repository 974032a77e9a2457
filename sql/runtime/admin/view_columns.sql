-- What the columns that a view selects from its table are called today, in the view's order. pg_depend knows no order.
create or replace function sqlir.view_columns(reader regclass) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array_agg(a.attname::text order by c.place)
  from pg_rewrite r,
    regexp_matches(r.ev_action::text, ':resorigtbl ([0-9]+) :resorigcol ([0-9]+)', 'g') with ordinality c (origin, place),
    pg_attribute a
  where r.ev_class = reader and a.attrelid = c.origin[1]::oid and a.attnum = c.origin[2]::int
$$;
