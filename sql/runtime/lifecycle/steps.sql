-- Making an existing index what a fresh one of some definition would be. Upgrading, altering and moving it to another
-- table are all this. Its schema stays, and with it grants, synonyms, own models and users' objects.
--
-- There are four steps. In transactions of their own they stop writers and searches only for the swap; they work in
-- one transaction too. Each does nothing if it is done already, so after an interruption all can be run again.

create or replace function sqlir.is_reached(target sqlir.target) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(
    sqlir.version_of(target.name) = target.version and sqlir.source_of(target.name) = target.source
      and sqlir.present_columns(target.name) = target.columns and to_regnamespace(sqlir.turnstile_schema(target.name)) is null,
    false)
$$;

-- The caller's search_path, and the schemas of whatever the index's expressions name now.
create or replace function sqlir.path_for(name text, callers_path text default current_setting('search_path')) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select concat_ws(', ', nullif(callers_path, ''), string_agg(distinct o.schema, ', '))
  from pg_rewrite r
  join pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refclassid <> 'pg_class'::regclass,
  pg_identify_object(d.refclassid, d.refobjid, 0) o
  where r.ev_class = to_regclass(format('%I._source', path_for.name))
$$;

create or replace function sqlir.begin_step(target sqlir.target) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_owner(target.name);
  perform sqlir.check_may_act_as(sqlir.owner_of(target.name));
  perform sqlir.hold_index(target.name);
  if sqlir.version_of(target.name) -> 'format' > target.version -> 'format' then
    raise exception 'a newer sqlir made the index "%": upgrade the sqlir-pg package', target.name
      using errcode = 'object_not_in_prerequisite_state';
  end if;
end
$$;

