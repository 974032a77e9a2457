-- Indexes that an application declares, and changes through migrations.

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
    raise exception 'the column % of % has the type %, not %: correct the migration, or run `sqlir alter`', name, source,
      concat_ws(' collate ', actual.type, actual.collation_id), concat_ws(' collate ', type, collation_name)
      using errcode = 'datatype_mismatch';
  end if;
end
$$;

-- Notes that a migration made the index ('index'), or gave it a 'reader' or a 'model', or takes that note back.
-- Later migrations remove only what is noted, and leave what was done by hand.
create or replace function sqlir.set_declared(name text, kind text, value text, is_declared boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_owner(name);
  perform sqlir.run_as_owner(name, format(
    case when is_declared then 'insert into %s (kind, name) values (%L, %L) on conflict do nothing; select null'
      else 'delete from %s where kind = %L and name = %L; select null' end,
    sqlir.stored(name, 'declared'), kind, value));
end
$$;

-- Removes the models that an earlier migration declared, except for `kept`.
create or replace function sqlir.forget_models(name text, kept text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  model text;
begin
  perform sqlir.check_owner(name);
  for model in
    select json_array_elements_text(sqlir.run_as_owner(name, format(
      'with gone as (delete from %s where kind = ''model'' and name <> all (%L) returning name) select json_agg(name) from gone',
      sqlir.stored(name, 'declared'), kept))::json)
  loop
    if sqlir.own_models(name) -> model is not null then
      perform sqlir.set_own_model(name, model, null);
    end if;
  end loop;
end
$$;
