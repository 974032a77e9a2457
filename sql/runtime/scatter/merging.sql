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

-- Whether rows of two members have the same score, of at least `least_score`. Rows without scores all do.
create or replace function sqlir.members_tie(replies sqlir.reply[], least_score float8) returns boolean
language plpgsql immutable parallel safe as $$
begin
  return least_score is null or exists (
    select from (select r.ordinality as member, unnest(r.scores) as score from unnest(replies) with ordinality r) h
    where h.score >= least_score
    group by h.score
    having min(h.member) < max(h.member));
end
$$;

-- The first `top` rows: by score, then by their cells if there is a `descending` for each column, then by member, and then
-- as that member has them. The rows of shards tie by key. If `is_collapsed`, only the first row with each value of the one column counts.
create or replace function sqlir.merge_rows(
  pool sqlir.pool, replies sqlir.reply[], top bigint, descending boolean[] default null, is_collapsed boolean default false
) returns sqlir.pooled_hits
language plpgsql stable as $$
declare
  hits sqlir.pooled_hits;
  columns int;
  cells text[];
  sort text;
  ties constant text := coalesce('jsonb_populate_record(null::' || pool.key_type || ', key)', 'member, place');
begin
  if descending is null and not is_collapsed then
    select array_agg(h.member), array_agg(h.place), array_agg(h.key), array_agg(h.score) into hits.members, hits.own_places, hits.keys, hits.scores
    from (
      {{ rows_in("replies") | indent(6) }}
      order by score desc, member, place
      limit top
    ) h;
    -- Most rankings have no ties between shards, and need no statement that must be planned.
    if pool.key_type is null or top > 0 and not sqlir.members_tie(replies, hits.scores[cardinality(hits.scores)]) then
      return hits;
    end if;
  end if;

  columns := case when is_collapsed then 1 else coalesce(cardinality(descending), 0) end;
  for place in 1..columns loop
    cells[place] := format('c.cells[%s]::%s', place, sqlir.common_type(array(select r.types[place] from unnest(replies) r where r.types[place] is not null)));
    sort := concat(sort, cells[place], case when descending[place] then ' desc' end, ' nulls last, ');
  end loop;
  sort := concat('score desc, ', case when not is_collapsed then sort end, ties);
  execute format(
    $query$
      select array_agg(member), array_agg(place), array_agg(key), array_agg(score)
      from (
        select * from (
          select h.*, c.*, %s as place_in_value
          from ({{ rows_in("$1") | indent(10) }}) h
          left join (
            select c.member, (c.place - 1) / $3 + 1 as place, array_agg(c.cell order by c.place) as cells
            from (select r.ordinality as member, generate_series(1, cardinality(r.cells)) as place, unnest(r.cells) as cell from unnest($1) with ordinality r) c
            group by 1, 2
          ) c (of_member, of_place, cells) on (c.of_member, c.of_place) = (h.member, h.place)
        ) c
        where place_in_value = 1
        order by %s
        limit $2
      ) h
    $query$, case when is_collapsed then format('row_number() over (partition by %s order by %s)', cells[1], sort) else '1' end, sort)
  into hits.members, hits.own_places, hits.keys, hits.scores using replies, top, columns;
  return hits;
end
$$;
