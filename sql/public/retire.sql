{% import "runtime/lifecycle/macros.sql" as catalog %}
-- Removes the shared functions that no index uses any more. Whoever upgrades or drops the last such index calls this,
-- and need not own them.
create or replace function sqlir.retire() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set client_min_messages = warning as $retire$
declare
  format_1_mark constant text := 'sqlir: for indexes of format 1';
  -- Until the last index of format 1 is gone, the wrappers' names are those of its own functions.
  has_wrappers constant boolean := exists (
    select from pg_proc where pronamespace = 'sqlir'::regnamespace and proname = 'parse' and strpos(prosrc, '{{ runtime }}.') > 0);
  older_runtimes constant oid[] := array(
    select oid from pg_namespace
    where starts_with(obj_description(oid, 'pg_namespace'), 'sqlir: a runtime') and nspname <> '{{ runtime }}'
      and pg_has_role(nspowner, 'usage'));
  statement text;
begin
  if has_wrappers and older_runtimes = '{}' then
    return;
  end if;
  -- The installers' lock. Of two sessions that upgrade the last two indexes, the second sees what the first did.
  perform pg_advisory_xact_lock(x'73716c6972'::bigint);

  if not exists (
    select from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relname = '_state' and c.relkind = 'r'
      and (obj_description(n.oid, 'pg_namespace') = 'sqlir: a full-text index' or {{ catalog.lost_comments("n") | indent(8) }}))
  then
    execute {% filter body %}{% include "install/wrappers.sql" %}{% endfilter %};
    perform {{ runtime }}.drop_twins(array(
      select proname::text from pg_proc where pronamespace = 'sqlir'::regnamespace and strpos(prosrc, '{{ runtime }}.') > 0));
    for statement in
      select format('drop %s %s', o.type, o.identity)
      from pg_description d, pg_identify_object(d.classoid, d.objoid, 0) o
      where d.description = format_1_mark and o.schema = 'sqlir'
      order by o.type  -- aggregates, functions, types
    loop
      begin
        execute statement;
      exception when dependent_objects_still_exist then
        null;  -- A user has built on it.
      end;
    end loop;
  end if;

  -- An index's views depend on its runtime. So may a user's, and then it stays too.
  for statement in
    select format('drop schema %I cascade', n.nspname)
    from pg_namespace n
    where n.oid = any (older_runtimes) and not exists (
      select from pg_depend part
      join pg_depend d on (d.refclassid, d.refobjid) = (part.classid, part.objid) and d.deptype = 'n'
      where part.refclassid = n.tableoid and part.refobjid = n.oid
        and (pg_identify_object(d.classid, d.objid, 0)).schema is distinct from n.nspname)
  loop
    execute statement;
  end loop;
end
$retire$;
