-- The values that a filter compares with, read from JSON into the type of their column.

create or replace function sqlir.as_list(given jsonb) returns jsonb
language sql stable parallel safe as $$
  select case jsonb_typeof(given) when 'array' then given else jsonb_build_array(given) end
$$;

-- The operands of one operator, in the type of `sample`. A parameter's type has no length or precision, so
-- varchar(2) cuts nothing and numeric(5, 2) rounds nothing. What the type itself would cut is refused.
-- `owner` is what an error calls the list.
create or replace function sqlir.read_operands(owner text, given jsonb, sample anyarray, out operands anyarray)
language plpgsql stable as $$
declare
  type constant regtype := pg_typeof(sample[1]);
  items constant jsonb := sqlir.as_list(given);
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
  raise exception '% needs values of type %: %', owner, type, sqlerrm using errcode = 'invalid_parameter_value';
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

-- All operands of a comparison, each beside its operator. `can_seek` says that a binary search may stand in for them.
create or replace function sqlir.read_comparison(
  name text, comparison jsonb, sample anyarray, out operands anyarray, out operators text[], out can_seek boolean
)
language plpgsql stable as $$
declare
  operator text;
  listed sample%type;
begin
  operands := '{}';
  operators := '{}';
  foreach operator in array '{eq,ne,gt,gte,lt,lte}'::text[] loop
    continue when not comparison ? operator;
    listed := sqlir.read_operands('the filter on "' || name || '"', comparison -> operator, sample);
    if cardinality(listed) > 2 then  -- In order, they need each page of a dictionary once.
      listed := array(select o.value from (select unnest(listed) as value) o order by sqlir.collated(o.value, '' collate "C"));
    end if;
    operands := array_cat(operands, listed);
    operators := array_cat(operators, array_fill(operator, array[cardinality(listed)]));
  end loop;
  can_seek := not comparison ? 'contains' and sqlir.is_in_stored_order(sample, comparison ?| '{gt,gte,lt,lte}');
end
$$;

-- Only `eq` with a null among its operands passes NULL.
create or replace function sqlir.passes_null(comparison jsonb) returns boolean
language sql immutable parallel safe as $$
  select comparison - 'eq' = '{}' and comparison -> 'eq' @> 'null'
$$;
