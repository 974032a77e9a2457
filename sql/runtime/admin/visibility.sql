-- For a search that an index's owner runs on behalf of a caller who sees only some rows: see index/access/tokens.sql.
-- The setting sqlir.visible then says which.

create or replace function sqlir.decline() returns boolean
language plpgsql stable parallel safe as $$
begin
  raise exception 'this search needs more than a mask of the visible documents' using errcode = 'SQ001';
end
$$;

create or replace function sqlir.is_masked() returns boolean
language sql stable parallel safe as $$
  select (pg_catalog.current_setting('sqlir.visible', true) <> '') is true
$$;

-- True, or the end of such a search. It guards whatever was counted over hidden documents too. It is inlined.
create or replace function sqlir.is_unmasked() returns boolean
language sql stable parallel safe as $$
  select case when sqlir.is_masked() then sqlir.decline() else true end
$$;

-- A value as text that reads the same under any setting.
create or replace function sqlir.portable(value anyelement) returns text
language plpgsql stable strict set datestyle = 'ISO' set intervalstyle = 'postgres' as $$
begin
  return value::text;
end
$$;

-- Whether equal values of an index's filter column look alike, as 1.0 and 1.00 do not. A dictionary keeps just one of
-- them, which may be that of a hidden row.
create or replace function sqlir.has_one_spelling(index text, filter int) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (
    select from pg_attribute given, pg_attribute stored, pg_type t
    where given.attrelid = format('%I._source', index)::regclass and given.attname = 'filter_' || filter
      and stored.attrelid = format('%I._filter_pages', index)::regclass and stored.attname = given.attname and t.typarray = stored.atttypid
      and (t.typtype = 'e'
        or t.oid = any ('{bool,int2,int4,int8,float4,float8,uuid,date,time,timestamp,timestamptz,text,varchar}'::regtype[])
        or t.oid = any ('{numeric,bpchar}'::regtype[]) and given.atttypmod >= 0))
$$;

-- The filter that passes these combinations of values, each an object with a list of one value for each column. Those that
-- differ in one column only are merged, since a filter costs by its number of conditions.
create or replace function sqlir.combinations_filter(combinations jsonb[]) returns jsonb
language plpgsql immutable as $$
declare
  name text;
begin
  for name in select jsonb_object_keys(combinations[1]) loop
    combinations := array(
      select g.others || jsonb_build_object(name, g.listed)
      from (select c - name as others, jsonb_agg(distinct c -> name -> 0) as listed from unnest(combinations) c group by 1) g);
  end loop;
  return jsonb_build_object('$or', to_jsonb(combinations));
end
$$;

-- The sum of the lengths of the documents in `mask`, in a segment whose runs of equal `lengths` begin at `starts`.
create or replace function sqlir.masked_length(mask varbit, starts int[], lengths int[]) returns float8
language plpgsql immutable parallel safe as $$
declare
  total float8 := 0;
begin
  for run in 1..coalesce(cardinality(starts), 0) loop
    total := total + lengths[run] * bit_count(substring(mask from starts[run] + 1 for coalesce(starts[run + 1], length(mask)) - starts[run]));
  end loop;
  return total;
end
$$;
