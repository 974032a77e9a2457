{% set operators = ["eq", "ne", "gt", "gte", "lt", "lte"] %}
-- Reading `filter`. Nothing here names a type or an operator: arrays compare by their elements' default operator
-- class, which is the column's own order whatever the search_path says.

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
language sql immutable parallel safe as $$
  select distinct nullif(
    jsonb_array_elements(case jsonb_typeof(given) when 'array' then given else jsonb_build_array(given) end), 'null')
$$;

create or replace function sqlir.value_text(given anyelement) returns text
language sql stable parallel safe as $$
  select given::text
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

-- The operands of one operator, in the type of `sample`. A parameter's type has no length or precision, so
-- varchar(2) cuts nothing and numeric(5, 2) rounds nothing. What the type itself would cut is refused.
create or replace function sqlir.read_operands(name text, given jsonb, sample anyarray, out operands anyarray)
language plpgsql stable as $$
declare
  type constant regtype := pg_typeof(sample[1]);
  items constant jsonb := case jsonb_typeof(given) when 'array' then given else jsonb_build_array(given) end;
  texts text[] := '{}';
  item jsonb;
  written text;
  fault text;
begin
  for place in 0..jsonb_array_length(items) - 1 loop
    item := items -> place;
    continue when item = 'null';
    written := case
      when type = 'jsonb'::regtype then item::text
      when jsonb_typeof(item) = 'number' and type = any ('{int2,int4,int8}'::regtype[]) then trim_scale(item::numeric)::text
      else item #>> '{}'
    end;
    if jsonb_typeof(item) in ('array', 'object') and type <> 'jsonb'::regtype then
      fault := format('%s is no single value', item);
    elsif type = any (E'{date,timestamp,timestamptz,time,timetz,interval,money,name,"\\"char\\""}'::regtype[]) then
      fault := written || ' ' || sqlir.input_loss(written, type);
    end if;
    if fault is not null then
      raise data_exception using message = fault;
    end if;
    texts := array_append(texts, written);
  end loop;
  operands := texts;
exception when data_exception then
  raise exception 'the filter on "%" needs values of type %: %', name, type, sqlerrm using errcode = 'invalid_parameter_value';
end
$$;

-- What a type's input function would drop in silence.
create or replace function sqlir.input_loss(written text, type regtype) returns text
language plpgsql stable as $$
begin
  if type = 'money'::regtype then
    return case when written ~ '^-?[0-9]*[.][0-9]+$' and written::money::numeric <> written::numeric then 'has too many decimals' end;
  elsif type in ('name'::regtype, '"char"'::regtype) then
    return case when written <> case type when 'name'::regtype then written::name::text else written::"char"::text end then 'is too long' end;
  elsif written ~ ':[0-9]+[.][0-9]{6}0*[1-9]' then
    return 'is finer than a microsecond';
  elsif type = 'date'::regtype then
    return case when written::timestamp <> written::date then 'has a time of day' end;
  elsif type = 'timestamp'::regtype then
    return case when written::timestamptz <> written::timestamp::timestamptz then 'has a time zone other than the session''s' end;
  elsif type = 'time'::regtype then
    return case when written::timetz <> written::time::timetz then 'has a time zone other than the session''s' end;
  end if;
  return null;
end
$$;

-- One column's condition. A value passes if it is among `wanted`, not among `unwanted`, and between the bounds.
-- Each bound is an array of one value. Whatever the condition does not limit is null.
create or replace function sqlir.read_condition(
  name text, condition jsonb, sample anyarray,
  out wanted anyarray, out unwanted anyarray,
  out low anyarray, out includes_low boolean, out high anyarray, out includes_high boolean, out passes_null boolean,
  out can_seek boolean
)
language plpgsql stable as $$
declare
  known constant text[] := '{{ "{" ~ operators | join(",") ~ "}" }}';
  operator text;
  operand jsonb;
  operands sample%type;
