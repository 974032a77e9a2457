{# Whether today's runtime is there, and every role may use it. #}
(select count(*) = 2 from pg_catalog.pg_namespace
             where nspname in ('sqlir', '{{ runtime }}') and pg_catalog.has_schema_privilege('public', oid, 'usage'))
{{- "" -}}
