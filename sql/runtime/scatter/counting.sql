-- Matches, counts and facets over several members. Each member's own public function does the work.

-- For each member, a request about the rows that match.
create or replace function sqlir.matching_requests(federation sqlir.federation, step text, query text, syntax text, operator text, filter jsonb, among jsonb)
returns sqlir.request[]
language plpgsql stable as $$
declare
  requests constant sqlir.request[] := sqlir.requests_for(federation, step, sqlir.read_federated(federation, query, syntax, operator, false));
begin
  return case when filter is null and among is null then requests else sqlir.narrow_requests(federation, requests, filter, among) end;
end
$$;

-- In a member that lacks a column of `order_by`, its values are NULL.
create or replace function sqlir.match_federated(federation sqlir.federation, requests sqlir.request[], order_by text, top bigint) returns sqlir.federated_hits
language plpgsql stable as $$
declare
  -- Ties go by the columns of the result.
  sort constant record := sqlir.read_order(federation.name, order_by, federation.filters, federation.filter_kinds, case
    when federation.key_type is null then '{member,key}'
    else array(
      select a.attname::text from pg_catalog.pg_type t join pg_catalog.pg_attribute a on a.attrelid = t.typrelid
      where t.oid = federation.key_type::regtype order by a.attnum)
  end);
  columns constant text[] := nullif(array(select federation.filters[unnest(sort.filters)]), '{}');
begin
  for place in 1..cardinality(requests) loop
    requests[place].columns := columns;
    requests[place].options := jsonb_build_object('top', top, 'order_by', (
      select string_agg(format('"%s" %s', replace(c.name, '"', '""'), case when c.is_descending then 'desc' else 'asc' end), ', ')
      from unnest(columns, sort.descending) c (name, is_descending)
      where c.name = any (federation.members[place].filters)));
    -- Any `top` makes a member go by key where no column decides.
    if order_by is not null and top is null then
      requests[place].options := requests[place].options || '{"top": {{ 2 ** 62 }}}';
    end if;
  end loop;
  return sqlir.merge_rows(federation, sqlir.ask(federation, requests, true), top, descending => sort.descending);
end
$$;

create or replace function sqlir.count_federated(federation sqlir.federation, requests sqlir.request[], is_last boolean) returns bigint
language plpgsql stable as $$
begin
  for place in 1..cardinality(requests) loop
    requests[place].step := 'count';
    requests[place].top := null;
  end loop;
  return (select sum(l.count) from sqlir.labels_in(sqlir.ask(federation, requests, is_last)) l);
end
$$;

-- A value that is rare in each member may be the commonest in all, so each gives all its values. The rows of a member
-- that lacks the column count as NULL. If none has a column called `member`, that counts the matches of each.
create or replace function sqlir.facets_federated(federation sqlir.federation, requests sqlir.request[], name text, top bigint, ranges jsonb)
returns table (value text, count bigint)
language plpgsql stable as $$
declare
  replies sqlir.reply[];
  types text[];
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
  for place in 1..cardinality(requests) loop
    requests[place].options := jsonb_build_object('by', name, 'ranges', ranges::text);
  end loop;
  replies := sqlir.ask(federation, requests, true);
  types := array(select r.types[1] from unnest(replies) r where r.types[1] is not null);

  if types = '{}' and name = 'member' and ranges is null then
    return query
    select federation.members[l.member].index, l.count::bigint from sqlir.labels_in(replies) l where l.count > 0 order by l.count desc, l.member limit top;
  elsif types = '{}' then
    raise exception 'by is %, and no table of "%" has such a column', quote_nullable(name), federation.name using errcode = 'undefined_column';
  elsif ranges is not null then
    return query
    select l.label, sum(l.count)::bigint from sqlir.labels_in(replies) l
    where l.label is not null or l.count > 0
    group by l.label
    order by l.label is null, min(l.place)
    limit top;
  else
    return query execute format(
      'select v.value::text collate "default", sum(v.count)::bigint
       from (select l.label::%s as value, l.count from sqlir.labels_in($1) l where l.count > 0) v
       group by v.value order by 2 desc, v.value limit $2', sqlir.common_type(types))
    using replies, top;
  end if;
end
$$;
