-- Combinations of values in some filter columns of one segment. A combination's code has their ordinals as its digits.
{% set base = 256 %}

-- A segment with more combinations than this is not worth probing.
create or replace function sqlir.most_combinations() returns int
language sql immutable parallel safe as $$
  select {{ base // 2 }}
$$;

-- Whether the codes of so many columns fit a bigint.
create or replace function sqlir.can_combine(columns int) returns boolean
language sql immutable parallel safe as $$
  select columns < 8
$$;

-- Each of `codes` with one more ordinal. Null stands for those of no column.
create or replace function sqlir.extend_codes(codes bigint[], ordinals int[]) returns bigint[]
language plpgsql immutable parallel safe as $$
begin
  if codes is null then
    return ordinals;
  end if;
  return array(select unnest(codes) * {{ base }} + unnest(ordinals));
end
$$;

-- The same combinations as few products, since each costs operations on bitmaps. A product has an int4multirange of
-- ordinals for each column, with spaces between.
create or replace function sqlir.as_products(codes bigint[], columns int) returns text[]
language plpgsql stable parallel safe as $$
declare
  products text[];
begin
  for digit in 1..columns loop
    select array_agg(g.code), array_agg(g.product) into codes, products
    from (
      select c.code / {{ base }} as code, concat(range_agg(int4range((c.code % {{ base }})::int, (c.code % {{ base }})::int + 1)), ' ', c.product) as product
      from (select unnest(codes) as code, unnest(products) collate "C" as product) c
      group by 1, c.product
    ) g;
  end loop;
  return coalesce(products, '{}');
end
$$;
