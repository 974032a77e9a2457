-- Each run's mean of each measure, and its paired t-test against the first run.
-- $1 holds every value, by run, then measure, then topic; $2 and $3 are the numbers of measures and topics.
with lists as (
  select (position - 1) / $3::int / $2::int as run, (position - 1) / $3::int % $2::int as measure,
         avg(value) as mean, array_agg(value order by position) as list
  from unnest($1::float8[]) with ordinality result (value, position)
  group by 1, 2
),
tests as (
  select lists.run, measure, lists.mean,
         case when lists.run > 0 then (sqlir.paired_t_test(baseline.list, lists.list)).p end as p
  from lists
  join lists baseline using (measure)
  where baseline.run = 0
),
corrected as (
  select measure, sqlir.holm(array_agg(p order by run)) as by_run from tests group by measure
)
select run, measure, mean, p, by_run[run + 1] as corrected_p
from tests
join corrected using (measure)
order by run, measure
