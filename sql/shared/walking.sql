{% from "index/macros.sql" import each %}
{% set probes = range(1, max_probes + 1) %}
-- The walk of MaxScore. Long queries spend their time here, so each number of terms has a statement with nothing else
-- in it.

-- Those of `docs` that are in any of the first `count` bitmaps. A subquery's value is quicker to read than a variable,
-- but is a copy.
create or replace function sqlir.in_any(
  docs int[], count int,
  {{ each(probes, "bits_@ varbit default null") }}
) returns int[]
language plpgsql immutable parallel safe as $$
begin
  if count = 1 and cardinality(docs) < 1000 then
    return array(select d from (select unnest(docs) as d) list where get_bit(bits_1, d) = 1);
  end if;
  case count
{% for count in probes %}
  when {{ count }} then
    return array(
      select d from (select unnest(docs) as d) list
      where {{ each(range(1, count + 1), "get_bit((select bits_@), d) = 1", " or ") }});
{% endfor %}
  end case;
end
$$;

-- Those of `docs` that the mask allows and whose bounds, summed over the first `terms` bitmaps, reach `need`.
create or replace function sqlir.survivors(
  docs int[], mask varbit, need int, terms int, bounds int[],
  {{ each(probes, "bits_@ varbit") }}
) returns int[]
language plpgsql immutable parallel safe as $$
declare
  spared int := 0;  -- how many terms, commonest first, fall short of `need` together
  their_bounds int := bounds[1];
begin
  if mask is not null then
    docs := sqlir.in_any(docs, 1, mask);
  end if;
  if need <= 0 then
    return docs;
  end if;
  while spared < terms and their_bounds < need loop
    spared := spared + 1;
    their_bounds := their_bounds + bounds[spared + 1];
  end loop;
  if spared = terms then
    return '{}';
  end if;
  -- A survivor holds one of the other terms. That test takes fewer probes, and most documents fail it.
  case terms
{% for count in probes %}
  when {{ count }} then
    if spared = 0 or cardinality(docs) > 200 then
      docs := sqlir.in_any(docs, terms - spared, {{ each(range(count, 0, -1), "bits_@") }});
    end if;
{% if count > 1 %}
    if spared > 0 and docs <> '{}' then
      docs := array(
        select d from (select unnest(docs) as d) list
        where {{ each(range(1, count + 1), "case when get_bit(bits_@, d) = 1 then bounds[@] else 0 end", "\n          + ") }} >= need);
    end if;
{% endif %}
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
