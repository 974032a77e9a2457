{% import "runtime/reports/macros.sql" as t with context %}
{# Walking all inverted lists costs less than splitting the terms of more than one document in this many. #}
{% set list_share = 8 %}
-- Gathering the rows of each group into one document.

-- A row for each group and segment, in the order of the groups. With `reads_lists` stored documents come as their
-- numbers; all other rows come as members, without a segment. Unlike a loop over EXECUTE, this can run in parallel.
create or replace function sqlir.group_parts(
  r sqlir.report, scope anyelement, among anycompatiblearray, group_by text, reads_lists boolean
) returns table (group_number int, name text, segment int, docs int[], members sqlir.group_member[], length float8)
language plpgsql stable
{{ t.settings() }}
set enable_sort = off  -- The planner overrates the memory of a hashed array_agg.
as $$
begin
  return query execute format(
    $query$
      with counted as not materialized (select s.*, %1$s as value from (%2$s) s where s.is_listed)
      select dense_rank() over (order by g.value)::int, min(g.value::text collate "C") over (partition by g.value), g.segment,
        g.docs, g.members, g.length
      from (
        select s.value, case when $4 then s.segment end as segment, case when $4 then array_agg(s.doc) end as docs,
          case when not $4 then array_agg(row(%5$s, s.terms)::sqlir.group_member) end as members, sum(s.length) as length
        from (%3$s) s
        group by 1, 2
        union all
        select s.value, null, null, array_agg(row(%5$s, s.terms)::sqlir.group_member), sum(s.length) from (%4$s) s group by 1
      ) g
      order by g.value
    $query$,
    sqlir.grouping_expression(r, group_by, 'group_by'),
    sqlir.rows_query(r, jsonb_build_object('group_by', group_by), cardinality(among)),
    sqlir.stored_rows_query(r, 'counted'), sqlir.unstored_rows_query(r, 'counted'), (r.sql).key_json)
  using scope, among, r, reads_lists;
end
$$;

create or replace function sqlir.gather_groups(r sqlir.report, scope anyelement, among anycompatiblearray, group_by text)
returns sqlir.group_documents
language plpgsql stable
{{ t.settings() }}
as $$
declare
  reads_lists constant boolean := r.size > 0 and (among is null or cardinality(among) > r.size / {{ list_share }});
  is_whole boolean := r.sees_all and among is null;
  names text[] := '{}';
  lengths float8[] := '{}';
  stored_groups int[] := case when reads_lists then array_fill(0, array[r.size]) end;
  members sqlir.group_member[] := '{}';
  member_groups int[] := '{}';
  part record;
  group_number int;
  shift int;
  doc int;
  member sqlir.group_member;
begin
  for part in select * from sqlir.group_parts(r, scope, among, group_by, reads_lists) loop
    if part.name is null then
      is_whole := false;
      continue;
    end if;
    group_number := part.group_number;
    names[group_number] := part.name;
    lengths[group_number] := coalesce(lengths[group_number], 0) + part.length;
    if part.segment is not null then
      shift := r.shifts[array_position(r.segments, part.segment)];
      foreach doc in array part.docs loop
        stored_groups[shift + doc] := group_number;
      end loop;
    else
      foreach member in array part.members loop
        members := array_append(members, member);
        member_groups := array_append(member_groups, group_number);
      end loop;
    end if;
  end loop;
  return row(names, lengths, (select avg(l) from unnest(lengths) l), is_whole, stored_groups, members, member_groups);
end
$$;
