{% import "runtime/lifecycle/macros.sql" as catalog %}
-- Users' own models. An index keeps their formulas in its view _models: unlike rows, a view is part of every dump of
-- the schema, as the models' functions are.

create or replace function sqlir.own_models(name text) returns jsonb
language sql stable set search_path = pg_catalog, pg_temp set standard_conforming_strings = on as $$
  select {{ catalog.own_models("n.oid") }}
  from pg_namespace n where n.nspname = name
$$;

-- Records a model's formula before its functions are made, or with a null formula removes the model. Its public
-- function stays if it can be replaced in place, and with it any view that calls it.
create or replace function sqlir.set_own_model(name text, model text, formula jsonb) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  models jsonb;
  names_and_types constant jsonpath := '$.parameters[*][0 to 1]';
  part record;
  obstacle text;
begin
  perform sqlir.hold_index(name);
  models := sqlir.own_models(name);
  if formula is null and models -> model is null then
    raise exception 'the index "%" has no model % of your own: `sqlir model list` shows those that it has', name, model
      using errcode = 'undefined_object';
  elsif formula is not null and sqlir.version_of(name) ->> 'runtime' is distinct from '{{ runtime }}' then
    raise exception 'another release of sqlir made the index "%": run `sqlir install` first', name
      using errcode = 'object_not_in_prerequisite_state';
  end if;
  for part in
    select o.identity, o.object_name, o.is_ours
    from sqlir.index_objects(name) o
    where o.catalog = 'pg_proc'::regclass and o.is_private = starts_with(o.object_name, '_')
      and regexp_replace(o.object_name, '^_own_[a-z]+_', '') = model
  loop
    if not part.is_ours then
      raise exception 'the function % is not sqlir''s: give the model another name', part.identity using errcode = 'duplicate_function';
    end if;
    continue when part.object_name = model
      and jsonb_path_query_array(models -> model, names_and_types) = jsonb_path_query_array(formula, names_and_types);
    begin
      execute format('drop function %s', part.identity);
    exception when dependent_objects_still_exist then
      get stacked diagnostics obstacle = pg_exception_detail;
      raise exception 'the model % cannot be removed or get other parameters, because % uses it: drop that first',
        model, split_part(obstacle, ' depends on ', 1) using errcode = 'dependent_objects_still_exist';
    end;
  end loop;
  execute format('create or replace view %I._models as select %L::jsonb as formulas', name,
    case when formula is null then models - model else models || jsonb_build_object(model, formula) end);
end
$$;

-- Only sqlir's compiler can make a model's functions again, and a script that was written earlier may not know the model.
create or replace function sqlir.check_compiled(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  model constant text := (select min(key) from jsonb_each(sqlir.own_models(name)) where to_regproc(format('%I.%I', name, key)) is null);
begin
  if model is not null then
    raise exception 'the model % must be compiled for the new definition of "%": list its class in `models`, or migrate without --sql',
      model, name using errcode = 'dependent_objects_still_exist';
  end if;
end
$$;
