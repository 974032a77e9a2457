{% import "index/access/token_macros.sql" as passes with context %}
{% import "index/access/macros.sql" as a with context %}
{% if has_passes %}
-- Where policies look at nothing of a row but its scope, whoever sees one row of a scope sees them all. Such a caller
-- gets a pass, with which the index's owner searches that scope's segments on their behalf.

create view {{ ix }}._source_scope with (security_invoker) as select {{ index.scope.name | ident }} from {{ index.source }};

create function {{ ix }}._is_restricted() returns boolean
language sql stable return row_security_active({{ index.source | literal }}::regclass);

create view {{ ix }}._passes with (security_barrier) as
select s.scope as _scope,
  case when (select {{ a.deciding_columns() }} <@ '{scope}')
    then {{ passes.pass("k", "s.scope") }}
  end as _pass
from {{ ix }}._source s, {{ store }}.access_token k
where k.id;
{% endif %}
