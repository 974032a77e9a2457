-- The indexes that read a related table, or that column of it unless it is null.
select distinct n.nspname
from pg_catalog.pg_depend d
join pg_catalog.pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
join pg_catalog.pg_rewrite r on r.tableoid = d.classid and r.oid = d.objid
join pg_catalog.pg_class v on v.oid = r.ev_class and v.relname = '_related'
join pg_catalog.pg_namespace n on n.oid = v.relnamespace
where d.refclassid = v.tableoid and d.refobjid = pg_catalog.to_regclass(:table) and a.attname = coalesce(:column, a.attname)
order by 1
