-- Users' own models. An index keeps their formulas in its view _models: unlike rows, a view is part of every dump of
-- the schema, as the models' functions are.

create or replace function sqlir.own_models(name text) returns jsonb
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  models jsonb := '{}';
begin
  if to_regclass(format('%I._models', name)) is not null then
    execute format('select formulas from %I._models', name) into models;
  end if;
  return models;
end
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
  execute format('select from %s.state for update', sqlir.store_of(name));
  models := sqlir.own_models(name);
  if formula is null and not models ? model then
    raise exception 'the index "%" has no model % of your own: `sqlir model list` shows those that it has', name, model
      using errcode = 'undefined_object';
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

-- The formulas whose private functions a refresh has dropped. Only sqlir's compiler can make those again.
create or replace function sqlir.uncompiled_models(name text) returns setof jsonb
language sql stable set search_path = pg_catalog, pg_temp as $$
  select value from jsonb_each(sqlir.own_models(name)) where to_regproc(format('%I.%I', name, '_own_score_' || key)) is null
$$;

-- A printed script cannot know the models that were added by hand, and must not leave them broken.
create or replace function sqlir.check_compiled(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  model constant text := (select min(formula ->> 'name') from sqlir.uncompiled_models(name) formula);
begin
  if model is not null then
    raise exception 'the model % must be compiled for the new definition of "%": list its class in `models`, or migrate without --sql',
      model, name using errcode = 'dependent_objects_still_exist';
  end if;
end
$$;
