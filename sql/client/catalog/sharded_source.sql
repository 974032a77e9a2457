{% import "runtime/lifecycle/macros.sql" as catalog %}
(select {{ catalog.source("n.oid", "null") }} as source from pg_catalog.pg_namespace n where n.nspname = {{ name | literal }})
