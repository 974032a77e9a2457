{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{# A pool is a bit of a bigint. With more pools, a sample would say too little anyway. #}
{% set max_pools = 62 %}
{% set short_list, short_sample, long_sample = 200, 8, 32 %}
{# Seeds for each keyword that is wanted. A pool takes more while they can still raise its threshold. #}
{% set seed_rounds = [2, 8, 32] %}
{# Three in four terms are rarer than this. In a large collection none of them is a keyword. #}
{% set rare_cf = 8 %}
{% macro pool_bit(step, steps) -%}
(1::bigint << p.owners[x.shift + x.docs[1 + x.span * {{ step }} / {{ steps - 1 }}]])
{%- endmacro %}
{# For each list that meets `condition`: its term, its cf, and the pools of some documents spread over it. #}
{% macro sample_lists(condition) -%}
select x.term, x.cf, case
  when x.span > {{ short_list }} then (select bit_or({{ pool_bit("i", long_sample) }}) from (select generate_series(0, {{ long_sample - 1 }}) as i) i)
  when x.span = 0 then 1::bigint << p.owners[x.shift + x.docs[1]]
  else {% for i in range(short_sample) %}{{ "\n    | " if i else "" }}{{ pool_bit(i, short_sample) }}{% endfor %}

end as pools
from (
  select l.*, cardinality(l.docs) - 1 as span
  from (
    select l.term, l.cf, s.shift, l.repeated || l.once as docs
    from {{ t.lists(condition=condition) | indent(6) }}
    offset 0
  ) l
) x
{%- endmacro %}
{# Whether a term can reach the threshold of some pool `h`. Under a negative idf, 0 is the bound. The margin is for rounding. #}
{% macro can_win(cf, df) -%}
exists (
  select from unnest(thresholds) with ordinality h (score, pool)
  where h.score <= 1.000001::float8 * greatest({{ t.weight("(max_weight * " ~ cf ~ ")", df, "h.pool") }}, 0))
{%- endmacro %}
-- Finding the best terms of each pool exactly, without counting most terms.
--
-- A weight rises with tf and falls with df. A term's cf bounds its tf from above, and the pools of a few of its
-- documents bound its df from below. That rules out the rare terms and the widespread ones, whose lists are nearly
-- all of the index. The scores to beat are those of the seeds: the commonest terms that were seen in one pool only.

-- Terms that look alike: the pools in which they were seen (as bits, and counted), and a bound on their cf.
create type {{ ix }}._term_class as (pools bigint, df float8, cf bigint, terms text[] collate "C");

-- Only terms with a cf below `min_cf` are left out.
create function {{ ix }}._sample_terms(r {{ ix }}._report, p {{ ix }}._pools, min_cf int) returns setof {{ ix }}._term_class
language plpgsql stable
{{ t.list_settings() }} set enable_sort = off
as {% filter body %}
declare
  largest constant int := r.segments[array_position(r.sizes, (select max(size) from unnest(r.sizes) size))];
begin
  return query
  -- Most terms are in the largest segment only, and need no grouping.
  with elsewhere as (
    select o.term, sum(o.cf) as cf, bit_or(o.pools) as pools
    from (
      {{ sample_lists("s.id <> largest") | indent(6) }}
      union all
      select unnest(sqlir.tokens(d.terms)), 1, 1::bigint << d.pool
      from rows from (unnest(p.member_pools), unnest(p.members)) d (pool)
    ) o
    group by o.term
  )
  -- Only seeds are chosen by their cf. Rounding the others' up makes far fewer classes.
  select g.pools, bit_count(g.pools::bit(64))::float8,
    case when g.pools & (g.pools - 1) = 0 then g.cf else 1::bigint << (ceil(ln(g.cf::float8 + 1) / ln(4::float8))::int * 2) end,
    array_agg(g.term)
  from (
    select term, (coalesce(l.pools, 0) | coalesce(e.pools, 0)) & ~1 as pools,  -- Bit 0 stands for rows in no pool.
      greatest(coalesce(l.cf, min_cf - 1) + coalesce(e.cf, 0), 0) as cf
    from (
      {{ sample_lists("s.id = largest and l.cf >= min_cf") | indent(6) }}
    ) l
    full join elsewhere e using (term)
  ) g
  group by 1, 3;
end
{% endfilter %};

-- Weights that include the best `top` of every pool, and all that tie with them. Null if a term that is rarer than
-- `min_cf` could be among them, or any term at all because some pool has too few seeds.
create function {{ ix }}._weigh_contenders(r {{ ix }}._report, p {{ ix }}._pools, top bigint, min_cf int) returns {{ ix }}._weighed[]
language plpgsql stable
{{ t.settings() }}
as {% filter body %}
declare
  max_weight constant float8 := (select max(w) from unnest(r.weights) w);
  classes constant {{ ix }}._term_class[] := array(select c from {{ ix }}._sample_terms(r, p, min_cf) c);
  thresholds float8[] := array(  -- for each pool, the score that `top` terms are known to reach
    select case when l > 0 or 0 = any (r.weights) then '-infinity'::float8 end from unnest(p.lengths) l);
  weighed {{ ix }}._weighed[] := '{}';
  seed_count bigint;  -- for each pool; null in the last round, which takes every term that could still win
begin
  foreach seed_count in array array[{{ m.each(seed_rounds, "@ * least(top, 1e6)") }}, null] loop
    if seed_count is null and (
      '-infinity' = any (thresholds) or min_cf > 1 and {{ can_win("(min_cf - 1)", "1::float8") | indent(6) }})
    then
      return null;
    end if;
    weighed := weighed || array(
      select w from {{ ix }}._weigh_terms(r, p, array(
        select unnest(c.terms[:least(seed_count, cardinality(c.terms))])
        from (
          select c.terms, sum(cardinality(c.terms)) over (partition by c.pools order by c.cf desc) - cardinality(c.terms) as before
          from unnest(classes) c
          where (c.df = 1 or seed_count is null)
            -- In a pool where it was not seen, a term has one more.
            and {{ can_win("c.cf", "(c.df + 1 - (c.pools >> h.pool::int & 1))") | indent(12) }}
        ) c
        where c.before < seed_count or seed_count is null
        except
        select w.term from unnest(weighed) w)) w);
    thresholds := array(
      select greatest(h.score, w.score)
      from unnest(thresholds) with ordinality h (score, pool)
      left join (
        select w.pool, (array_agg(w.score order by w.score desc))[least(top, 1e9)] as score from unnest(weighed) w group by w.pool
      ) w on w.pool = h.pool
      order by h.pool);
  end loop;
  return weighed;
end
{% endfilter %};

-- The best `top` terms of each pool. With no `top`, `terms` may say which are of interest.
create function {{ ix }}._best_terms(r {{ ix }}._report, p {{ ix }}._pools, top bigint, terms text[] default null)
returns setof {{ ix }}._weighed
language plpgsql stable as {% filter body %}
declare
  contenders {{ ix }}._weighed[];
begin
  if top is null then
    return query select * from {{ ix }}._weigh_terms(r, p, terms);
    return;
  elsif top = 0 then
    return;
  elsif p.owners is not null and cardinality(p.lengths) <= {{ max_pools }} then
    contenders := coalesce({{ ix }}._weigh_contenders(r, p, top, {{ rare_cf }}), {{ ix }}._weigh_contenders(r, p, top, 1));
  end if;
  return query
  select w.pool, w.term, w.tf, w.score
  from (
    select w.*, row_number() over (partition by w.pool order by w.score desc, w.term) as place
    from (select * from unnest(contenders) union all select * from {{ ix }}._weigh_terms(r, p, null) where contenders is null) w
  ) w
  where w.place <= top;
end
{% endfilter %};