begin
  if jsonb_typeof(condition) <> 'object' then
    condition := jsonb_build_object('eq', condition);
  elsif condition - known <> '{}' or condition = '{}' then
    raise exception 'the filter on "%" has %: use %', name,
      coalesce('the unknown operator "' || (select min(k) from jsonb_object_keys(condition - known) k) || '"', 'no operator'),
      array_to_string(known, ', ') using errcode = 'invalid_parameter_value';
  end if;
  passes_null := condition - 'eq' = '{}' and condition -> 'eq' @> 'null';
  foreach operator in array known loop
    operand := condition -> operator;
    continue when operand is null;
    if operator not in ('eq', 'ne') and jsonb_typeof(operand) in ('array', 'null') then
      perform sqlir.refuse_parameter(format('%s in the filter on "%s"', operator, name), operand::text, 'one value');
    elsif operator not in ('eq', 'ne') and pg_typeof(sample[1]) = 'jsonb'::regtype then
      raise exception 'the filter on "%" has %, but jsonb values have no useful order: use eq or ne, or a generated column of another type',
        name, operator using errcode = 'invalid_parameter_value';
    end if;
    operands := sqlir.read_operands(name, operand, sample);
    if operator = 'eq' then
      wanted := operands;
    elsif operator = 'ne' then
      unwanted := operands;
    -- Of gt and gte, which comes second, the stricter one counts.
    elsif operator in ('gt', 'gte') and (operands > low) is not false then
      low := operands;
      includes_low := operator = 'gte';
    elsif operator in ('lt', 'lte') and (operands < high) is not false then
      high := operands;
      includes_high := operator = 'lte';
    end if;
  end loop;
  can_seek := sqlir.is_in_stored_order(sample, wanted is null and coalesce(low, high) is not null);
  -- One value is the narrowest of ranges, and a range is the quickest to find.
  if can_seek and cardinality(wanted) = 1 and not passes_null and coalesce(low, high) is null then
    low := wanted;
    high := wanted;
    includes_low := true;
    includes_high := true;
    wanted := null;
  end if;
end
$$;

-- Whether a search by halves in stored values finds what the column's own comparison would: equal values, or also a range.
-- Other types, such as citext and jsonb, sort by a locale, which may have changed since their values were stored.
create or replace function sqlir.is_in_stored_order(sample anyarray, for_range boolean) returns boolean
language plpgsql stable as $$
declare
  type constant regtype := pg_typeof(sample[1]);
begin
  if type <> all ('{text,varchar,bpchar}'::regtype[]) then
    return type = any ('{int2,int4,int8,uuid,bytea}'::regtype[])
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

-- The bins whose values a condition must look at, given the first value of each. Where the segment has steps, those
-- stand for a run of bins that lie wholly within the range; it is empty if it ends before it starts.
create or replace function sqlir.choose_bins(
  firsts anyarray, has_steps boolean, can_seek boolean, wanted anyarray, unwanted anyarray, low anyarray, high anyarray,
  passes_null boolean, out examined int[], out run_first int, out run_last int, out runs_to_end boolean
)
language plpgsql immutable parallel safe as $$
declare
  first_bin int := 0;
  last_bin int := cardinality(firsts);
begin
  run_first := 1;
  run_last := 0;
  if can_seek then
    if wanted is not null then
      examined := array(select width_bucket(unnest(wanted), firsts)) || case when passes_null then 0 end;
      return;
    end if;
    first_bin := coalesce(width_bucket(low[1], firsts), 0);
    last_bin := coalesce(width_bucket(high[1], firsts), last_bin);
    if has_steps and last_bin - first_bin > 2 then
      run_first := first_bin + 1;
      runs_to_end := high is null;
      run_last := case when runs_to_end then last_bin else last_bin - 1 end;
      examined := array[case when low is not null then first_bin end, case when high is not null then last_bin end];
      if unwanted is not null then
        examined := examined || array(select width_bucket(unnest(unwanted), firsts));
      end if;
      return;
    end if;
  end if;
  examined := '{}';
  for bin in first_bin..last_bin loop
    examined := array_append(examined, bin);
  end loop;
end
$$;

create or replace function sqlir.refuse_filter(index text, filter jsonb, columns text[]) returns void
language plpgsql stable as $$
begin
  if jsonb_typeof(filter) <> 'object' then
    perform sqlir.refuse_parameter('filter', left(filter::text, 100), 'a JSON object, such as {"year": {"gte": 2020}}');
  elsif columns = '{}' then
    raise exception 'the index "%" has no filter columns: create it with --filter, or use among', index
      using errcode = 'invalid_parameter_value';
  end if;
  raise exception '"%" is no filter column of the index "%": use %',
    (select min(k) from jsonb_object_keys(filter - columns) k), index, array_to_string(columns, ', ')
    using errcode = 'invalid_parameter_value';
end
$$;

create or replace function sqlir.check_filter_column(source regclass, name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('select from %s where false order by %I', source, name);
exception when undefined_function then
  raise exception 'the filter column "%" is %, which has no order: filter by a generated column of another type, or use among',
    name, sqlir.column_type(source, name, 'filter') using errcode = 'datatype_mismatch';
end
$$;
