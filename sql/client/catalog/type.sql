-- A type by its name, for a column that a migration has yet to add or retype.
select t.typnamespace = 'pg_catalog'::regnamespace as is_built_in,
  format('%s.%I', t.typnamespace::regnamespace, t.typname) as qualified,
  (select format('operator(%s.=)', o.oprnamespace::regnamespace) from pg_catalog.pg_operator o
   where o.oprname = '=' and o.oprleft = t.oid and o.oprright = t.oid limit 1) as equals
from pg_catalog.pg_type t where t.oid = to_regtype(:name)
