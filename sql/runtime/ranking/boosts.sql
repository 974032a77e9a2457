-- `boost`: what the values of filter columns add to a score.

create or replace function sqlir.read_boosts(index text, given jsonb, names text[], kinds sqlir.filter_kind[], types regtype[])
returns sqlir.boost[]
language plpgsql stable as $$
declare
  settings jsonb;
  type regtype;
  is_temporal boolean;
  boost sqlir.boost;
  boosts sqlir.boost[];
begin
  if jsonb_typeof(given) <> 'object' then
    perform sqlir.refuse_parameter('boost', left(given::text, 100), 'an object such as {"stars": {"weight": 2, "pivot": 100}}');
  end if;
  for boost.name, settings in select * from jsonb_each(given) loop
    boost.filter := sqlir.single_valued_filter('boost', boost.name, index, names, kinds);
    type := types[boost.filter];
    is_temporal := type = any ('{date,timestamp,timestamptz,time,timetz,interval}'::regtype[]);
    if not is_temporal and type <> all ('{int2,int4,int8,float4,float8,numeric}'::regtype[]) then
      raise exception 'boost names "%", which is of type %: it needs a number, a date or a time', boost.name, type
        using errcode = 'invalid_parameter_value';
    elsif (case when jsonb_typeof(settings) = 'object' then settings - '{weight,pivot,origin}'::text[] <> '{}' else true end) then
      perform sqlir.refuse_parameter(
        format('the boost of "%s"', boost.name), left(settings::text, 100), 'an object with a weight, a pivot and perhaps an origin');
    end if;

    boost.weight := sqlir.read_boost_number(boost.name, 'weight', settings, 'float8');
    boost.pivot := sqlir.read_boost_number(boost.name, 'pivot', settings, case when is_temporal then 'interval' else 'float8' end::regtype);
    boost.origin := case
      when settings ->> 'origin' is not null or is_temporal and type <> 'interval'::regtype
      then sqlir.read_boost_number(boost.name, 'origin', settings, type)
    end;
    if abs(boost.weight) > 1e9 then
      perform sqlir.refuse_parameter(format('the weight of "%s"', boost.name), settings ->> 'weight', 'a number from -1000000000 to 1000000000');
    elsif boost.pivot < 1e-100 then
      perform sqlir.refuse_parameter(format('the pivot of "%s"', boost.name), settings ->> 'pivot', 'above 0');
    elsif abs(boost.weight) < 1e-50 then  -- Its products could be too small for a float8, which is an error.
      boost.weight := 0;
    end if;
    boosts := array_append(boosts, boost);
  end loop;
  return boosts;
end
$$;

-- One setting of a column's boost, as a number. Dates and times are in seconds.
create or replace function sqlir.read_boost_number(name text, setting text, settings jsonb, type regtype) returns float8
language plpgsql stable as $$
declare
  written constant text := settings ->> setting;
  number float8;
begin
  begin
    number := case type
      when 'date'::regtype then date_part('epoch', case lower(written) when 'now' then current_date else written::timestamp end)
      when 'timestamp'::regtype then date_part('epoch', written::timestamp)
      when 'timestamptz'::regtype then date_part('epoch', written::timestamptz)
      when 'time'::regtype then date_part('epoch', written::time)
      when 'timetz'::regtype then date_part('epoch', written::timetz)
      -- A bare number would be taken for seconds.
      when 'interval'::regtype then case when written = '0' or written !~ '^ *[-+]?[0-9.]+ *$' then date_part('epoch', written::interval) end
      else written::float8
    end;
  exception when data_exception then
    null;
  end;
  if (abs(number) < 1e100) is not true then
    perform sqlir.refuse_parameter(format('the %s of "%s"', setting, name), left(written, 100), case
      when type = 'interval'::regtype then 'an interval such as "30 days"'
      when type = any ('{date,timestamp,timestamptz,time,timetz}'::regtype[]) then format('a %s, or "now"', type)
      else 'a number'
    end);
  end if;
  return number;
end
$$;

-- A value on the scale of its boost's pivot and origin. These are inlined. Numbers that are extremely large or small are
-- replaced by ones that add the same, so that no arithmetic fails.
{% for type in ("float8", "numeric") %}
create or replace function sqlir.as_number(x {{ type }}) returns float8
language sql immutable parallel safe as $$
  select case when abs(x) < 1e-120 then 0 when abs(x) < 1e120 or x = 'NaN' then x::float8 else sign(x)::float8 * 'infinity'::float8 end
$$;

{% endfor %}
{% for type in ("date", "timestamp", "timestamptz", "time", "timetz", "interval") %}
create or replace function sqlir.as_number(x {{ type }}) returns float8
language sql stable parallel safe as $$
  select date_part('epoch', x)
$$;

{% endfor %}
-- What each of a column's values adds. NULL and NaN add nothing.
create or replace function sqlir.boosts_of(boost sqlir.boost, column_values anyarray) returns float8[]
language plpgsql stable as $$
begin
  return array(
    select case
      when v.x is null or v.x = 'NaN' then 0
      when boost.origin is not null then boost.weight * boost.pivot / (boost.pivot + abs(v.x - boost.origin))
      when v.x = 'infinity' then boost.weight
      when v.x > 0 then boost.weight * v.x / (v.x + boost.pivot)
      else 0
    end
    from (select sqlir.as_number(c.value) as x from (select unnest(column_values) as value) c offset 0) v);
end
$$;

-- The documents in `ids`, once each, with the score 0.
create or replace function sqlir.scored_zero(ids bigint[]) returns sqlir.scored
language plpgsql stable as $$
begin
  return (select row(array_agg(d.id), array_agg(0::float8), null, null)::sqlir.scored from (select distinct unnest(ids) as id) d);
end
$$;

-- The most that all boosts add to any row.
create or replace function sqlir.highest_boost(boosts sqlir.boost[]) returns float8
language plpgsql immutable parallel safe as $$
declare
  total float8 := 0;
begin
  for place in 1..coalesce(cardinality(boosts), 0) loop
    total := total + greatest(boosts[place].weight, 0);
  end loop;
  return total;
end
$$;

-- The ends of a range outside which no value adds `amount`, which is above 0 and at most the weight. Without an origin
-- there is only a lower end.
create or replace function sqlir.boosted_range(boost sqlir.boost, amount float8) returns float8[]
language plpgsql immutable parallel safe as $$
declare
  -- The margins are for rounding.
  share constant float8 := greatest(amount / boost.weight * (1 - 1e-6::float8), 1e-100);
  distance constant float8 := boost.pivot * (1 / share - 1) + abs(boost.origin) * 1e-12::float8;
begin
  if boost.origin is null then
    return array[boost.pivot * share / (1 - share)];
  end if;
  return array[boost.origin - distance, boost.origin + distance];
end
$$;

-- How many of a column's sorted values are below `bound`.
create or replace function sqlir.count_below(column_values anyarray, bound float8) returns int
language plpgsql stable as $$
declare
  low int := 0;
  high int := coalesce(cardinality(column_values), 0);
  middle int;
begin
  while low < high loop
    middle := (low + high + 1) / 2;
    if sqlir.as_number(column_values[middle]) < bound then
      low := middle;
    else
      high := middle - 1;
    end if;
  end loop;
  return low;
end
$$;
