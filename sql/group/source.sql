{% from "index/format/source.sql" import read_columns with context %}
-- No row is read through it. It needs the privileges that a searcher must have, and keeps its columns from being dropped.
create view {{ ix }}._source with (security_invoker) as
select
  {{ read_columns | trim | indent(2) }}
from {{ index.source }};
{% if index.scope %}
create view {{ ix }}._scope with (security_invoker) as select {{ index.scope.name | ident }} from {{ index.source }};
{% endif %}
-- Its text has the names that the columns have today: see client/catalog/sharded_columns.sql.
create view {{ ix }}._columns with (security_invoker) as
select {% for name in index.columns %}{{ name | ident }} as sqlir_column_{{ loop.index }}{{ ", " if not loop.last else "" }}{% endfor %} from {{ index.source }};
