-- A relation's columns, in the terms of sqlir.definition. Run it with only pg_catalog in the search_path, so that
-- every other name comes out with its schema.
select a.attname as name,
  format_type(a.atttypid, a.atttypmod) as type,
  case when a.attcollation <> t.typcollation then a.attcollation::regcollation::text end as collation,
  format_type(base.oid, base.typmod) as base_type,  -- without domains
  case when a.attcollation <> base.typcollation then a.attcollation::regcollation::text end as base_collation,
  (select format('operator(%s.=)', o.oprnamespace::regnamespace)
   from pg_operator o
   where o.oprname = '=' and o.oprleft = base.oid and o.oprright = base.oid and o.oprnamespace <> 'pg_catalog'::regnamespace
   limit 1) as equals,
  case
    when base.typcategory in ('S', 'E') then 'text'
    when base.oid in ('json'::regtype, 'jsonb'::regtype) then 'json'
    when base.typcategory = 'A' and (select typcategory in ('S', 'E') from pg_type where oid = base.typelem) then 'array'
  end as kind,
  (select array_position(i.indkey::int2[], a.attnum) from pg_index i
   where i.indrelid = a.attrelid and i.indisprimary and a.attnum = any ((i.indkey::int2[])[0 : i.indnkeyatts - 1])) as key_position
from pg_attribute a
join pg_type t on t.oid = a.atttypid,
lateral (
  with recursive domains as (
    select t.oid, t.typbasetype, t.typtypmod, a.atttypmod as typmod
    union all
    select b.oid, b.typbasetype, b.typtypmod, d.typtypmod from domains d join pg_type b on b.oid = d.typbasetype
  )
  select b.oid, b.typcategory, b.typelem, b.typcollation, d.typmod from domains d join pg_type b on b.oid = d.oid where d.typbasetype = 0
) base
where a.attrelid = cast(:relation as oid) and a.attnum > 0 and not a.attisdropped
order by a.attnum
