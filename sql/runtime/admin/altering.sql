-- Changing an index's definition in place. Its schema stays, and with it grants, users' own objects in it, and the
-- public functions and views on which users have built.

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

-- The names that the columns of the stored definition have today, in its order. `read` selects each from its
-- argument, last of all, and PostgreSQL writes a function's body out with present names.
create or replace function sqlir.present_columns(name text) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array(
    select (parse_ident(found[1]))[1]
    from pg_proc p,
      regexp_matches(pg_get_function_sqlbody(p.oid), E'\\((?:read\\.)?written\\)\\.("(?:[^"]|"")+"|\\w+)', 'g') found
    where p.pronamespace = sqlir.store_of(name) and p.proname = 'read')
$$;

-- The part of a definition that the stored data depends on. Weights apply when searching.
create or replace function sqlir.stored_part(definition jsonb) returns jsonb
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select definition - '{schema,table,segmenter}'::text[] || jsonb_build_object(
    'fields', array(select field - 'weight' from jsonb_array_elements(definition -> 'fields') field))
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
  perform sqlir.seize_index(name);
  for statement in
    with public_parts as (select * from sqlir.index_objects(name) o where o.is_ours and not o.is_private)
    select format('drop trigger %I on %s', t.tgname, t.tgrelid::regclass)
    from sqlir.index_objects(name) o join pg_trigger t on o.catalog = 'pg_proc'::regclass and t.tgfoid = o.id
    where o.is_private and t.tgparentid = 0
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
  perform sqlir.drop_parts(name, true, '{state,declared,_store,_models}');
end
$$;
