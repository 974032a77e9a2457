-- The names that the columns of an index over shards have today, in its definition's order.
select (parse_ident(found[1]))[1]
from regexp_matches(pg_get_viewdef(to_regclass({{ (name | ident ~ "._columns") | literal }})), '("(?:[^"]|"")+"|[a-z0-9_]+) AS sqlir_column_', 'g') found
