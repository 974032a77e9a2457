-- Reading columns of a source that its index does not hold, by names that a caller gives.

-- The type of a column of `source`, without domains. `parameter` is what the caller gave the name as.
-- An error also offers `filters`, which are expressions that the caller could have named.
create or replace function sqlir.column_type(source regclass, name text, parameter text, filters text[] default '{}') returns regtype
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  type pg_type;
begin
  select t.* into type
  from pg_attribute a join pg_type t on t.oid = a.atttypid
  where a.attrelid = source and a.attname::text = name collate "C" and a.attnum > 0 and not a.attisdropped;
  if not found then
    perform sqlir.refuse_parameter(parameter, quote_literal(name), format('a column of %s: %s%s', source, (
      select string_agg(a.attname, ', ' order by a.attnum) from pg_attribute a
      where a.attrelid = source and a.attnum > 0 and not a.attisdropped),
      ', or the filter ' || nullif(array_to_string(filters, ' or '), '')));
  end if;
  while type.typbasetype <> 0 loop
    select t.* into type from pg_type t where t.oid = type.typbasetype;
  end loop;
  return type.oid;
end
$$;

-- Runs `create_index`, which PostgreSQL refuses unless the expression of `owner` is immutable, and names the culprit.
create or replace function sqlir.check_immutable(owner text, create_index text) returns void
language plpgsql as $$
begin
  perform sqlir.run_script(create_index || '; select null', current_setting('search_path'));
exception when invalid_object_definition or feature_not_supported or grouping_error or windowing_error then
  raise exception 'the expression of the % is wrong: %', owner, sqlerrm using errcode = sqlstate;
end
$$;

-- The query of an index's `_source` view (scope, key_1, ..., field_1, ...) with further columns of the source, for
-- EXECUTE as the caller. `columns` maps each new column's name, which is also the parameter that an error names, to
-- the source's. PostgreSQL writes the query out with the names that the table and its columns have today.
create or replace function sqlir.source_query(index_name text, source regclass, columns jsonb) returns text
language plpgsql stable as $$
declare
  added text := '';
  alias text;
  name text;
begin
  for alias, name in select * from jsonb_each_text(columns) loop
    perform sqlir.column_type(source, name, alias);
    added := added || format('%I as %I, ', name, alias);
  end loop;
  return 'select ' || added
    || substring(pg_get_viewdef(format('%I._source', index_name)::regclass) from '^ *SELECT (.*);$');
end
$$;

-- Whether ORDER BY takes values of this type. It refuses json and point, for example.
create or replace function sqlir.has_order(type regtype) returns boolean
language plpgsql stable as $$
begin
  execute format('select null::%s order by 1', type);
  return true;
exception when undefined_function then
  return false;
end
$$;
