{% from "index/macros.sql" import each %}
{# The caller's statement for each value that `count` can have. #}
{% macro branches(count) %}
    case {{ count }}
{% for last in range(1, max_probes + 1) %}
    when {{ last }} then
      {{ caller(range(1, last + 1) | map("string") | list) | trim | indent(6) }}
{% endfor %}
    end case;
{% endmacro %}
-- The walk of MaxScore. Long queries spend their time here, so each number of terms has a statement with nothing else
-- in it. Bitmaps come as the columns of an outer query, which are quicker to read than variables and are not copied.

create or replace function sqlir.in_bitmap(docs int[], bits varbit) returns int[]
language plpgsql immutable parallel safe as $$
begin
  return (select array(select d from (select unnest(docs) as d) list where get_bit(probe.bits, d) = 1) from (select bits offset 0) probe);
end
$$;

-- Those of `docs` that may reach `goal`: with the bound of their own term, and those of the first `terms` bitmaps. The
-- documents have `own_bounds` in stretches of `stride`, and these never rise.
create or replace function sqlir.survivors(docs int[], goal int, own_bounds int[], stride int, terms int, bounds int[], bits varbit[])
returns int[]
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

  -- A survivor holds one of the other terms. That test takes fewer probes, and most documents fail it.
  if need > 0 and (spared = 0 or cardinality(docs) > 200) then
    {% call(used) branches("terms - spared") %}
select array(select d from (select unnest(docs) as d) list where {{ each(used, "get_bit(probe.bits_@, d) = 1", " or ") }})
into docs
from (select {{ each(used, "bits[spared + @] as bits_@") }} offset 0) probe;
    {% endcall %}
  end if;
  if spared > 0 and docs <> '{}' or cardinality(docs) > 40 and goal - own_bounds[docs[cardinality(docs)] / stride] > need then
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
