-- The functions of an index's schema that take `query` and `top` and whose rows end in `score`: the built-in models,
-- and any that a user has added.
select proname::text as name,
       (select json_object_agg(name, format_type(type, null) order by position)
        from unnest(proargnames[1:pronargs], proargtypes::oid[]) with ordinality argument (name, type, position)
        where name <> '') as parameters
from pg_proc
join pg_namespace on pg_namespace.oid = pronamespace
join pg_type on pg_type.oid = prorettype
where nspname = :index
  and proretset
  and proargnames[1] = 'query'
  and 'top' = any (proargnames[1:pronargs])
  and 'score' = coalesce(
    (select attname from pg_attribute where attrelid = typrelid order by attnum desc limit 1),
    proargnames[cardinality(proargnames)])
order by pg_proc.oid
