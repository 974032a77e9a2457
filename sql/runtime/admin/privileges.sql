-- Who owns an index's objects, and who may use them.

-- Triggers run as the index's owner and evaluate the table's expressions, so the two must have one owner: else the
-- table's owner could act as the superuser who made the index, and a former owner could still read the rows.
create or replace function sqlir.hand_over(name text, new_owner regrole default null) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  owner constant regrole := coalesce(new_owner, (select relowner from pg_class where oid = sqlir.source_of(name)));
  o record;
begin
  if pg_has_role(owner, 'member') is not true then
    return;
  elsif sqlir.owner_of(name) <> owner then
    perform sqlir.check_may_act_as(owner);
    execute format('alter schema %I owner to %s', name, owner);
    execute coalesce('alter schema ' || sqlir.store_of(name) || ' owner to ' || owner, '');
  end if;
  for o in
    select i.kind, i.identity
    from sqlir.index_objects(name) i
    left join pg_class c on c.tableoid = i.catalog and c.oid = i.id
    left join pg_proc p on p.tableoid = i.catalog and p.oid = i.id
    left join pg_type t on t.tableoid = i.catalog and t.oid = i.id
    where i.is_ours and coalesce(c.relowner, p.proowner, t.typowner) <> owner
  loop
    execute format('alter %s %s owner to %s', o.kind, o.identity, owner);
  end loop;
end
$$;

-- USAGE on the schema is the one privilege that a searcher needs. Whatever default privileges gave is taken back:
-- tables are the owner's alone, and so is every function that is not STABLE, which is to say that could write.
create or replace function sqlir.set_privileges(name text, owners_only text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  o record;
  grantee text;
begin
  perform sqlir.hand_over(name);
  for o in
    select 'table' as kind, c.oid::regclass::text as identity, c.relowner as owner, c.relacl as acl,
      case when c.relkind = 'v' and c.relname <> all (owners_only) then 'select' end as open_to_all
    from pg_class c
    where c.relnamespace = quote_ident(name)::regnamespace and c.relkind in ('r', 'v', 'S')
      and (starts_with(c.relname, '_') or c.relkind = 'v' and starts_with(obj_description(c.oid, 'pg_class'), 'sqlir: '))
    union all
    select 'schema', n.oid::regnamespace::text, n.nspowner, n.nspacl, null from pg_namespace n where n.oid = sqlir.store_of(name)
    union all
    select 'table', c.oid::regclass::text, c.relowner, c.relacl, null from pg_class c where c.relnamespace = sqlir.store_of(name)
    union all
    select 'routine', p.oid::regprocedure::text, p.proowner, coalesce(p.proacl, acldefault('f', p.proowner)),
      case when p.provolatile <> 'v' and p.proname <> all (owners_only) and p.pronamespace <> sqlir.store_of(name) then 'execute' end
    from sqlir.index_objects(name) i join pg_proc p on i.catalog = p.tableoid and i.id = p.oid
    where i.is_ours
  loop
    for grantee in
      select distinct case a.grantee when 0 then 'public' else a.grantee::regrole::text end
      from aclexplode(o.acl) a
      where a.grantee <> o.owner and lower(a.privilege_type) is distinct from o.open_to_all
    loop
      execute format('revoke all on %s %s from %s cascade', o.kind, o.identity, grantee);
    end loop;
    if o.open_to_all is not null then
      execute format('grant %s on %s %s to public', o.open_to_all, o.kind, o.identity);
    end if;
  end loop;
end
$$;
