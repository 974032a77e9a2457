-- Removing an index, or all of it that is not data, and nothing of a user's.

-- Raises an error if anything of a user's would go with the index or group, which `kind` says.
create or replace function sqlir.check_may_drop(kind text, name text, keeps_synonyms boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  obstacle constant text := (
    select min(description) from (
      select o.kind || ' ' || o.identity from sqlir.index_objects(name) o where not o.is_ours
      union all
      select d.description from sqlir.dependents(name) d
    ) found (description));
begin
  if obstacle is not null then
    raise exception 'dropping the % "%" would drop % too: drop or move that first', kind, name, obstacle
      using errcode = 'dependent_objects_still_exist';
  elsif keeps_synonyms and sqlir.run_as_owner(name, format('select exists (select from %I.synonyms)', name))::boolean then
    raise exception 'the index "%" has synonyms, which would be lost: add --force, or keep them with `sqlir alter`', name
      using errcode = 'dependent_objects_still_exist';
  end if;
end
$$;

-- Drops the index and its triggers, but nothing that a user put in its schema or built on it.
create or replace function sqlir.drop_index(name text, keeps_synonyms boolean default false) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  -- A script that was printed without a connection cannot know.
  if sqlir.is_group(name) then
    perform sqlir.drop_group(name);
    return;
  end if;
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  perform sqlir.drop_replacement(name);
  perform sqlir.seize(name);
  perform sqlir.check_may_drop('index', name, keeps_synonyms);
  perform sqlir.run_propagated(
    format('drop schema if exists %s cascade', concat_ws(', ', quote_ident(name), sqlir.store_of(name), sqlir.turnstile_schema(name))));
  perform sqlir.retire_own_runtimes();
end
$$;

create or replace function sqlir.refuse_suspended(name text) returns boolean
language plpgsql stable as $$
begin
  raise exception 'the index "%" is suspended: run `sqlir alter %`, or finish its migration with op.alter_search_index', name, name
    using errcode = 'object_not_in_prerequisite_state';
end
$$;

-- Gives a function another body, under the same oid, signature and privileges.
create or replace function sqlir.redefine(routine regprocedure, language text, body text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute (
    select format('create or replace function %s.%I(%s) returns %s language %s %s as %L', p.pronamespace::regnamespace, p.proname,
      pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), language,
      case p.provolatile when 'v' then 'volatile' when 's' then 'stable' else 'immutable' end, body)
    from pg_proc p where p.oid = routine);
end
$$;

-- Users' views depend on the index's public functions and views, so those become stubs of the same shape, which raise
-- an error and depend on nothing.
create or replace function sqlir.stub_public_parts(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  refusal constant text := format('sqlir.refuse_suspended(%L)', name);
  part record;
  nulls text;
begin
  for part in select * from sqlir.index_objects(name) o where o.is_ours and not o.is_private loop
    if part.kind = 'procedure' then
      execute format('drop procedure %s', part.identity);
    elsif part.kind = 'function' then
      select coalesce(
        (select string_agg('null::' || a.type::regtype, ', ' order by a.place)
         from unnest(p.proallargtypes, p.proargmodes) with ordinality a (type, mode, place) where a.mode in ('o', 'b', 't')),
        'null::' || p.prorettype::regtype)
      into nulls from pg_proc p where p.oid = part.id;
      perform sqlir.redefine(part.id, 'sql', format('select %s where %s', nulls, refusal));
    elsif part.kind = 'view' then
      select string_agg(
        format('null::%s%s as %I', format_type(a.atttypid, a.atttypmod), ' collate ' || nullif(a.attcollation, 0)::regcollation, a.attname),
        ', ' order by a.attnum)
      into nulls from pg_attribute a where a.attrelid = part.id;
      execute format('create or replace view %s as select %s where %s', part.identity, nulls, refusal);
    end if;
  end loop;
end
$$;

-- Drops the index's triggers and policies, and its private views, functions and types. Its data and its record of itself stay.
-- So does on_write, whose oid is how a search with an older snapshot finds the triggers.
create or replace function sqlir.drop_private_parts(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  obstacle constant text := (select min(d.description) from sqlir.dependents(name) d where d.is_private);
  statement text;
begin
  if obstacle is not null then
    raise exception 'the index "%" cannot be altered, because % uses a private part of it: drop that first', name, obstacle
      using errcode = 'dependent_objects_still_exist';
  end if;
  for statement in
    with parts as materialized (select * from sqlir.index_objects(name) o where o.is_private)
    select format('drop trigger %I on %s', t.tgname, t.tgrelid::regclass) from pg_trigger t
    where t.tgparentid = 0 and not t.tgisinternal and (
      t.tgfoid in (select id from parts where kind = 'function') or t.tgrelid in (select id from parts where kind = 'table'))
    union all
    select format('drop policy %I on %s', p.polname, p.polrelid::regclass) from pg_policy p
    where p.polrelid in (select id from parts where kind = 'table')
    union all
    select format('drop %s if exists %s cascade', kind, string_agg(identity, ', ')) from parts
    where kind in ('view', 'materialized view', 'function', 'procedure', 'aggregate', 'type') and object_name not in ('_store', '_version', '_models', 'on_write')
    group by kind
  loop
    execute statement;
  end loop;
end
$$;

-- Takes the index off its source, whose columns can then be dropped or retyped.
create or replace function sqlir.suspend_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  perform sqlir.drop_replacement(name);
  perform sqlir.seize(name);
  execute format('drop schema if exists %I cascade', sqlir.turnstile_schema(name));
  perform sqlir.stub_public_parts(name);
  perform sqlir.drop_private_parts(name);
end
$$;
