-- Which values of a dictionary pass a comparison. format/filter_tables.sql says what dictionaries and ordinals are.
-- `operands` and `operators` come from sqlir.read_comparison.

-- The passing ordinals, given where a binary search left each operand: see _seek_operands.
create or replace function sqlir.sought_ordinals(comparison jsonb, operators text[], positions int[]) returns int4multirange
language plpgsql immutable parallel safe as $$
declare
  low int := 1;
  high int;  -- the first that is too high
  equal int4range[] := '{}';
  unequal int4range[] := '{}';
  at_most int;  -- the last ordinal whose value is at most the operand
  at_least int;  -- the first whose value is at least the operand
begin
  for place in 1..cardinality(positions) loop
    at_most := positions[place] / 2;
    at_least := (positions[place] + 1) / 2;
    case operators[place]
      when 'eq' then equal := array_append(equal, int4range(at_least, at_most + 1));
      when 'ne' then unequal := array_append(unequal, int4range(at_least, at_most + 1));
      when 'gt' then low := greatest(low, at_most + 1);
      when 'gte' then low := greatest(low, at_least);
      when 'lt' then high := least(high, at_least);
      when 'lte' then high := least(high, at_most + 1);
    end case;
  end loop;
  return int4multirange(int4range(low, case when high < low then low else high end))
    * case when comparison ? 'eq' then int4multirange(variadic equal) else '{(,)}' end
    - int4multirange(variadic unequal);
end
$$;

{% macro operands_of(operator) -%}
(select array[o.value] from (select unnest(operands) as value, unnest(operators) as operator) o where o.operator = '{{ operator }}')
{%- endmacro %}
-- Those of `labels` whose value, at the same place in `candidates`, passes. It compares each value.
create or replace function sqlir.passing_labels(
  candidates anyarray, labels int[], comparison jsonb, operands anyarray, operators text[]
) returns int[]
language plpgsql stable parallel safe set plan_cache_mode = force_generic_plan as $$
declare
  passes_null constant boolean := sqlir.passes_null(comparison);
  has_eq constant boolean := comparison ? 'eq';
  contained constant jsonb := comparison -> 'contains';
begin
  if contained is not null then
    return array(
      select c.label from (select unnest(candidates) as value, unnest(labels) as label) c where to_jsonb(c.value) @> contained);
  end if;
  return array(
    select c.label
    from (select unnest(candidates) as value, unnest(labels) as label) c
    where case when num_nulls(c.value) = 1 then passes_null else
      (not has_eq or array[c.value] in {{ operands_of("eq") }})
      and array[c.value] not in {{ operands_of("ne") }}
{% for operator, sign in {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}.items() %}
      and (array[c.value] {{ sign }} {{ operands_of(operator) }}) is not false
{% endfor %}
    end);
end
$$;

create or replace function sqlir.to_multirange(ordinals int[]) returns int4multirange
language sql immutable parallel safe as $$
  select coalesce(range_agg(int4range(o.ordinal, o.ordinal + 1)), '{}') from (select unnest(ordinals) as ordinal) o
$$;
