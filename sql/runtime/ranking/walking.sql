{% from "runtime/macros.sql" import each %}
{# Up to so many documents, two tests do not pay: sqlir.survivors leaves out the quick one, or the sum after it. #}
{% set few_to_test, few_to_test_again = 200, 40 %}
{# So many units for each probe still add up to an int. #}
{% set highest_goal = 2 ** 30 // max_probes %}
{# The caller's statement for each value that `count` can have. #}
{% macro branches(count) -%}
case {{ count }}
{% for last in range(1, max_probes + 1) %}
    when {{ last }} then
      {{ caller(range(1, last + 1) | map("string") | list) | trim | indent(6) }}
{% endfor %}
    end case;
{% endmacro %}
-- The arithmetic of MaxScore: which documents of a frequent term's list are worth scoring. index/rank/maxscore.sql
-- reads the lists and explains the method.

-- Bounds the probes, whose impacts come as sqlir.bound takes them.
create or replace function sqlir.plan_walk(
  scorer sqlir.scorer, clauses int[], ends int[], tfs float8[], lengths int[], bytes_per_token float8, shortest int
) returns sqlir.walk
language plpgsql stable as $$
declare
  exact constant float8[] := sqlir.bound(scorer, clauses, ends, tfs, lengths, bytes_per_token, shortest);
  -- Whole numbers are quicker to add up. They are rounded up by more than any summand is.
  unit constant float8 := scorer.rounding_unit * 1e-15::float8 + (sqlir.total(exact) - exact[0]) / 1e6::float8;
  bounds int[];
  reaches float8[];
  reach int := 0;
  of_clause int[];
begin
  for probe in 1..cardinality(clauses) loop
    bounds[probe] := ceil(exact[probe] / unit) + 1;
    -- A document with two terms of one clause is scored before the walk, so only one of them counts here.
    reaches[probe] := exact[0] + (reach - coalesce(of_clause[clauses[probe]], 0) + bounds[probe]) * unit;
    reach := reach + greatest(bounds[probe] - coalesce(of_clause[clauses[probe]], 0), 0);
    of_clause[clauses[probe]] := greatest(of_clause[clauses[probe]], bounds[probe]);
  end loop;
  return row(clauses, bytes_per_token, exact[0], unit, bounds, reaches)::sqlir.walk;
end
$$;

-- Those of `docs` that may reach the threshold, if `walked` is their rarest probe. A `walked` past the last probe
-- stands for a list of documents that may hold any. `once_tf` is null unless all of `docs` have that tf. They must then
-- be sorted, and `lengths` must have the least length in each stretch of `stride` documents of the segment.
create or replace function sqlir.weed(
  scorer sqlir.scorer, walk sqlir.walk, bits varbit[], walked int, docs int[], threshold float8, once_tf float8, lengths int[], stride int
) returns int[]
language plpgsql stable as $$
declare
  -- A match holds some term, so it gets at least one unit.
  goal constant int := floor(least(greatest((threshold - walk.background) / walk.unit, 1), 2e9::float8));
  own_bounds int[] := array_fill(coalesce(walk.bounds[walked], 0), '{ {{- stretches -}} }', '{0}');
  bounds int[] := walk.bounds;
  exact float8[];
  others int := 0;
begin
  for probe in 1..walked - 1 loop
    if walk.clauses[probe] = walk.clauses[walked] then
      bounds[probe] := 0;
    end if;
    others := others + bounds[probe];
  end loop;
  -- Documents are numbered shortest first, so the term's own bound falls along the list, and its end may be out of reach.
  if once_tf is not null then
    exact := sqlir.bound(
      scorer, array_fill(walk.clauses[walked], '{ {{- stretches -}} }'), '{ {{- range(1, stretches + 1) | join(",") -}} }',
      array_fill(once_tf, '{ {{- stretches -}} }'), lengths, walk.bytes_per_token, lengths[1]);
    for stretch in 0..{{ stretches - 1 }} loop
      own_bounds[stretch] := least(own_bounds[stretch], ceil(exact[stretch + 1] / walk.unit) + 1);
      continue when own_bounds[stretch] + others >= goal;
      docs := docs[:width_bucket(stretch * stride - 1, docs)];
      exit;
    end loop;
  end if;
  return sqlir.survivors(docs, goal, own_bounds, stride, walked - 1, bounds, bits);
end
$$;

-- Those of `docs` that may reach the threshold under BM25, champions or not: whatever its tf, a term adds less than its
-- factor. `clauses` and `bits` must have all probes.
create or replace function sqlir.weed_saturated(scorer sqlir.scorer, walk sqlir.walk, clauses int[], bits varbit[], docs int[], threshold float8)
returns int[]
language plpgsql stable as $$
declare
  goal constant int := floor(least(threshold / walk.unit, {{ highest_goal }}));
  bounds int[];
begin
  for probe in 1..cardinality(clauses) loop
    bounds[probe] := least(ceil(scorer.factors[1][clauses[probe]] / walk.unit) + 1, goal);
  end loop;
  return sqlir.survivors(docs, goal, '[0:0]={0}', {{ 2 ** doc_bits }}, cardinality(clauses), bounds, bits);
end
$$;

-- Those of `docs` that may reach `goal`: with the bound of their own term, and those of the first `terms` bitmaps. The
-- documents have `own_bounds` in stretches of `stride`, and these never rise.
-- Long queries spend their time here, so each number of terms has a statement with nothing else in it. Bitmaps come
-- as the columns of an outer query, which are quicker to read than variables and are not copied.
create or replace function sqlir.survivors(docs int[], goal int, own_bounds int[], stride int, terms int, bounds int[], bits varbit[])
returns int[]
language plpgsql immutable parallel safe as $$
declare
  need constant int := goal - own_bounds[docs[1] / stride];
  nonessential int := 0;  -- how many terms, commonest first, fall short of `need` together
  their_bounds int := bounds[1];
begin
  while nonessential < terms and their_bounds < need loop
    nonessential := nonessential + 1;
    their_bounds := their_bounds + bounds[nonessential + 1];
  end loop;
  if nonessential = terms then
    return case when need > 0 then '{}' else docs end;
  end if;

  -- A survivor holds one of the other, essential terms. That test takes fewer look-ups, and most documents fail it.
  if need > 0 and (nonessential = 0 or cardinality(docs) > {{ few_to_test }}) then
    {% call(used) branches("terms - nonessential") %}
select array(select d from (select unnest(docs) as d) list where {{ each(used, "get_bit(probe.bits_@, d) = 1", " or ") }})
into docs
from (select {{ each(used, "bits[nonessential + @] as bits_@") }} offset 0) probe;
    {% endcall %}
  end if;
  -- Adding up the bounds rules out more only if some term is not enough alone, or the own bound falls along the list.
  if nonessential > 0 and docs <> '{}' or cardinality(docs) > {{ few_to_test_again }} and goal - own_bounds[docs[cardinality(docs)] / stride] > need then
    {% call(used) branches("terms") %}
select array(
  select d from (select unnest(docs) as d) list
  where {{ each(used, "get_bit(probe.bits_@, d) * probe.bound_@", " + ") }} + own_bounds[d / stride] >= goal)
into docs
from (select {{ each(used, "bits[@] as bits_@, bounds[@] as bound_@") }} offset 0) probe;
    {% endcall %}
  end if;
  return docs;
end
$$;

-- Those of `docs` that the mask allows and that are not among the `scored` ids, each once.
create or replace function sqlir.fresh_docs(docs int[], mask varbit, scored bigint[], first_id bigint) returns int[]
language plpgsql immutable parallel safe as $$
begin
  if mask is not null then
    docs := sqlir.in_bitmap(docs, mask);
  end if;
  if scored is null then
    return array(select distinct unnest(docs) order by 1);
  end if;
  return array(select unnest(docs) except select unnest(scored) - first_id);
end
$$;
