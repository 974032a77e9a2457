-- What a table's row-level security policies depend on.

-- Whether the policies by which the caller reads `source` depend on nothing of a row but the columns of the view
-- `columns`, and give the same answer for all rows that are alike in those.
--
-- The caller has locked `source`, so its policies stay as they are. An older snapshot could show others than those in
-- force. This function is VOLATILE so as to get a new snapshot, and says no at the isolation levels that give none.
create or replace function sqlir.policies_use_only(source regclass, columns regclass) returns boolean
language plpgsql volatile
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
begin
  return current_setting('transaction_isolation') = 'read committed' and not exists (
    -- The policies' parse trees, and those of the views, functions and other tables' policies that they use in turn.
    with recursive used (catalog, id, tree, is_on_source) as (
      select p.tableoid, p.oid, p.polqual::text, true
      from pg_policy p
      where p.polrelid = source and p.polcmd in ('r', '*')
        and exists (select from unnest(p.polroles) role where role = 0 or pg_has_role(role, 'member'))
      union
      select next.*, false
      from used u
      join pg_depend d on d.classid = u.catalog and d.objid = u.id and d.deptype = 'n' and d.refobjid::bigint <> source::oid::bigint,
      lateral (
        select r.tableoid, r.oid, r.ev_action::text from pg_rewrite r where d.refclassid = 'pg_class'::regclass and r.ev_class = d.refobjid
        union all
        select p.tableoid, p.oid, p.polqual::text from pg_policy p where d.refclassid = 'pg_class'::regclass and p.polrelid = d.refobjid
        union all
        select f.tableoid, f.oid, f.prosqlbody::text from pg_proc f where d.refclassid = f.tableoid and f.oid = d.refobjid
      ) next
    )
    select from used u
    where u.is_on_source and exists (
        select from pg_depend d
        where d.classid = u.catalog and d.objid = u.id and d.refobjsubid <> 0 and d.refobjid::bigint = source::oid::bigint
          and d.refobjsubid not in (
            select own.refobjsubid from pg_depend own
            where own.classid = 'pg_rewrite'::regclass and own.objid = (select r.oid from pg_rewrite r where r.ev_class = columns)))
      -- pg_depend records neither a reference to a whole row, nor a sample, nor a built-in function such as random().
      or u.is_on_source and strpos(u.tree, ':varattno 0 ') > 0
      or strpos(u.tree, '{TABLESAMPLECLAUSE') > 0
      or exists (
        select from unnest((string_to_array(u.tree, 'funcid '))[2:]) rest
        where (select f.provolatile from pg_proc f where f.oid = substring(left(rest, 12) from '^[0-9]+')::oid) = 'v'));
end
$$;
