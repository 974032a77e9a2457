{% set max_depth = 32 %}
{% set max_conditions = 1000 %}
{% set max_megabytes = 16 %}
-- From the JSON of `filter` to a program of filter steps. `names` and `kinds` describe the index's filter columns.

create or replace function sqlir.read_filter(index text, filter jsonb, names text[], kinds sqlir.filter_kind[]) returns sqlir.filter_step[]
language plpgsql stable as $$
begin
  if filter in ('null', '{}') then
    return '{}';
  elsif jsonb_typeof(filter) = 'object' and names = '{}' then
    raise exception 'the index "%" has no filter columns: create it with --filter, or use among', index
      using errcode = 'invalid_parameter_value';
  elsif pg_column_size(filter) > {{ max_megabytes }} * 1024 * 1024 then
    raise exception 'the filter is larger than the limit of {{ max_megabytes }} MB: use among' using errcode = 'program_limit_exceeded';
  end if;
  return (sqlir.filter_steps(index, filter, names, kinds, 0, true, 0)).steps;
end
$$;

create or replace function sqlir.filter_operation(kind text) returns sqlir.filter_step
language sql immutable parallel safe as $$
  select row(kind, null, null, null, false)::sqlir.filter_step
$$;

-- The steps of one filter object, which lies within `depth` operators. `conditions` counts toward the limit.
create or replace function sqlir.filter_steps(
  index text, filter jsonb, names text[], kinds sqlir.filter_kind[], depth int, is_required boolean,
  inout conditions int, out steps sqlir.filter_step[]
)
language plpgsql stable as $$
declare
  key text;
  given jsonb;
  parts jsonb;
  part record;
  step sqlir.filter_step;
  is_first boolean;
begin
  if jsonb_typeof(filter) <> 'object' then
    perform sqlir.refuse_parameter(
      case depth when 0 then 'filter' else 'a filter inside $and, $or or $not' end, left(filter::text, 100),
      'a JSON object, such as {"year": {"gte": 2020}}');
  elsif depth > {{ max_depth }} then
    raise exception 'the filter nests $and, $or and $not deeper than the limit of {{ max_depth }}' using errcode = 'program_limit_exceeded';
  elsif filter = '{}' then
    conditions := sqlir.count_conditions(conditions, 1);
    steps := array[sqlir.filter_operation('all')];
  end if;

  for key, given in select * from jsonb_each(filter) loop
    is_first := steps is null;
    if key = any (names) then
      conditions := sqlir.count_conditions(conditions, 1 + sqlir.listed_values(given -> 'all') + sqlir.listed_values(given -> 'contains'));
      foreach step in array sqlir.condition_steps(array_position(names, key), key, kinds[array_position(names, key)], given) loop
        step.is_required := step.is_required and is_required;
        steps := array_append(steps, step);
      end loop;
    elsif key in ('$and', '$or', '$not') then
      if key <> '$not' and jsonb_typeof(given) <> 'array' then
        perform sqlir.refuse_parameter(key || ' in the filter', left(given::text, 100), 'a list of filters');
      end if;
      -- An empty $and passes everything, as {} does, and an empty $or passes nothing.
      parts := case when key = '$not' then jsonb_build_array(given) when given = '[]' then '[{}]' else given end;
      for place in 0..jsonb_array_length(parts) - 1 loop
        part := sqlir.filter_steps(index, parts -> place, names, kinds, depth + 1, is_required and key = '$and', conditions);
        conditions := part.conditions;
        foreach step in array part.steps loop
          steps := array_append(steps, step);
        end loop;
        continue when place = 0;
        steps := array_append(steps, sqlir.filter_operation(substr(key, 2)));
      end loop;
      if key = '$not' or key = '$or' and given = '[]' then
        steps := array_append(steps, sqlir.filter_operation('not'));
      end if;
    else
      raise exception '"%" is no filter column of the index "%": use %, or one of $and, $or and $not', key, index,
        array_to_string(names, ', ') using errcode = 'invalid_parameter_value';
    end if;
    continue when is_first;
    steps := array_append(steps, sqlir.filter_operation('and'));
  end loop;
end
$$;

create or replace function sqlir.listed_values(given jsonb) returns int
language sql immutable parallel safe as $$
  select case jsonb_typeof(given) when 'array' then jsonb_array_length(given) else 0 end
$$;

create or replace function sqlir.count_conditions(so_far int, added int) returns int
language plpgsql immutable as $$
begin
  if so_far + added > {{ max_conditions }} then
    raise exception 'the filter has more conditions than the limit of {{ max_conditions }}: list a column''s values in one condition, or use among'
      using errcode = 'program_limit_exceeded';
  end if;
  return so_far + added;
