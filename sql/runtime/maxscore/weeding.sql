{% from "runtime/macros.sql" import each %}
{# Up to so many documents, two tests do not pay: sqlir.weed leaves out the quick one, or the sum after it. #}
{% set few_to_test, few_to_test_again = 200, 40 %}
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

-- Bounds are whole numbers of this unit, which are quicker to add up. `highest` is at least the sum of them all.
create or replace function sqlir.bound_unit(rounding_unit float8, highest float8) returns float8
language sql immutable parallel safe as $$
  select rounding_unit * 1e-15::float8 + highest / 1e6::float8
$$;

-- It rounds up by more than any summand is.
create or replace function sqlir.in_units(bound float8, unit float8) returns int
language sql immutable parallel safe as $$
  select ceil(bound / unit)::int + 1
$$;

create or replace function sqlir.plain_walk(postings float8, unit float8, totals int[], reaches float8[]) returns sqlir.walk
language sql immutable parallel safe as $$
  select row(null, true, postings, null, 0, unit, totals, reaches)::sqlir.walk
$$;

-- Bounds the probes, whose impacts come as sqlir.bound takes them. A fuzzy word has a term in several clauses. The last of such
-- twins gets the bounds of all, and the others none, so that their list is walked once.
create or replace function sqlir.plan_walk(
  scorer sqlir.scorer, clauses int[], has_twin boolean[], ends int[], tfs float8[], lengths int[], bytes_per_token float8, shortest int
) returns sqlir.walk
language plpgsql stable as $$
declare
  exact constant float8[] := sqlir.bound(scorer, clauses, ends, tfs, lengths, bytes_per_token, shortest);
  walk sqlir.walk;
  bound int := 0;
  totals int[] := '[0:0]={0}';
  reaches float8[];
  reach int := 0;
  of_clause int[];
begin
  walk.background := exact[0];
  walk.unit := sqlir.bound_unit(scorer.rounding_unit, sqlir.total(exact) - exact[0]);
  for probe in 1..cardinality(clauses) loop
    bound := bound + sqlir.in_units(exact[probe], walk.unit);
    if has_twin[probe] then
      totals[probe] := totals[probe - 1];
      reaches[probe] := null;
      continue;
    end if;
    totals[probe] := totals[probe - 1] + bound;
    -- A document with two terms of one clause is scored before the walk, so only one of them counts here.
    reaches[probe] := exact[0] + (reach - coalesce(of_clause[clauses[probe]], 0) + bound) * walk.unit;
    reach := reach + greatest(bound - coalesce(of_clause[clauses[probe]], 0), 0);
    of_clause[clauses[probe]] := greatest(of_clause[clauses[probe]], bound);
    bound := 0;
  end loop;
  walk.clauses := case when scorer.has_multi_term then clauses end;
  walk.totals := totals;
  walk.reaches := reaches;
  return walk;
end
$$;

-- Documents are numbered shortest first, so a term's own bound falls along its list `once`, where each has `once_tf`.
-- This gives it for each stretch of the segment, from 0. `lengths` has the least length in each.
create or replace function sqlir.bound_stretches(
  scorer sqlir.scorer, walk sqlir.walk, walked int, probes sqlir.probe[], once_tf float8, lengths int[], bytes_per_token float8
) returns int[]
language plpgsql stable as $$
declare
  exact float8[];
  most constant float8 := (walk.totals[walked] - walk.totals[walked - 1]) * walk.unit;
  bounds int[];
begin
  for twin in sqlir.first_twin(walk, walked)..walked loop
    exact := sqlir.bound(
      scorer, array_fill(probes[twin].clause, '{ {{- stretches -}} }'), '{ {{- range(1, stretches + 1) | join(",") -}} }',
      array_fill(once_tf, '{ {{- stretches -}} }'), lengths, bytes_per_token, lengths[1]);
    for stretch in 0..{{ stretches - 1 }} loop
      bounds[stretch] := coalesce(bounds[stretch], 0) + sqlir.in_units(least(exact[stretch + 1], most), walk.unit);
    end loop;
  end loop;
  return bounds;
end
$$;

-- The first of the probes that have the term of `walked`. Only such twins leave `totals` as it is: any other adds a unit or more.
create or replace function sqlir.first_twin(walk sqlir.walk, walked int) returns int
language sql immutable parallel safe as $$
  select array_position((walk).totals, (walk).totals[walked - 1]) + 1
$$;

-- The documents of a probe's list `repeated` that hold it in its field.
create or replace function sqlir.repeated_in_field(probe sqlir.probe) returns int[]
language plpgsql immutable parallel safe as $$
begin
  if probe.field = 0 then
    return probe.repeated;
  end if;
  return array(select l.doc from (select unnest(probe.repeated) as doc, unnest(probe.tfs[probe.field:probe.field]) as tf) l where l.tf > 0);
end
$$;

-- Those of `docs` that may reach the threshold under BM25, champions or not: whatever its tf, a term adds less than its
-- factor.
create or replace function sqlir.weed_saturated(probes sqlir.probe[], bits varbit[], docs int[], threshold float8, unit float8)
returns int[]
language plpgsql immutable parallel safe as $$
declare
  totals int[] := '[0:0]={0}';
begin
  for p in 1..cardinality(probes) loop
    totals[p] := totals[p - 1] + sqlir.in_units(probes[p].factor, unit);
  end loop;
  return sqlir.weed(sqlir.plain_walk(null, unit, totals, null), bits, cardinality(probes) + 1, docs, threshold, null, {{ 2 ** doc_bits }});
end
$$;

-- Those of `docs` that may reach the threshold, if `walked` is their rarest probe. A `walked` past the last probe
-- stands for a list of documents that may hold any. If there are `own_bounds`, for stretches of `stride` documents,
-- `docs` must be sorted.
--
-- Long queries spend their time here, so each number of terms has a statement with nothing else in it. Bitmaps come
-- as the columns of an outer query, which are quicker to read than variables and are not copied.
create or replace function sqlir.weed(walk sqlir.walk, bits varbit[], walked int, docs int[], threshold float8, own_bounds int[], stride int)
returns int[]
language plpgsql immutable parallel safe as $$
declare
  -- A match holds some term, so it gets at least one unit.
  goal constant int := floor(least(greatest((threshold - walk.background) / walk.unit, 1), 2e9::float8));
  commoner constant int := walked - 1;  -- how many probes can add to these documents
  totals int[] := walk.totals;
  need int;  -- what they must add, at the least
  nonessential int;  -- how many terms, commonest first, fall short of `need` together
begin
  -- Another term of the walked one's clause adds nothing here: the first round has scored the documents that hold both.
  if walk.clauses is not null then
    for p in 1..commoner loop
      totals[p] := totals[p - 1] + case when walk.clauses[p] = walk.clauses[walked] then 0 else walk.totals[p] - walk.totals[p - 1] end;
    end loop;
  end if;
  if own_bounds is null then
    own_bounds := array_fill(coalesce(walk.totals[walked] - walk.totals[commoner], 0), '{ {{- stretches -}} }', '{0}');
  else
    -- The end of the list may be out of reach.
    for stretch in 0..{{ stretches - 1 }} loop
      continue when own_bounds[stretch] + totals[commoner] >= goal;
      docs := docs[:width_bucket(stretch * stride - 1, docs)];
      exit;
    end loop;
  end if;
  need := goal - own_bounds[docs[1] / stride];
  if need is null or totals[commoner] < need then
    return '{}';
  end if;
  nonessential := width_bucket(need - 1, totals[1:commoner]);

  -- A survivor holds one of the other, essential terms. That test takes fewer look-ups, and most documents fail it.
  if need > 0 and (nonessential = 0 or cardinality(docs) > {{ few_to_test }}) then
    {% call(used) branches("commoner - nonessential") %}
select array(select d from (select unnest(docs) as d) list where {{ each(used, "get_bit(probe.bits_@, d) = 1", " or ") }})
into docs
from (select {{ each(used, "bits[nonessential + @] as bits_@") }} offset 0) probe;
    {% endcall %}
  end if;
  -- Adding up the bounds rules out more only if some term is not enough alone, or the own bound falls along the list.
  if nonessential > 0 and docs <> '{}'
    or commoner > 0 and cardinality(docs) > {{ few_to_test_again }} and goal - own_bounds[docs[cardinality(docs)] / stride] > need then
    {% call(used) branches("commoner") %}
select array(
  select d from (select unnest(docs) as d) list
  where {{ each(used, "get_bit(probe.bits_@, d) * probe.bound_@", " + ") }} + own_bounds[d / stride] >= goal)
into docs
from (select {{ each(used, "bits[@] as bits_@, totals[@] - totals[@ - 1] as bound_@") }} offset 0) probe;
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
