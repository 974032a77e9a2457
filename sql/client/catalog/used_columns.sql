-- The columns of a source that a view reads.
select distinct a.attname from pg_catalog.pg_rewrite r
join pg_catalog.pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refobjid = to_regclass(:source)
join pg_catalog.pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
where r.ev_class = cast(:view as oid) order by 1