end
$$;

-- The steps of one column's condition. `all`, `none` and `contains` are said in terms of comparisons.
create or replace function sqlir.condition_steps(filter int, name text, kind sqlir.filter_kind, condition jsonb) returns sqlir.filter_step[]
language plpgsql stable as $$
declare
  conjunction constant sqlir.filter_step := sqlir.filter_operation('and');
  negation constant sqlir.filter_step := sqlir.filter_operation('not');
  comparisons jsonb[];  -- a document must pass each, though not with the same value
  comparison jsonb;
  contained jsonb;
  steps sqlir.filter_step[];
begin
  if jsonb_typeof(condition) <> 'object' then
    return array[row('compare', filter, name, jsonb_build_object('eq', condition), true)::sqlir.filter_step];
  end if;
  perform sqlir.check_condition(name, kind, condition);
  if not condition ?| '{all,none,contains}' then
    return array[row('compare', filter, name, condition, true)::sqlir.filter_step];
  end if;

  contained := condition -> 'contains';
  comparisons := array_remove(array[nullif(condition - '{all,none,contains}'::text[], '{}')], null) || array(
    select jsonb_build_object('eq', jsonb_build_array(e.value))
    from jsonb_array_elements(sqlir.as_list(coalesce(condition -> 'all', '[]'))) e
    union all
    select case
      when kind = 'jsonb' and jsonb_typeof(e.value) in ('object', 'array') then jsonb_build_object('contains', e.value)
      when kind = 'array' and e.value = 'null' then '{"eq": []}'  -- For @>, no element equals NULL.
      else jsonb_build_object('eq', jsonb_build_array(e.value))
    end
    from jsonb_array_elements(sqlir.as_list(coalesce(contained, '[]'))) e);
  steps := array[sqlir.filter_operation('all')];
  foreach comparison in array comparisons loop
    steps := steps || array[row('compare', filter, name, comparison, true)::sqlir.filter_step, conjunction];
  end loop;
  if condition ? 'none' then
    comparison := jsonb_build_object('eq', condition -> 'none');
    steps := steps || array[row('compare', filter, name, comparison, false)::sqlir.filter_step, negation, conjunction];
  end if;
  -- As with @>, only an array contains an array, and no array contains an object that is not written inside one.
  if jsonb_typeof(contained) in ('array', 'object') then
    steps := steps || row('arrays', filter, name, null, false)::sqlir.filter_step
      || case jsonb_typeof(contained) when 'array' then array[conjunction] else array[negation, conjunction] end;
  end if;
  return steps;
end
$$;

create or replace function sqlir.check_condition(name text, kind sqlir.filter_kind, condition jsonb) returns void
language plpgsql stable as $$
declare
  bounds constant text[] := '{gt,gte,lt,lte}';
  known constant text[] := case kind
    when 'scalar' then '{eq,ne,gt,gte,lt,lte}'
    when 'array' then '{eq,ne,gt,gte,lt,lte,all,none,contains}'
    when 'jsonb' then '{eq,ne,all,none,contains}'
  end;
  operator text;
begin
  if kind = 'jsonb' and condition ?| bounds then
    raise exception 'the filter on "%" has %, but jsonb values have no useful order: filter by an expression of another type',
      name, (select min(k) from jsonb_object_keys(condition) k where k = any (bounds)) using errcode = 'invalid_parameter_value';
  elsif condition - known <> '{}' or condition = '{}' then
    operator := (select min(k) from jsonb_object_keys(condition - known) k);
    raise exception 'the filter on "%" has %: use %', name, case
        when operator is null then 'no operator'
        when operator in ('all', 'none', 'contains') then format('"%s", which needs an array or a jsonb column', operator)
        else format('the unknown operator "%s"', operator)
      end, array_to_string(known, ', ') using errcode = 'invalid_parameter_value';
  elsif condition -> 'contains' = 'null' or kind = 'array' and jsonb_typeof(condition -> 'contains') <> 'array' then
    perform sqlir.refuse_parameter(format('contains in the filter on "%s"', name), left((condition -> 'contains')::text, 100),
      case kind when 'array' then 'a list' else 'an object, a list or a value' end);
  end if;
  foreach operator in array bounds loop
    if jsonb_typeof(condition -> operator) in ('array', 'null') then
      perform sqlir.refuse_parameter(format('%s in the filter on "%s"', operator, name), left((condition -> operator)::text, 100), 'one value');
    end if;
  end loop;
end
$$;
