{# From this coverage on, what is left of the signal is below a score's last digit. #}
{% set named = "1 - 1e-9::float8" %}
{# Like the rounding unit of scores, for numbers below 4096: it makes their sums the same in any order. #}
{% macro exact(number) %}({{ number }} + 4096 - 4096){% endmacro %}
-- The feedback signal of `search`, for rows with these scores. It compares the rows with each other and looks nothing
-- up, so it adds no term to the query and cannot drift.
create or replace function sqlir.feedback(texts sqlir.texts, scores float8[], best_coverage float8) returns float8[]
language plpgsql stable as $$
declare
  size constant int := cardinality(scores);
  best_score constant float8 := (select max(score) from unnest(scores) score);
  sets int[];
  squares float8[];
  norms float8[];
  says float8[];
  totals float8[];
  best_total float8;
  feedback float8[] := array_fill(0::float8, array[size]);
begin
  if size = 1 or best_score = 0 or best_coverage > {{ named }} then
    return feedback;
  end if;
  -- A term weighs the same in each row that holds it. So all terms that the same rows hold act as one: a set of rows,
  -- with a bit for each, and the sum of their squared weights.
  select array_agg(s.rows), array_agg(s.square) into sets, squares
  from (
    select t.rows, sum({{ exact("t.weight * t.weight") }}) as square
    from (
      select bit_or(t.bit) as rows,
        {{ search.sql("term_weight", local_cf="count(*)::float8", local_df="bit_count(bit_or(t.bit)::bit(32))::float8") }} as weight
      from (
        select 1 << (f.n - 1) as bit, unnest(sqlir.first_tokens(f.terms, {{ search.FEEDBACK_TOKENS }})) as term from sqlir.fields_of(texts.terms) f
      ) t
      where sqlir.is_counted(t.term)
      group by t.term
    ) t
    group by t.rows
  ) s;
  if sets is null then
    return feedback;
  end if;

{% set places = range(1, search.DEPTH + 1) %}
{% macro holds(n) %}s.rows & {{ 2 ** (n - 1) }} <> 0{% endmacro %}
{% macro sum_for_each_row(column) -%}
array[{% for n in places %}sum({{ column }}) filter (where {{ holds(n) }}){{ ", " if not loop.last else "" }}{% endfor %}]
{%- endmacro %}
  select {{ sum_for_each_row("s.square") }} into norms from (select unnest(sets) as rows, unnest(squares) as square) s;
  for n in 1..size loop
    norms[n] := sqrt(norms[n]);
    says[n] := {{ search.sql("say", score="scores[n]", best_score="best_score") }} / norms[n];
  end loop;
  select {{ sum_for_each_row("s.product") }} into totals
  from (
    select s.rows, s.square * ({% for n in places %}case when {{ holds(n) }} then says[{{ n }}] else 0 end{{ " + " if not loop.last else "" }}{% endfor %}) as product
    from (select unnest(sets) as rows, unnest(squares) as square) s
    order by s.rows
  ) s;
  for n in 1..size loop
    totals[n] := coalesce(totals[n] / norms[n], 0);
    best_total := greatest(best_total, totals[n]);
  end loop;
  for n in 1..size loop
    feedback[n] := {{ search.sql("feedback", total="totals[n]", best_total="best_total", best_coverage="best_coverage", best_score="best_score") }};
  end loop;
  return feedback;
end
$$;
