-- Today's names for the table of each link of an index, and for the columns that read_link_N selects from it.
select n.nspname as schema, c.relname as table_name,
  array(
    select (parse_ident(found[1]))[1]
    from regexp_matches(pg_get_function_sqlbody(p.oid), '[(](?:read_link_[0-9]+[.])?written[)][.]("(?:[^"]|"")+"|[a-z0-9_]+)', 'g') found
  ) as columns
from pg_proc p
join pg_class c on c.reltype = p.proargtypes[0]
join pg_namespace n on n.oid = c.relnamespace
where p.pronamespace = {{ store_id }} and p.proname ~ '^read_link_[1-9]'
order by length(p.proname), p.proname
