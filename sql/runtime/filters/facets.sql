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

-- The rows of facets, from the counts for those comparisons.
create or replace function sqlir.range_facets(ranges jsonb, counts bigint[]) returns table (value text, count bigint)
language sql immutable parallel safe as $$
  select case when place <= jsonb_array_length(ranges)
    then concat(case when place = 0 then '(' else '[' || (ranges ->> (place - 1)) end, ',', ranges ->> place, ')')
  end, coalesce(counts[place + 1], 0)
  from generate_series(0, jsonb_array_length(ranges) + 1) place
  where place <= jsonb_array_length(ranges) or counts[place + 1] > 0
$$;

-- The same from entries: `docs` beside their values.
create or replace function sqlir.count_in_ranges(name text, ranges jsonb, docs bigint[], entries anyarray)
returns table (value text, count bigint)
language plpgsql stable as $$
declare
  bounds constant entries%type := sqlir.read_ranges(name, ranges, entries);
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
  return query select * from sqlir.range_facets(ranges, counts);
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
       sqlir.count_in_ranges($1, $2, e.docs, e.entries) f limit %L'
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
  least_count bigint := 1;
  level record;
  levels int[] := '{}';
  kept bigint := 0;
begin
  if top > 0 then
    for level in select c.matches, count(*) as holders from (select unnest(array_remove(all_counts, 0)) as matches) c group by 1 order by 1 desc loop
      exit when level.matches < least_count;
      levels := array_append(levels, level.matches);
      if kept < top and kept + level.holders >= top then
        least_count := level.matches - coalesce((select t.count from sqlir.total_facets(other_values, other_counts, 1) t), 0);
      end if;
      kept := kept + level.holders;
    end loop;
  end if;
  if top > 0 and cardinality(levels) <= {{ few_levels }} then
    select array_agg(c.ordinal), array_agg(c.matches) into ordinals, counts
    from (select unnest(array_positions(all_counts, l.matches)) as ordinal, l.matches from unnest(levels) l (matches) order by 1) c;
  else
    select array_agg(c.ordinal), array_agg(c.matches) into ordinals, counts
    from (select generate_subscripts(all_counts, 1) as ordinal, unnest(all_counts) as matches) c
    where c.matches >= greatest(least_count, 1);
  end if;
end
$$;
