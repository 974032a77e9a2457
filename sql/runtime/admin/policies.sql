-- Which columns of a table its row-level security policies read. Rows that are alike in those are visible together.
--
-- Columns go by their names in the view `reader`: 'scope', 'filter_1' and so on. 'other' stands for any other column, and
-- for anything else by which a policy could tell such rows apart.

-- The caller has locked `source`, so its policies stay as they are. An older snapshot could show others than those in
-- force. This function is VOLATILE so as to get a new snapshot, and gives null at the isolation levels that have none.
create or replace function sqlir.read_policies(source regclass, reader regclass) returns sqlir.policies
language plpgsql volatile
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    return null;
  end if;
  return (
    -- The policies' parse trees, and those of the views, functions and other tables' policies that they use in turn.
    with recursive used (is_permissive, catalog, id, tree, is_on_source) as (
      select p.polpermissive, p.tableoid, p.oid, p.polqual::text, true from pg_policy p where p.polrelid = source and p.polcmd in ('r', '*')
      union
      select u.is_permissive, next.*, false
      from used u
      join pg_depend d on d.classid = u.catalog and d.objid = u.id and d.deptype = 'n' and d.refobjid::bigint <> source::oid::bigint,
      lateral (
        select r.tableoid, r.oid, r.ev_action::text from pg_rewrite r where d.refclassid = 'pg_class'::regclass and r.ev_class = d.refobjid
        union all
        select p.tableoid, p.oid, p.polqual::text from pg_policy p where d.refclassid = 'pg_class'::regclass and p.polrelid = d.refobjid
        union all
        select f.tableoid, f.oid, f.prosqlbody::text from pg_proc f where d.refclassid = f.tableoid and f.oid = d.refobjid
      ) next
    ),
    columns as (
      select u.is_permissive, coalesce(sqlir.policy_column(source, d.refobjsubid, reader), 'other') as name
      from used u join pg_depend d on d.classid = u.catalog and d.objid = u.id
      where u.is_on_source and d.refobjsubid <> 0 and d.refobjid::bigint = source::oid::bigint
      union
      -- pg_depend records neither a reference to a whole row, nor a sample, nor a built-in function such as random().
      select u.is_permissive, 'other'
      from used u
      where u.is_on_source and strpos(u.tree, ':varattno 0 ') > 0
        or strpos(u.tree, '{TABLESAMPLECLAUSE') > 0
        or exists (
          select from unnest((string_to_array(u.tree, 'funcid '))[2:]) rest
          where (select f.provolatile from pg_proc f where f.oid = substring(left(rest, 12) from '^[0-9]+')::oid) = 'v')
    )
    select row(
      array(select distinct c.name from columns c),
      array(select c.name from columns c where not c.is_permissive),
      array(
        select unnest(p.polroles) from pg_policy p
        where p.polrelid = source and p.polcmd in ('r', '*') and p.polpermissive and pg_get_expr(p.polqual, p.polrelid) = 'true')
    )::sqlir.policies);
end
$$;

-- The name under which `reader` shows a column as its scope or as a filter. Null if it does not, or if equal values of the
-- column can differ, as 1.0 and 1.00 do.
create or replace function sqlir.policy_column(source regclass, column_number int, reader regclass) returns text
language plpgsql stable as $$
begin
  return (
    select max(shown[1] collate "C")
    from pg_rewrite r,
      regexp_matches(r.ev_action::text, ':resname (scope|filter_[0-9]+) :ressortgroupref 0 :resorigtbl ([0-9]+) :resorigcol ([0-9]+) ', 'g') shown,
      pg_attribute a
    join pg_type t on t.oid = a.atttypid
    where r.ev_class = reader and shown[2]::oid = source and shown[3]::int = column_number
      and a.attrelid = source and a.attnum = column_number
      and (t.typtype = 'e' or t.oid = any ('{boolean,smallint,integer,bigint,uuid,date,text,varchar}'::regtype[]))
      and not exists (select from pg_collation c where c.oid = a.attcollation and not c.collisdeterministic));
end
$$;

-- The next two are not immutable. They say so to be evaluated once, when a statement is planned. That is sound in a
-- statement that also reads `source`: PostgreSQL plans it anew when the role, a policy or what a policy uses changes.

create or replace function sqlir.planned_row_security(source regclass) returns boolean
language plpgsql immutable parallel restricted as $$
begin
  return pg_catalog.row_security_active(source);
end
$$;

create or replace function sqlir.planned_policies(source regclass, reader regclass) returns sqlir.policies
language plpgsql immutable parallel restricted as $$
begin
  return sqlir.read_policies(source, reader);
end
$$;

-- The columns that decide what the caller sees. The answer does not depend on when the policies were `planned`, so that
-- all statements of a search get the same.
create or replace function sqlir.deciding_columns(planned sqlir.policies, source regclass, reader regclass) returns text[]
language plpgsql stable parallel restricted set search_path = pg_catalog, pg_temp as $$
declare
  role oid;
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    return '{other}';
  elsif planned.columns is null then
    planned := sqlir.read_policies(source, reader);
  end if;
  -- Permissive policies add up, so beside USING (true) the others do not matter.
  foreach role in array planned.permitted_roles loop
    if role = 0 or pg_has_role(role, 'usage') then
      return planned.restrictive_columns;
    end if;
  end loop;
  return planned.columns;
end
$$;
