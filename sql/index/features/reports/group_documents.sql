{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{# Walking all inverted lists beats splitting the terms of more than this share of the documents. #}
{% set list_share = 8 %}
{% set members %}array_agg(row({{ m.each(keys, "d.@") }}, d.terms)::{{ ix }}._member){% endset %}
-- A pool is the rows of one group, taken as one document. Pools are numbered from 1, in the order of their values.

create type {{ ix }}._member as ({{ m.declare(keys) }}, terms text collate "C");

create type {{ ix }}._pools as (
  names text[],
  lengths float8[],  -- with field weights
  avg_length float8,
  is_whole boolean,  -- every row of the scope is in a pool, and the caller sees them all
  -- For each stored document, its pool or 0. Null where the inverted lists are closed or not worth reading.
  owners int[],
  -- All other rows.
  members {{ ix }}._member[],
  member_pools int[]
);

-- A row for each group and segment, in the order of the groups. With `reads_lists` stored documents come as their
-- numbers; all other rows come as members, without a segment. Unlike a loop over EXECUTE, this can run in parallel.
create function {{ ix }}._pool_parts(r {{ ix }}._report, group_by text, among {{ key_type }}[], reads_lists boolean)
returns table (pool int, name text, segment int, docs int[], members {{ ix }}._member[], {{ m.each(fields, "length_@ bigint") }})
language plpgsql stable
{{ t.settings() }}
set enable_sort = off  -- The planner overrates the memory of a hashed array_agg.
as {% filter body %}
begin
  return query execute
    'with counted as not materialized (select s.*, s.' || {{ ix }}._grouping(r, group_by, 'group_by') || ' as value from ('
    || {{ ix }}._rows_query(r, jsonb_build_object('group_by', group_by), cardinality(among)) || {% filter body %}
    ) s where s.is_listed)
    select dense_rank() over (order by g.value)::int, min(g.value::text collate "C") over (partition by g.value), g.segment,
      g.docs, g.members, {{ m.each(fields, "g.length_@") }}
    from (
      select d.value, case when $6 then {{ m.segment_of("d.id") }} end as segment,
        case when $6 then array_agg({{ m.doc_of("d.id") }}) end as docs,
        case when not $6 then {{ members }} end as members,
        {{ m.each(fields, "sum(d.length_@) as length_@") }}
      from (
        {{ t.stored_rows("counted") | indent(8) }}
      ) d
      group by 1, 2
      union all
      select d.value, null, null, {{ members }}, {{ m.each(fields, "sum(d.length_@)") }}
      from (
        {{ t.buffered_rows("counted") | indent(8) }}
      ) d
      group by 1
    ) g
    order by g.value
{% endfilter %}
    using {{ t.arguments("among") }}, reads_lists;
end
{% endfilter %};

create function {{ ix }}._pool(r {{ ix }}._report, group_by text, among {{ key_type }}[]) returns {{ ix }}._pools
language plpgsql stable
{{ t.settings() }}
as {% filter body %}
declare
  reads_lists constant boolean := r.size > 0 and (among is null or cardinality(among) > r.size / {{ list_share }});
  is_whole boolean := r.sees_all and among is null;
  names text[] := '{}';
  lengths float8[] := '{}';
  owners int[] := case when reads_lists then array_fill(0, array[r.size]) end;
  members {{ ix }}._member[] := '{}';
  member_pools int[] := '{}';
  part record;
  pool int;
  shift int;
  doc int;
  member {{ ix }}._member;
begin
  for part in select * from {{ ix }}._pool_parts(r, group_by, among, reads_lists) loop
    if part.name is null then
      is_whole := false;
      continue;
    end if;
    pool := part.pool;
    names[pool] := part.name;
    lengths[pool] := coalesce(lengths[pool], 0) + {{ m.each(fields, "r.weights[@] * part.length_@", " + ") }};
    if part.segment is not null then
      shift := r.shifts[array_position(r.segments, part.segment)];
      foreach doc in array part.docs loop
        owners[shift + doc] := pool;
      end loop;
    else
      foreach member in array part.members loop
        members := array_append(members, member);
        member_pools := array_append(member_pools, pool);
      end loop;
    end if;
  end loop;
  return row(names, lengths, (select avg(l) from unnest(lengths) l), is_whole, owners, members, member_pools);
end
{% endfilter %};
