{% import "runtime/lifecycle/macros.sql" as catalog %}
select n.nspname, {{ catalog.lost_comments_remedy("n") | indent(2) }}
from pg_catalog.pg_namespace n
where {{ catalog.lost_comments("n") | indent(2) }}
