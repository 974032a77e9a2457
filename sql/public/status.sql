{% import "runtime/lifecycle/macros.sql" as catalog %}
create or replace view sqlir.status with (security_invoker) as
select n.nspname::text as index, {{ runtime }}.source_of(n.nspname) as source, pg_get_userbyid(n.nspowner)::text as owner, s.rows,
  {{ runtime }}.index_bytes(n.nspname) as bytes, s.segments, s.pending, s.health
from pg_namespace n, {{ runtime }}.index_status(n.nspname) s
where obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index' or {{ catalog.lost_comments("n") | indent(2) }};
comment on view sqlir.status is 'Each index''s size, segments, pending entries and health';
grant select on sqlir.status to public;
