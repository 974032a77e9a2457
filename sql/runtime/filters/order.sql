-- Reading `order_by`: filter columns with commas between, each with asc or desc if wanted.

-- The number of the filter column that a parameter names, which must have one value in a row.
create or replace function sqlir.single_valued_filter(parameter text, name text, index text, names text[], kinds sqlir.filter_kind[])
returns int
language plpgsql stable as $$
declare
  filter constant int := array_position(names, name collate "C");
begin
  if filter is null then
    raise exception '% names "%", which is no filter column of the index "%": %', parameter, name, index,
      coalesce('use ' || nullif(array_to_string(names, ', '), ''), 'create it with --filter') using errcode = 'invalid_parameter_value';
  elsif kinds[filter] <> 'scalar' then
    raise exception '% names "%", which can have several values in a row: use an expression that has one', parameter, name
      using errcode = 'invalid_parameter_value';
  end if;
  return filter;
end
$$;

-- Ties go by key anyway, so `key_names` may follow the filter columns, in their order and rising.
create or replace function sqlir.read_order(
  index text, order_by text, names text[], kinds sqlir.filter_kind[], key_names text[] default '{}',
  out filters int[], out descending boolean[]
)
language plpgsql stable as $$
declare
  rest text collate "C" := order_by;
  parts text[];
  name text collate "C";
  filter int;
  keys_named int := 0;
begin
  filters := '{}';
  -- Capturing the parts of a regular expression is slow, and the usual forms need none.
  name := split_part(rest, ' ', 1);
  if name = any (names) and name ~ '^[a-z0-9_]+$' and substr(rest, length(name) + 1) in ('', ' asc', ' desc') then
    filters := array[sqlir.single_valued_filter('order_by', name, index, names, kinds)];
    descending := array[rest = name || ' desc'];
    return;
  end if;
  while rest is not null loop
    parts := regexp_match(rest, E'^\\s*(?:"((?:[^"]|"")+)"|([^\\s",]+))(?:\\s+(asc|desc))?(?:\\s+nulls\\s+last)?\\s*(?:,(.*))?\\Z', 'i');
    if parts is null then
      perform sqlir.refuse_parameter('order_by', quote_literal(left(order_by, 100)), 'filter columns with their directions, such as ''price desc, name''');
    end if;
    -- As in SQL, a name without quotes may be written in capitals.
    name := coalesce(replace(parts[1], '""', '"'), case when parts[2] = any (names) then parts[2] else lower(parts[2]) end);
    rest := parts[4];
    if name = key_names[keys_named + 1] and lower(parts[3]) is distinct from 'desc' and (keys_named > 0 or name <> all (names)) then
      keys_named := keys_named + 1;
      continue;
    end if;
    filter := sqlir.single_valued_filter('order_by', name, index, names, kinds);
    if keys_named > 0 then
      raise exception 'order_by names "%" after the key: put the key last', name using errcode = 'invalid_parameter_value';
    elsif filter = any (filters) then
      raise exception 'order_by names "%" twice: name it once', name using errcode = 'invalid_parameter_value';
    end if;
    filters := array_append(filters, filter);
    descending := array_append(descending, lower(parts[3]) = 'desc' is true);
  end loop;
end
$$;

-- Orders documents further by one column. `ranks` are their places so far, equal where they tie, and null for all ties.
create or replace function sqlir.refine_ranks(ranks int[], column_values anyarray, is_descending boolean) returns int[]
language plpgsql stable parallel safe as $$
begin
  return array(
    select (rank() over (order by d.rank, case when is_descending then d.value end desc nulls last, case when not is_descending then d.value end))::int
    from (select unnest(ranks) as rank, unnest(column_values) as value, generate_series(1, cardinality(column_values)) as place) d
    order by d.place);
end
$$;

-- The ranks of the first `top` of the sorted `ordinals`, and of those that tie with the last. A null `top` gives all.
create or replace function sqlir.leading_ranks(ordinals int[], top bigint) returns int[]
language plpgsql immutable parallel safe as $$
declare
  ranks int[] := '{}';
  rank int := 1;
begin
  for place in 1..cardinality(ordinals) loop
    if ordinals[place] <> ordinals[rank] then
      exit when place > top;
      rank := place;
    end if;
    ranks[place] := rank;
  end loop;
  return ranks;
end
$$;

-- The ordinals of the first `bins` bins, counted from the last one if `is_descending`. NULL is left out.
create or replace function sqlir.leading_bins(bin_starts int[], bins int, is_descending boolean) returns int4multirange
language sql immutable parallel safe as $$
  select int4multirange(case when is_descending
    then int4range(greatest(bin_starts[cardinality(bin_starts) - bins + 1], 1), null)
    else int4range(1, bin_starts[bins + 1])
  end)
$$;

-- The first `top` set bits, without listing all of them.
create or replace function sqlir.first_docs(bits varbit, top bigint) returns int[]
language plpgsql immutable parallel safe as $$
declare
  width int := 64;
begin
  while width < length(bits) and bit_count(substring(bits for width)) < top loop
    width := 2 * width;
  end loop;
  return (sqlir.to_docs(substring(bits for width)))[:least(top, width)];
end
$$;
