-- Whether one ranking is better than another by more than chance.

-- The two-sided p-value of Student's t, from the series in Abramowitz and Stegun, 26.7.3 and 26.7.4.
create or replace function sqlir.t_probability(t float8, freedom bigint) returns float8
language plpgsql immutable strict parallel safe as $$
declare
  angle float8 := atan(abs(t) / sqrt(freedom::float8));
  power bigint := freedom % 2;  -- of the cosine in `term`
  term float8 := sin(angle) * case power when 1 then 2 / pi() * cos(angle) else 1 end;
  inside float8 := power * 2 / pi() * angle;
  tail float8 := 0;
  smallest constant float8 := 1e-250;  -- PostgreSQL raises an error on underflow
begin
  while power < freedom and term > smallest loop
    inside := inside + term;
    term := term * cos(angle) ^ 2 * (power + 1) / (power + 2);
    power := power + 2;
  end loop;
  if inside < 0.999 then
    return 1 - inside;
  end if;
  -- The subtraction would lose a small p. Carried on, the series sums to 1, so its remaining terms are p itself.
  while term > greatest(smallest, tail / 1e17) loop
    tail := tail + term;
    term := term * cos(angle) ^ 2 * (power + 1) / (power + 2);
    power := power + 2;
  end loop;
  return tail;
end
$$;

-- The paired t-test of two lists of values, one for each topic, in the same order. `difference` is the mean of
-- candidate - baseline. `t` and `p` are NULL for a single topic.
create or replace function sqlir.paired_t_test(
  baseline float8[], candidate float8[], out difference float8, out t float8, out p float8
)
language plpgsql immutable strict parallel safe as $$
declare
  topics int := cardinality(baseline);
  error float8;
begin
  if cardinality(candidate) <> topics or array_position(baseline || candidate, null) is not null then
    raise exception 'the lists do not pair up: give each one value for every topic, and no NULL'
      using errcode = '22023';
  end if;
  select avg(after - before), stddev_samp(after - before) / sqrt(topics::float8) into difference, error
  from unnest(baseline, candidate) pair (before, after);

  if error > 0 then
    t := difference / error;
    p := sqlir.t_probability(t, topics - 1);
  elsif error = 0 then
    t := case when difference = 0 then 0 else difference * 'infinity' end;
    p := (difference = 0)::int;
  end if;
end
$$;

-- Holm's correction of p-values for the number of comparisons made, in the same order.
create or replace function sqlir.holm(p_values float8[]) returns float8[]
language sql immutable strict parallel safe as $$
  with scaled as (
    select place, p, p * (count(p) over () + 1 - rank() over (order by p)) as bound
    from unnest(p_values) with ordinality test (p, place)
  )
  select array(
    select case when p is not null then least(1, max(bound) over (order by p)) end from scaled order by place)
$$;
