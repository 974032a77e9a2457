-- Changing an index's definition in place. Its schema stays, and with it grants, users' own objects in it, and the
-- public functions and views on which users have built.

create or replace function sqlir.check_owner(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not sqlir.is_index(name) then
    raise exception 'there is no index "%": `sqlir list` shows those that exist', name using errcode = 'undefined_object';
  elsif not (select pg_has_role(nspowner, 'usage') from pg_namespace where nspname = name) then
    raise exception 'role "%" does not own the index "%": connect as its owner', current_user, name
      using errcode = 'insufficient_privilege';
  end if;
end
$$;

-- A script that was written without a connection states its columns' types. A wrong one would fail later writes.
create or replace function sqlir.check_column(source regclass, name text, type text, collation_name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  actual record;
begin
  perform sqlir.column_type(source, name, 'a column of the index');
  select format_type(a.atttypid, a.atttypmod) as type,
    nullif(a.attcollation, t.typcollation)::regcollation as collation_id
  into actual
  from pg_attribute a join pg_type t on t.oid = a.atttypid
  where a.attrelid = source and a.attname = name;
  if actual.type <> type or actual.collation_id is distinct from to_regcollation(collation_name) then
    raise exception 'the column % of % has the type %, not %: correct it in the migration', name, source,
      concat_ws(' collate ', actual.type, actual.collation_id), concat_ws(' collate ', type, collation_name)
      using errcode = 'datatype_mismatch';
  end if;
end
$$;

-- The names that the columns of the stored definition have today, in its order. `_read` selects each from its
-- argument, last of all, and PostgreSQL writes a function's body out with present names.
create or replace function sqlir.present_columns(name text) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array(
    select (parse_ident(found[1]))[1]
    from pg_proc p,
      regexp_matches(pg_get_function_sqlbody(p.oid), '\((?:_read\.)?written\)\.("(?:[^"]|"")+"|\w+)', 'g') found
    where p.pronamespace = quote_ident(name)::regnamespace and p.proname = '_read')
$$;

-- The part of a definition that the stored data depends on. Weights apply when searching.
create or replace function sqlir.stored_part(definition jsonb) returns jsonb
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select definition - '{schema,table,segmenter}'::text[] || jsonb_build_object(
    'fields', array(select field - 'weight' from jsonb_array_elements(definition -> 'fields') field))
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
      where o.is_ours and starts_with(o.object_name, '_') = private and o.object_name <> all (kept)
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
        (select o from unnest(obstacles) o order by strpos(split_part(o, ' depends on ', 1), quote_ident(name) || '.') limit 1)
        using errcode = 'dependent_objects_still_exist';
    end if;
  end loop;
end
$$;

create or replace function sqlir.refuse_suspended(name text) returns boolean
language plpgsql stable as $$
begin
  raise exception 'the index "%" is suspended: finish its migration with op.alter_search_index', name
    using errcode = 'object_not_in_prerequisite_state';
end
$$;

-- Takes the index off its source, whose columns can then be dropped or retyped. Public functions and views become
-- stubs of the same shape that raise an error.
create or replace function sqlir.suspend_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  refusal constant text := format('sqlir.refuse_suspended(%L)', name);
  statement text;
begin
  perform sqlir.check_owner(name);
  perform sqlir.hold_index(name);
  -- Writers and searches lock the source before the index, so this must too.
  if sqlir.source_of(name) is not null then
    execute format('lock table %s in access exclusive mode', sqlir.source_of(name));
  end if;
  for statement in
    with public_parts as (select * from sqlir.index_objects(name) o where o.is_ours and not starts_with(o.object_name, '_'))
    select format('drop trigger %I on %s', t.tgname, t.tgrelid::regclass)
    from sqlir.index_objects(name) o join pg_trigger t on o.catalog = 'pg_proc'::regclass and t.tgfoid = o.id
    where starts_with(o.object_name, '_') and t.tgparentid = 0
    union all
    select format('create or replace function %I.%I(%s) returns %s language sql %s as %L', name, p.proname,
      pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
      case p.provolatile when 'v' then 'volatile' else 'stable' end,
      format('select %s where %s', coalesce(outputs.nulls, 'null::' || p.prorettype::regtype), refusal))
    from public_parts o
    join pg_proc p on o.catalog = p.tableoid and o.id = p.oid,
    lateral (
      select string_agg('null::' || a.type::regtype, ', ' order by a.place) as nulls
      from unnest(p.proallargtypes, p.proargmodes) with ordinality a (type, mode, place)
      where a.mode in ('o', 'b', 't')
    ) outputs
    union all
    select format('create or replace view %s as select %s where %s', o.identity, (
      select string_agg(
        format('null::%s%s as %I', format_type(a.atttypid, a.atttypmod), ' collate ' || nullif(a.attcollation, 0)::regcollation, a.attname),
        ', ' order by a.attnum)
      from pg_attribute a where a.attrelid = o.id), refusal)
    from public_parts o
    where o.kind = 'view'
  loop
    execute statement;
  end loop;
  perform sqlir.drop_parts(name, true, '{_state,_declared,_models}');
end
$$;
