{% import "runtime/reports/macros.sql" as t with context %}
{# How many documents of a list are sampled: few of a short list, more of a long one. #}
{% set short_list, short_sample, long_sample = 200, 8, 32 %}
{# Seeds for each keyword that is wanted. A group takes more while they can still raise its threshold. #}
{% set seed_rounds = [2, 8, 32] %}
{% macro group_bit(step, steps) -%}
(1::bigint << x.groups[x.shift + x.docs[1 + x.span * {{ step }} / {{ steps - 1 }}]])
{%- endmacro %}
{# For each list that meets `condition`: its term, its cf, and the groups of some documents spread over it. #}
{% macro sample_lists(condition) -%}
select x.term, x.cf, case
  when x.span > {{ short_list }} then (select bit_or({{ group_bit("i", long_sample) }}) from (select generate_series(0, {{ long_sample - 1 }}) as i) i)
  when x.span = 0 then 1::bigint << x.groups[x.shift + x.docs[1]]
  else {% for i in range(short_sample) %}{{ "\n    | " if i }}{{ group_bit(i, short_sample) }}{% endfor %}

end as seen_in
from (
  select l.*, cardinality(l.docs) - 1 as span
  from (select s.*, $2 as groups from unnest(($1).segments, ($1).shifts) s (id, shift) where {{ condition }} offset 0) s,
  lateral (select s.shift, s.groups, l.* from %1$I._sample_lists(s.id, case s.id when $4 then $3 end) l offset 0) l
) x
{%- endmacro %}
{# Whether a term can reach the threshold of some group `h`. Under a negative idf, 0 is the bound. The margin is for rounding. #}
{% macro can_win(cf, df) -%}
{% set most_tf %}(max_weight * {{ cf }}){% endset %}
exists (
  select from unnest(thresholds) with ordinality h (score, group_number)
  where h.score <= 1.000001::float8 * greatest({{ t.weight(most_tf, df, "h.group_number") }}, 0))
{%- endmacro %}
-- Finding the best terms of each group exactly, without counting most terms.
--
-- A weight rises with tf and falls with df. A term's cf bounds its tf from above, and the groups of a few of its
-- documents bound its df from below. That rules out the rare terms and the widespread ones, whose lists are nearly
-- all of the index. The scores to beat are those of the seeds: the commonest terms that were seen in one group only.

-- Only terms with a cf below `min_cf` are left out.
create or replace function sqlir.sample_terms(r sqlir.report, g sqlir.group_documents, min_cf int) returns setof sqlir.term_class
language plpgsql stable
{{ t.list_settings() }} set enable_sort = off
as $$
declare
  largest constant int := r.segments[array_position(r.sizes, (select max(size) from unnest(r.sizes) size))];
begin
  return query execute format(
    $query$
      -- Most terms are in the largest segment only, and need no grouping.
      with elsewhere as (
        select o.term, sum(o.cf) as cf, bit_or(o.seen_in) as seen_in
        from (
          {{ sample_lists("s.id <> $4") | indent(10) }}
          union all
          select unnest(sqlir.tokens(d.terms)), 1, 1::bigint << d.group_number
          from rows from (unnest($5), unnest($6)) d (group_number)
        ) o
        group by o.term
      )
      -- Only seeds are chosen by their cf. Rounding the others' up to a power of 4 makes far fewer classes.
      select c.seen_in, bit_count(c.seen_in::bit(64))::float8,
        case when c.seen_in & (c.seen_in - 1) = 0 then c.cf else 1::bigint << (ceil(ln(c.cf::float8 + 1) / ln(4::float8))::int * 2) end,
        array_agg(c.term)
      from (
        select term, (coalesce(l.seen_in, 0) | coalesce(e.seen_in, 0)) & ~1 as seen_in,  -- Bit 0 stands for rows in no group.
          greatest(coalesce(l.cf, $3 - 1) + coalesce(e.cf, 0), 0) as cf
        from (
          {{ sample_lists("s.id = $4") | indent(10) }}
        ) l
        full join elsewhere e using (term)
      ) c
      group by 1, 3
    $query$, r.index_name)
  using r, g.stored_groups, min_cf, largest, g.member_groups, g.members;
end
$$;

-- Weights that include the best `top` of every group, and all that tie with them. Null if a term that is rarer than
-- `min_cf` could be among them, or any term at all because some group has too few seeds.
create or replace function sqlir.weigh_contenders(r sqlir.report, g sqlir.group_documents, top bigint, min_cf int)
returns sqlir.term_weight[]
language plpgsql stable
{{ t.settings() }}
as $$
declare
  max_weight constant float8 := (select max(w) from unnest(r.weights) w);
  classes constant sqlir.term_class[] := array(select c from sqlir.sample_terms(r, g, min_cf) c);
  thresholds float8[] := array(  -- for each group, the score that `top` terms are known to reach
    select case when l > 0 or 0 = any (r.weights) then '-infinity'::float8 end from unnest(g.lengths) l);
  weighed sqlir.term_weight[] := '{}';
  seed_count bigint;  -- for each group; null in the last round, which takes every term that could still win
begin
  foreach seed_count in array array[{% for seeds in seed_rounds %}{{ seeds }} * least(top, 1e6), {% endfor %}null] loop
    if seed_count is null and (
      '-infinity' = any (thresholds) or min_cf > 1 and {{ can_win("(min_cf - 1)", "1::float8") | indent(6) }})
    then
      return null;
    end if;
    weighed := weighed || array(
      select w from sqlir.weigh_terms(r, g, array(
        select unnest(c.terms[:least(seed_count, cardinality(c.terms))])
        from (
          select c.terms, sum(cardinality(c.terms)) over (partition by c.seen_in order by c.cf desc) - cardinality(c.terms) as before
          from unnest(classes) c
          where (c.df = 1 or seed_count is null)
            -- In a group where it was not seen, a term has one more.
            and {{ can_win("c.cf", "(c.df + 1 - (c.seen_in >> h.group_number::int & 1))") | indent(12) }}
        ) c
        where c.before < seed_count or seed_count is null
        except
        select w.term from unnest(weighed) w)) w);
    thresholds := array(
      select greatest(h.score, w.score)
      from unnest(thresholds) with ordinality h (score, group_number)
      left join (
        select w.group_number, (array_agg(w.score order by w.score desc))[least(top, 1e9)] as score
        from unnest(weighed) w
        group by w.group_number
      ) w using (group_number)
      order by h.group_number);
  end loop;
  return weighed;
end
$$;
