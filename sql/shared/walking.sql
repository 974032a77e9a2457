{% from "index/macros.sql" import each %}
{% set probes = range(1, max_probes + 1) %}
-- The walk of MaxScore. Long queries spend their time here, so each number of terms has a statement with nothing else
-- in it.

-- Those of `docs` that are in any of the first `count` bitmaps. An outer query's column is quicker to read than a
-- variable.
create or replace function sqlir.in_any(
  docs int[], count int,
  {{ each(probes, "bits_@ varbit default null") }}
) returns int[]
language plpgsql immutable parallel safe as $$
begin
  case count
{% for count in probes %}
{% set used = range(1, count + 1) %}
  when {{ count }} then
    select array(select d from (select unnest(docs) as d) list where {{ each(used, "get_bit(probe.bits_@, d) = 1", " or ") }})
    into docs
    from (select {{ each(used, "bits_@") }} offset 0) probe;
{% endfor %}
  end case;
  return docs;
end
$$;

-- Those of `docs` that may reach `goal`: with the bound of their own term, and those of the first `terms` bitmaps. The
-- documents have `own_bounds` in stretches of `stride`, and these never rise.
create or replace function sqlir.survivors(
  docs int[], goal int, own_bounds int[], stride int, terms int, bounds int[],
  {{ each(probes, "bits_@ varbit") }}
) returns int[]
language plpgsql immutable parallel safe as $$
declare
  need constant int := goal - own_bounds[docs[1] / stride];
  spared int := 0;  -- how many terms, commonest first, fall short of `need` together
  their_bounds int := bounds[1];
begin
  while spared < terms and their_bounds < need loop
    spared := spared + 1;
    their_bounds := their_bounds + bounds[spared + 1];
  end loop;
  if spared = terms then
    return case when need > 0 then '{}' else docs end;
  end if;
  case terms
{% for count in probes %}
{% set used = range(1, count + 1) %}
  when {{ count }} then
    -- A survivor holds one of the other terms. That test takes fewer probes, and most documents fail it.
    if need > 0 and (spared = 0 or cardinality(docs) > 200) then
      docs := sqlir.in_any(docs, terms - spared, {{ each(used | reverse | list, "bits_@") }});
    end if;
    if spared > 0 and docs <> '{}' or cardinality(docs) > 20 and cardinality(own_bounds) > 1 then
      select array(
        select d from (select unnest(docs) as d) list
        where {{ each(used, "get_bit(probe.bits_@, d) * probe.bound_@", " + ") }} + own_bounds[d / stride] >= goal)
      into docs
      from (select {{ each(used, "bits_@, bounds[@] as bound_@") }} offset 0) probe;
    end if;
{% endfor %}
  end case;
  return docs;
end
$$;

create or replace function sqlir.total(numbers float8[]) returns float8
language plpgsql immutable parallel safe as $$
declare
  total float8 := 0;
  number float8;
begin
  foreach number in array numbers loop
    total := total + number;
  end loop;
  return total;
end
$$;