-- Step 1: builds a replacement, unless the index's data can stay. `script` makes one that is empty.
create or replace function sqlir.build_replacement(target sqlir.target, replacement_store text, script text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  replacement constant text := sqlir.replacement_of(target.name);
  owner constant regrole := (select relowner from pg_class where oid = target.source);
  namesake text;
begin
  perform sqlir.begin_step(target);
  if sqlir.is_reached(target) then
    return;
  elsif not pg_has_role(owner, 'usage') then
    raise exception 'role "%" does not own %, and so may not add triggers to it: connect as its owner "%"',
      current_user, target.source, pg_get_userbyid(owner) using errcode = 'insufficient_privilege';
  end if;
  select min(o.kind || ' ' || o.identity) into namesake
  from sqlir.index_objects(target.name) o where not o.is_ours and o.object_name = any (target.public_names);
  if namesake is not null then
    raise exception 'the % has a name that sqlir needs: rename it', namesake using errcode = 'duplicate_object';
  end if;
  perform sqlir.hand_over(target.name, owner);
  -- An earlier attempt may have left one.
  if sqlir.stage(target) = 'built' or sqlir.stage(target) = 'ready' and sqlir.is_sound(replacement) then
    return;
  end if;
  perform sqlir.drop_replacement(target.name);
  if sqlir.can_keep_data(target) then
    return;
  end if;

  perform sqlir.check_snapshot(target.source);
  perform sqlir.check_unpublished(target.name);
  perform sqlir.create_index_schemas(replacement, replacement_store);
  execute format('alter schema %1$I owner to %3$s; alter schema %2$I owner to %3$s', replacement, replacement_store, owner);
  perform sqlir.run_as_owner(replacement, script, target.path, target.source);
  perform sqlir.check_key_change(target);
  perform sqlir.run_as_owner(replacement, format('select %I.build(); select sqlir.lock_patiently(%L, array[%L])',
    replacement_store, target.name, format('select %I.watch()', replacement_store)));
  perform sqlir.set_stage(target, 'built');
end
$$;

-- Step 2: gives the replacement what was written during its build. From here on it follows the source by itself.
create or replace function sqlir.prepare_swap(target sqlir.target) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  replacement constant text := sqlir.replacement_of(target.name);
begin
  perform sqlir.begin_step(target);
  if sqlir.is_reached(target) then
    return;
  elsif sqlir.stage(target) = 'built' then
    perform sqlir.run_as_owner(replacement, format('select %1$s.catch_up(); select %1$s.finish()', sqlir.store_of(replacement)));
    perform sqlir.set_stage(target, 'ready');
  end if;
  perform sqlir.add_turnstiles(target.name);
end
$$;

-- Puts the replacement's tables in the place of the index's own, and drops the rest of it.
create or replace function sqlir.take_over_store(target sqlir.target) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  replacement constant text := sqlir.replacement_of(target.name);
  new_store constant regnamespace := sqlir.store_of(replacement);
begin
  perform sqlir.drop_private_parts(replacement);
  execute format('drop schema %I cascade', replacement);
  execute coalesce('drop schema ' || sqlir.store_of(target.name) || ' cascade', (
    select format('drop table %s', string_agg(o.identity, ', ')) from sqlir.index_objects(target.name) o where o.is_private and o.kind = 'table'));
  execute format('alter schema %s rename to %I', new_store, target.store);
end
$$;

-- Step 3: with everyone waiting, makes all of the index that is not data again. `key_types` and `parts` are the scripts for that.
create or replace function sqlir.swap(target sqlir.target, key_types text, parts text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  name constant text := target.name;
  replacement constant text := sqlir.replacement_of(name);
  has_replacement boolean;
  has_other_key boolean := false;
  remaking text[];
  statement text;
begin
  perform sqlir.begin_step(target);
  if sqlir.is_reached(target) then
    return;
  end if;
  has_replacement := sqlir.stage(target) is not distinct from 'ready';
  perform sqlir.let_statements_end();
  perform sqlir.seize(variadic case when has_replacement then array[name, replacement] else array[name] end);
  if not (case when has_replacement then sqlir.is_sound(replacement) else sqlir.can_keep_data(target) end) then
    raise exception 'the index "%" or its table was changed meanwhile, or an earlier step failed: run this again', name using errcode = 'object_not_in_prerequisite_state';
  end if;
  if has_replacement then
    has_other_key := sqlir.check_key_change(target);
    perform sqlir.run_as_owner(replacement,
      format('insert into %s select * from %s; select null', sqlir.stored(replacement, 'declared'), sqlir.stored(name, 'declared')));
  end if;

  execute format('drop schema if exists %I cascade', sqlir.turnstile_schema(name));
  perform sqlir.stub_public_parts(name);
  perform sqlir.drop_private_parts(name);
  for statement in
    select format('drop %s %s', o.kind, o.identity) from sqlir.index_objects(name) o
    where o.is_ours and not o.is_private and (
      o.kind = 'view' and o.id not in (select d.part from sqlir.dependents(name) d) or has_other_key and o.kind in ('function', 'type'))
    order by o.kind = 'type'
  loop
    execute statement;
  end loop;
  remaking := sqlir.set_aside(name);
  if has_replacement then
    perform sqlir.take_over_store(target);
  end if;

  perform sqlir.run_as_owner(name, case when has_other_key then key_types else '' end || parts, target.path, target.source);
  foreach statement in array remaking loop
    begin
      execute statement;
    exception when invalid_table_definition or invalid_function_definition or feature_not_supported or insufficient_privilege then
      null;  -- It does not fit the new signature, or its owner may no longer make it. It keeps the old one.
    end;
  end loop;
end
$$;

-- Step 4, and all that an index needs which is up to date. `script` sets its privileges.
create or replace function sqlir.tidy(name text, script text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  perform sqlir.drop_former_signatures(name);
  perform sqlir.drop_replacement(name);
  perform sqlir.hand_over(name);
  perform sqlir.run_as_owner(name, script);
  perform sqlir.propagate_types(name);
  perform sqlir.retire_own_runtimes();
end
$$;

-- Takes steps 1 and 2 back.
create or replace function sqlir.abandon(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  perform sqlir.run_as_owner(name, format('select sqlir.remove_turnstiles(%L)', name));
  perform sqlir.drop_replacement(name);
end
$$;
