-- Removing an index, or parts of it, and nothing of a user's.

-- What sqlir made in an index's schemas: private objects are in its store or start with an underscore, and public ones have a comment.
create or replace function sqlir.index_objects(name text)
returns table (catalog regclass, id oid, kind text, object_name text, identity text, is_private boolean, is_ours boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select d.classid::regclass, d.objid, o.type, named.name, o.identity,
    private.is_so, private.is_so
      or coalesce(starts_with(obj_description(d.objid, d.classid::regclass::name), 'sqlir: '), false)
  from pg_depend d,
    pg_identify_object(d.classid, d.objid, 0) o,
    lateral (select coalesce((select proname::text from pg_proc where d.classid = tableoid and oid = d.objid), o.name)) named (name),
    lateral (select starts_with(named.name, '_') or d.refobjid = sqlir.store_of($1)) private (is_so)
  where d.refclassid = 'pg_namespace'::regclass and d.refobjid in (quote_ident($1)::regnamespace, sqlir.store_of($1))
    and d.deptype = 'n'
$$;

-- Drops the index and its triggers, but nothing that a user put in its schema or built on it.
create or replace function sqlir.drop_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  obstacle text;
begin
  perform sqlir.seize_index(name);
  with objects as materialized (select * from sqlir.index_objects(name)),
  parts as (
    select catalog, id from objects
    union all
    select 'pg_type', unnest(array[t.oid, t.typarray]) from pg_type t where t.typnamespace in (quote_ident(name)::regnamespace, sqlir.store_of(name))
  ),
  dependents as (
    select coalesce(r.ev_class, d.objid) as id, case when r.oid is null then d.classid else 'pg_class'::regclass end as catalog
    from parts p
    join pg_depend d on d.refclassid = p.catalog and d.refobjid = p.id and d.deptype = 'n'
    left join pg_rewrite r on d.classid = r.tableoid and d.objid = r.oid
    where d.classid not in ('pg_trigger'::regclass, 'pg_attrdef'::regclass)
  )
  select min(description) into obstacle from (
    select kind || ' ' || identity from objects where not is_ours
    union all
    select o.type || ' ' || o.identity
    from dependents d, pg_identify_object(d.catalog, d.id, 0) o
    where o.schema is distinct from quote_ident(drop_index.name) and o.schema is distinct from sqlir.store_of(drop_index.name)::text
  ) found (description);
  if obstacle is not null then
    raise exception 'dropping the index "%" would drop % too: drop or move that first', name, obstacle
      using errcode = 'dependent_objects_still_exist';
  end if;
  execute format('drop schema %I, %s cascade', name, sqlir.store_of(name));
end
$$;

-- Takes away private functions, types and views that are about to be made again. Public ones are replaced in place,
-- so that users' views on them survive.
create or replace function sqlir.drop_private_functions(name text, kept text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  o record;
begin
  perform sqlir.hold_index(name);
  -- A writer inside the trigger would fail when the functions that it is running vanish.
  if exists (select from pg_trigger where tgfoid = to_regproc(format('%s.on_write', sqlir.store_of(name)))) then
    execute format('lock table %s in share mode', sqlir.source_of(name));
  end if;
  for o in
    select kind, string_agg(identity, ', ') as identity from sqlir.index_objects(name)  -- One type may hold another.
    where kind in ('function', 'type') and is_private and object_name <> all (kept)
    group by kind
    order by kind
  loop
    execute format('drop %s %s', o.kind, o.identity);
  end loop;
end
$$;

-- Drops the index's private or public parts, each once nothing needs it. CASCADE would take users' objects along.
create or replace function sqlir.drop_parts(name text, private boolean, kept text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  part record;
  has_dropped boolean;
  obstacles text[];
  detail text;
begin
  loop
    has_dropped := false;
    obstacles := '{}';
    for part in
      select o.kind, o.identity from sqlir.index_objects(name) o
      where o.is_ours and o.is_private = private and o.object_name <> all (kept)
        and (o.kind in ('function', 'view', 'type') or o.kind = 'table' and private)
      order by o.id desc
    loop
      begin
        execute format('drop %s %s', part.kind, part.identity);
        has_dropped := true;
      exception when dependent_objects_still_exist then
        get stacked diagnostics detail = pg_exception_detail;
        obstacles := obstacles || split_part(detail, E'\n', 1);
      end;
    end loop;
    exit when obstacles = '{}';
    if not has_dropped then
      raise exception 'the index "%" cannot %, because %: drop that first, and make it again afterwards', name,
        case when private then 'be altered' else 'get another key or scope' end,
        (select o from unnest(obstacles) o order by strpos(split_part(o, ' depends on ', 1), name) limit 1)
        using errcode = 'dependent_objects_still_exist';
    end if;
  end loop;
end
$$;
