{# The rows of all replies. #}
{% macro rows_in(replies) -%}
select r.ordinality as member, generate_series(1, cardinality(r.keys)) as place, unnest(r.keys) as key, unnest(r.scores) as score
from unnest({{ replies }}) with ordinality r
{%- endmacro %}
-- From the rows of each member to those of all.

-- The type in which the values of several members are compared, as SQL.
create or replace function sqlir.common_type(types text[]) returns text
language sql immutable parallel safe as $$
  select case
    when types[1] = all (types) then types[1]
    when types <@ E'{pg_catalog.int2,pg_catalog.int4,pg_catalog.int8,pg_catalog.float4,pg_catalog.float8,"pg_catalog.\\"numeric\\""}' then 'pg_catalog.numeric'
    else 'pg_catalog.text'
  end
$$;

-- The first `top` rows: by score, then by member, and then as that member has them.
create or replace function sqlir.rows_by_score(replies sqlir.reply[], top bigint) returns sqlir.federated_hits
language plpgsql immutable parallel safe as $$
declare
  hits sqlir.federated_hits;
begin
  select array_agg(h.member), array_agg(h.place), array_agg(h.key), array_agg(h.score) into hits.members, hits.own_places, hits.keys, hits.scores
  from (
    {{ rows_in("replies") | indent(4) }}
    order by score desc, member, place
    limit top
  ) h;
  return hits;
end
$$;

-- The first `top` rows: by score, then by their cells if there is a `descending` for each column, then by member, and then
-- as that member has them. The rows of shards tie by key. If `is_collapsed`, only the first row with each value of the one column counts.
create or replace function sqlir.merge_rows(
  federation sqlir.federation, replies sqlir.reply[], top bigint, descending boolean[] default null, is_collapsed boolean default false
) returns sqlir.federated_hits
language plpgsql stable as $$
declare
  hits sqlir.federated_hits;
  columns int;
  cells text[];
  sort text;
  rows text := $rows${{ rows_in("$1") | indent(4) }}$rows$;
begin
  if descending is null and not is_collapsed and federation.key_type is null then
    return sqlir.rows_by_score(replies, top);
  end if;

  columns := case when is_collapsed then 1 else coalesce(cardinality(descending), 0) end;
  for place in 1..columns loop
    cells[place] := format('cells[%s]::%s', place, sqlir.common_type(array(select r.types[place] from unnest(replies) r where r.types[place] is not null)));
    sort := concat(sort, cells[place], case when descending[place] then ' desc' end, ' nulls last, ');
  end loop;
  sort := concat('score desc, ', case when not is_collapsed then sort end, coalesce('jsonb_populate_record(null::' || federation.key_type || ', key)', 'member, place'));
  if columns > 0 then
    rows := format(
      'select * from (%s) h
       left join (
         select c.member, (c.place - 1) / $3 + 1, array_agg(c.cell order by c.place)
         from (select r.ordinality as member, generate_series(1, cardinality(r.cells)) as place, unnest(r.cells) as cell from unnest($1) with ordinality r) c
         group by 1, 2
       ) c (of_member, of_place, cells) on (c.of_member, c.of_place) = (h.member, h.place)', rows);
  end if;
  if is_collapsed then
    rows := format('select distinct on (%1$s) * from (%2$s) h order by %1$s, %3$s', cells[1], rows, sort);
  end if;
  execute format('select array_agg(member), array_agg(place), array_agg(key), array_agg(score) from (select * from (%s) h order by %s limit $2) h', rows, sort)
  into hits.members, hits.own_places, hits.keys, hits.scores using replies, top, columns;
  return hits;
end
$$;
