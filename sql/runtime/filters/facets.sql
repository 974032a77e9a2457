{% set max_bounds = 1000 %}
{# array_positions passes over an array about this many times as fast as a query does. #}
{% set few_levels = 10 %}
-- Counting for facets.

-- The bounds in `ranges`, in the type of `sample`.
create or replace function sqlir.read_ranges(name text, ranges jsonb, sample anyarray, out bounds anyarray)
language plpgsql stable as $$
begin
  if pg_typeof(sample[1]) = 'jsonb'::regtype then
    raise exception 'ranges cannot divide "%", since jsonb values have no useful order: count by an expression of another type', name
      using errcode = 'invalid_parameter_value';
  elsif jsonb_typeof(ranges) <> 'array' or ranges @> 'null' then
    perform sqlir.refuse_parameter('ranges', left(ranges::text, 100), 'a list of bounds, such as [0, 10, 100]');
  elsif jsonb_array_length(ranges) > {{ max_bounds }} then
    raise exception 'ranges has more bounds than the limit of {{ max_bounds }}' using errcode = 'program_limit_exceeded';
  end if;
  bounds := sqlir.read_operands(format('ranges over "%s"', name), ranges, sample);
  for place in 2..cardinality(bounds) loop
    if array[bounds[place]] <= array[bounds[place - 1]] then
      raise exception 'ranges has % after %: each bound must be above the one before', ranges -> (place - 1), ranges -> (place - 2)
        using errcode = 'invalid_parameter_value';
    end if;
  end loop;
end
$$;

-- For each range, a comparison that passes its values; and last one that passes NULL.
create or replace function sqlir.range_comparisons(ranges jsonb) returns jsonb[]
language sql immutable parallel safe as $$
  select array(
    select jsonb_strip_nulls(jsonb_build_object('gte', case when place > 0 then ranges -> (place - 1) end, 'lt', ranges -> place))
      || case when ranges = '[]' then '{"ne": []}'::jsonb else '{}' end
    from generate_series(0, jsonb_array_length(ranges)) place
  ) || '{"eq": null}'::jsonb
$$;

-- The first ordinal of each range, given where _seek_operands left the bounds.
create or replace function sqlir.range_starts(positions int[]) returns int[]
language plpgsql immutable parallel safe as $$
begin
  return 1 || array(select (unnest(positions) + 1) / 2);
end
$$;

-- Adds a segment's `total` matches to the count of each range and of NULL. below[i] of them come before the range i.
create or replace function sqlir.add_range_counts(counts bigint[], total bigint, below bigint[]) returns bigint[]
language plpgsql immutable parallel safe as $$
declare
  ranges constant int := cardinality(below);
begin
  for place in 1..ranges loop
    counts[place] := coalesce(counts[place], 0) + coalesce(below[place + 1], total) - below[place];
  end loop;
  counts[ranges + 1] := coalesce(counts[ranges + 1], 0) + below[1];
  return counts;
end
$$;

-- The count of each range and of NULL, from entries: `docs` beside their values.
create or replace function sqlir.range_counts(bounds anyarray, docs bigint[], entries anyarray) returns bigint[]
language plpgsql stable as $$
declare
  counts bigint[];
  counted record;
begin
  for counted in
    select coalesce(width_bucket(e.value, bounds), cardinality(bounds) + 1) as place, count(distinct e.doc) as matches
    from (select unnest(docs) as doc, unnest(entries) as value) e
    group by 1
  loop
    counts[counted.place + 1] := counted.matches;
  end loop;
  return counts;
end
$$;

-- The rows of facets, from the count of each range and of NULL.
create or replace function sqlir.range_facets(ranges jsonb, counts bigint[]) returns table (value text, count bigint)
language plpgsql immutable parallel safe as $$
declare
  bounds constant int := jsonb_array_length(ranges);
begin
  for place in 0..bounds loop
    value := concat(case when place = 0 then '(' else '[' || (ranges ->> (place - 1)) end, ',', ranges ->> place, ')');
    count := coalesce(counts[place + 1], 0);
    return next;
  end loop;
  value := null;
  count := counts[bounds + 2];
  if count > 0 then
    return next;
  end if;
end
$$;

-- The rows of facets, from values beside parts of their counts. A value may come several times.
create or replace function sqlir.total_facets(counted anyarray, counts int[], top bigint) returns table (value text, count bigint)
language sql stable parallel safe as $$
  select sqlir.value_text(t.value), t.matches
  from (
    select c.value, sum(c.matches) as matches
    from (select unnest(counted) as value, unnest(counts) as matches) c
    group by c.value
    order by 2 desc, c.value
    limit top
  ) t
$$;

-- The query for facets over a column that the index lacks. `matching_rows` is a query for its value in each match,
-- under the name `by`. $1 is the column's name, and $2 the ranges.
create or replace function sqlir.source_facets_query(matching_rows text, type regtype, has_ranges boolean, top bigint) returns text
language sql stable as $$
  select format(
    case when has_ranges then
      'select f.* from (select array_agg(e.doc) as docs, array_agg(e.value) as entries from (%s) e) e,
       sqlir.range_facets($2, sqlir.range_counts(sqlir.read_ranges($1, $2, e.entries), e.docs, e.entries)) f limit %L'
    else
      'select sqlir.value_text(e.value), count(*) from (%s) e group by e.value order by 2 desc, e.value limit %L'
    end,
    format('select r.doc, coalesce(v.value, null) as value
      from (select row_number() over () as doc, r."by" from (%s) r) r, sqlir.column_values(r."by"%s) v (value)',
      matching_rows, case type when 'json'::regtype then '::jsonb' end),
    top)
$$;

-- The ordinals that have a count in `all_counts`, which is indexed by them, sorted and beside their counts. Given a
-- `top`, it leaves out those that cannot be among the best, even with the highest total of the other values added.
create or replace function sqlir.leading_ordinals(
  all_counts int[], other_values anyarray, other_counts int[], top bigint, out ordinals int[], out counts int[]
)
language plpgsql stable parallel safe as $$
declare
  high_counts int[] := array_remove(all_counts, 0);
  higher int[];
  lowest int := 1;  -- of the counts that are still in `high_counts`
  least_count bigint := 1;
  levels int[];
begin
  if top between 1 and cardinality(high_counts) then
    -- Most values are rare, and removing their counts costs far less than sorting them.
    while lowest < {{ few_levels }} loop
      higher := array_remove(high_counts, lowest);
      exit when cardinality(higher) < top or cardinality(higher) > 0.9::float8 * cardinality(high_counts);
      high_counts := higher;
      lowest := lowest + 1;
    end loop;
    least_count := (select unnest(high_counts) order by 1 desc offset top - 1 limit 1);
    if cardinality(other_counts) > 0 then
      least_count := greatest(least_count - (select t.count from sqlir.total_facets(other_values, other_counts, 1) t), 1);
    end if;
    levels := array(
      select c.matches from (select unnest(high_counts) as matches) c where c.matches >= least_count
      union select generate_series(least_count, lowest - 1)::int);
  end if;
  if cardinality(levels) <= {{ few_levels }} then
    select array_agg(c.ordinal), array_agg(c.matches) into ordinals, counts
    from (select unnest(array_positions(all_counts, l.matches)) as ordinal, l.matches from unnest(levels) l (matches) order by 1) c;
  else
    select array_agg(c.ordinal), array_agg(c.matches) into ordinals, counts
    from (select generate_subscripts(all_counts, 1) as ordinal, unnest(all_counts) as matches) c
    where c.matches >= least_count;
  end if;
end
$$;
