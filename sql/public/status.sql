-- The size leaves out a build's scratch table, which is locked while a build runs.
create or replace view sqlir.status with (security_invoker) as
select n.nspname::text as index, {{ runtime }}.source_of(n.nspname) as source, pg_get_userbyid(n.nspowner)::text as owner, s.rows,
  (select sum(pg_total_relation_size(c.oid))::bigint from pg_class c
   where c.relnamespace in (n.oid, {{ runtime }}.store_of(n.nspname)) and c.relkind = 'r' and c.relpersistence = 'p') as bytes,
  s.segments, s.pending, s.health
from pg_namespace n, {{ runtime }}.index_status(n.nspname) s
where obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index';
comment on view sqlir.status is 'Each index''s size, segments, pending entries and health';
grant select on sqlir.status to public;
