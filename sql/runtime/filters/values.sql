-- The values of filter columns, of any type. Nothing in this folder names a type's operators: it compares arrays, which
-- use their elements' default operator class. That is the column's own order, whatever the search_path says.

-- The values that a column has in one row: its elements if it is an array, else itself. These are inlined.
create or replace function sqlir.column_values(given anynonarray) returns setof anynonarray
language sql immutable parallel safe as $$
  select given
$$;

create or replace function sqlir.column_values(given anyarray) returns setof anyelement
language sql immutable parallel safe as $$
  select distinct unnest(coalesce(given, array[given[1]]))
$$;

create or replace function sqlir.column_values(given jsonb) returns setof jsonb
language sql stable parallel safe as $$
  select distinct nullif(jsonb_array_elements(sqlir.as_list(given)), 'null')
$$;

-- Which of those three a column is.
create or replace function sqlir.column_kind(given anynonarray) returns sqlir.filter_kind
language sql immutable parallel safe as $$
  select 'scalar'::sqlir.filter_kind
$$;

create or replace function sqlir.column_kind(given anyarray) returns sqlir.filter_kind
language sql immutable parallel safe as $$
  select 'array'::sqlir.filter_kind
$$;

create or replace function sqlir.column_kind(given jsonb) returns sqlir.filter_kind
language sql immutable parallel safe as $$
  select 'jsonb'::sqlir.filter_kind
$$;

-- Values alone do not tell 1 from [1], or null from {null}, and `contains` must.
create or replace function sqlir.is_array(given anyelement) returns boolean
language sql immutable parallel safe as $$
  select sqlir.column_kind(given) = 'array' and given is not null
$$;

create or replace function sqlir.is_array(given jsonb) returns boolean
language sql immutable parallel safe as $$
  select jsonb_typeof(given) = 'array' is true
$$;

-- A float's -0 equals 0, and which of them a dictionary keeps must not show.
create or replace function sqlir.value_text(given anyelement) returns text
language sql stable parallel safe as $$
  select case when pg_typeof(given) = any ('{float4,float8}'::regtype[]) and given::text = '-0' then '0' else given::text end
$$;

create or replace function sqlir.value_text(given jsonb) returns text
language sql immutable parallel safe as $$
  select given #>> '{}'
$$;

-- `given` with the collation of `model`, if its type has collations at all.
create or replace function sqlir.collated(given anyelement, model text) returns anyelement
language sql immutable parallel safe as $$
  select given
$$;

-- Whether a binary search in a dictionary finds what the column's own comparison would: equal values, or also a range.
-- Dictionaries hold text in byte order. Types such as citext and jsonb sort by a locale, which may have changed since.
create or replace function sqlir.is_in_stored_order(sample anyarray, for_range boolean) returns boolean
language plpgsql stable as $$
declare
  type constant regtype := pg_typeof(sample[1]);
begin
  if type <> all ('{text,varchar,bpchar}'::regtype[]) then
    return type = any ('{int2,int4,int8,float8,numeric,bool,date,timestamptz,uuid,bytea}'::regtype[])
      or (select t.typcategory in ('B', 'D', 'E', 'I', 'N', 'T', 'V') from pg_catalog.pg_type t where t.oid = type);
  elsif pg_collation_for(sample) <> '"default"' collate "C" then
    return (
      select c.collisdeterministic and (not for_range or c.collprovider = 'c' and c.collcollate in ('C', 'POSIX'))
      from pg_catalog.pg_collation c
      where c.oid = pg_collation_for(sample)::regcollation);
  elsif for_range then
    return (
      select d.datlocprovider = 'c' and d.datcollate in ('C', 'POSIX') from pg_catalog.pg_database d where d.datname = current_database());
  end if;
  return true;
end
$$;

create or replace function sqlir.check_filter_column(source regclass, name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('select from %s where false order by %I', source, name);
exception when undefined_function then
  raise exception 'the filter column "%" is %, which has no order: filter by an expression of another type, or use among',
    name, sqlir.column_type(source, name, 'filter') using errcode = 'datatype_mismatch';
end
$$;
