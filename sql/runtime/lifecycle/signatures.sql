-- Users' views, and statements that are under way, know a public function by its oid. CREATE OR REPLACE keeps that, but
-- cannot add a parameter, and two functions of one name would make calls ambiguous. So a swap sets the old functions aside
-- under other names, makes the new ones, and then settles each old one here.

-- The name of the function that this one was set aside for.
create or replace function sqlir.superseded_name(routine oid) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select substring(obj_description(routine, 'pg_proc') from '^sqlir: an older signature of (.*)$')
$$;

-- Gives the statements that make the views and functions on the index again, from their text as it is now. Parsing one can
-- run its owner's code, such as a domain's check. So these are the caller's own, and those of the index's owner as that role.
create or replace function sqlir.set_aside(name text) returns text[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  remaking text[];
  part record;
  number int;
begin
  select array_agg(distinct case
    when pg_get_userbyid(made.owner) = current_user then made.statement
    else format('select sqlir.run_as_owner(%L, %L)', name, made.statement || '; select null')
  end)
  into remaking
  from sqlir.dependents(name) d
  left join pg_class v on v.tableoid = d.catalog and v.oid = d.id and v.relkind = 'v'
  left join pg_proc p on p.tableoid = d.catalog and p.oid = d.id and p.prosqlbody is not null,
  lateral (
    select coalesce(v.relowner, p.proowner) as owner, case
      when p.oid is not null then pg_get_functiondef(p.oid)
      when v.oid is not null then format('create or replace view %s %s as %s', v.oid::regclass,
        'with (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))
    end as statement
  ) made
  where (pg_get_userbyid(made.owner) = current_user or made.owner = sqlir.owner_of(name)::oid) and exists (select from pg_proc f where f.oid = d.part);

  for part in
    select * from sqlir.index_objects(name) o
    where o.is_ours and not o.is_private and o.kind = 'function' and sqlir.superseded_name(o.id) is null
  loop
    number := 1;
    while to_regproc(format('%I.%I', name, part.object_name || '_former_' || number)) is not null loop
      number := number + 1;
    end loop;
    execute format('comment on function %s is %L', part.identity, 'sqlir: an older signature of ' || part.object_name);
    execute format('alter function %s rename to %I', part.identity, part.object_name || '_former_' || number);
  end loop;
  return coalesce(remaking, '{}');
end
$$;

-- Puts the function `old` in the place of `new`, which has the same signature.
create or replace function sqlir.take_back(old regprocedure, new regprocedure) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = off as $$
declare
  definition constant text := pg_get_functiondef(new);
  description constant text := obj_description(new, 'pg_proc');
  new_name constant text := (select proname from pg_proc where oid = new);
begin
  execute format('drop function %s; alter function %s rename to %I', new, old, new_name);
  execute definition;
  execute format('comment on function %s is %L', old, description);
end
$$;

-- Makes the function `old` call `new`, which may have further parameters and columns.
create or replace function sqlir.forward(old regprocedure, new regproc) returns void
language plpgsql set search_path = pg_catalog, pg_temp set check_function_bodies = on as $$
begin
  perform sqlir.redefine(old, 'sql', format('select %s from %s(%s)',
    coalesce(string_agg(quote_ident(a.name), ', ' order by a.place) filter (where a.mode in ('o', 't')), '*'), new,
    string_agg(format('%I => $%s', a.name, a.place), ', ' order by a.place) filter (where coalesce(a.mode, 'i') = 'i')))
  from pg_proc p left join unnest(p.proargnames, p.proargmodes) with ordinality a (name, mode, place) on true
  where p.oid = old;
end
$$;

-- Runs as the index's owner, once the new functions are there.
create or replace function sqlir.settle_signatures(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  old record;
  new regproc;
  obstacle text;
begin
  for old in
    select o.id, o.identity, sqlir.superseded_name(o.id) as name from sqlir.index_objects(name) o
    where o.kind = 'function' and sqlir.superseded_name(o.id) is not null
  loop
    new := to_regproc(format('%I.%I', name, old.name));
    begin
      if new is null then
        raise undefined_function;
      elsif pg_get_function_identity_arguments(old.id) = pg_get_function_identity_arguments(new)
        and pg_get_function_result(old.id) = pg_get_function_result(new)
        and not exists (select from pg_depend d where d.refclassid = 'pg_proc'::regclass and d.refobjid = new)
      then
        perform sqlir.take_back(old.id, new::oid);
      else
        perform sqlir.forward(old.id, new);
      end if;
    exception when undefined_function or undefined_column or invalid_function_definition then
      select min(d.description) into obstacle from sqlir.dependents(name) d where d.part = old.id;
      if obstacle is not null then
        raise exception 'the function % of the index "%" no longer takes or gives what % needs: drop that first, and make it again afterwards',
          old.name, name, obstacle using errcode = 'dependent_objects_still_exist';
      end if;
      execute format('drop function %s', old.identity);
    end;
  end loop;
end
$$;

-- Drops the functions that were set aside, except those that a materialized view or another role's view still calls.
create or replace function sqlir.drop_former_signatures(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  unused constant text := (
    select string_agg(o.identity, ', ') from sqlir.index_objects(name) o
    where o.kind = 'function' and sqlir.superseded_name(o.id) is not null
      and not exists (select from pg_depend d where d.refclassid = o.catalog and d.refobjid = o.id));
begin
  if unused is not null then
    perform sqlir.let_statements_end();
    execute format('drop function %s', unused);
  end if;
end
$$;

-- The same for these functions of the schema sqlir: one that has gained a parameter has left an older twin.
create or replace function sqlir.drop_twins(names text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  twin record;
begin
  for twin in
    select old.oid::regprocedure as id, old.proname || '_former_' || old.pronargs as other_name, max(new.oid) as new
    from pg_namespace n
    join pg_proc old on old.pronamespace = n.oid and old.proname = any (names)
    join pg_proc new on new.pronamespace = n.oid and new.proname = old.proname and new.pronargs > old.pronargs
    where n.nspname = 'sqlir'
    group by old.oid
  loop
    begin
      execute format('drop function %s', twin.id);
    exception when dependent_objects_still_exist then
      execute format('alter function %s rename to %I', twin.id, twin.other_name);
      perform sqlir.forward(twin.id, twin.new);
    end;
  end loop;
end
$$;
