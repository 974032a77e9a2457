{% import "index/macros.sql" as m %}
{# A shard hands on the list of its segments only up to this length. #}
{% set few_segments = 16 %}
-- A search's rounds with its shards. From its first round to its last, each shard keeps one read-only transaction open.

-- Whether this session may keep the role's links. Inside a SECURITY DEFINER function it may not: the caller could go on
-- using them, or could have made them.
create or replace function sqlir.keeps_links() returns boolean
language sql stable as $$
  select current_user in (session_user, pg_catalog.current_setting('role'))
$$;

-- `description` is what each shard's index must say of itself, but for its name.
create or replace function sqlir.federation_of_shards(description sqlir.member, source regclass, key_type text, scope text) returns sqlir.federation
language plpgsql stable as $$
declare
  federation sqlir.federation;
  shard sqlir.shard;
begin
  federation.name := description.index;
  federation.fields := description.fields;
  federation.filters := description.filters;
  federation.filter_kinds := description.filter_kinds;
  federation.key_type := key_type;
  federation.scope := scope;
  if sqlir.is_distributed(source) then
    federation.anchor := sqlir.anchor_of(federation.name, source);
    federation.is_routed := scope is not null and sqlir.is_in_one_shard(federation.name, source, scope);
    federation.shards := sqlir.citus_shards(federation.name, source, case when federation.is_routed then scope end);
  else
    federation.shards := sqlir.partitions_to_search(federation.name, source);
  end if;
  foreach shard in array federation.shards loop
    description.index := shard.index;
    federation.members := federation.members || description;
  end loop;
  return federation;
end
$$;

-- A partitioned table's shards, if a search through links would be right.
create or replace function sqlir.partitions_to_search(name text, source regclass) returns sqlir.shard[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  shards constant sqlir.shard[] := sqlir.partition_shards(name, source);
  written text;
begin
  if row_security_active(source) then
    raise exception 'the index "%" cannot be searched, because its shards do not know the policies of %: put those on the shards'' tables', name, source
      using errcode = 'insufficient_privilege';
  elsif cardinality(shards) = 0 then
    raise exception 'the index "%" cannot be searched, because % has no shards', name, source using errcode = 'object_not_in_prerequisite_state';
  end if;

  -- postgres_fdw writes through a connection of its own. All that shows of it here is the lock on the foreign table.
  select l.relation::regclass into written from pg_lock_status() l
  where l.pid = pg_backend_pid() and l.mode in ('RowExclusiveLock', 'AccessExclusiveLock')
    and l.relation::regclass::text in (select s.partition from unnest(shards) s where s.link is not null);
  if found then
    raise exception 'this transaction has written to the shard %, and a search of the index "%" would not see that: commit first', written, name
      using errcode = 'active_sql_transaction';
  end if;
  if not sqlir.keeps_links() then
    perform sqlir.close_links(shards);
  end if;
  perform set_config('sqlir.reading_shards', 'off', true);
  return shards;
end
$$;

-- sqlir.answer, once the index is known to be the one that the coordinator means.
create or replace function sqlir.answer_as_shard(member sqlir.member, request sqlir.request, is_first boolean) returns sqlir.reply
language plpgsql stable as $$
declare
  shape text;
  reply sqlir.reply;
begin
  if is_first then
    execute format('select (%I._member()).shape', member.index) into shape;
    if shape <> member.shape then
      raise exception 'its index has another definition: run `sqlir maintain %`', member.index using errcode = 'object_not_in_prerequisite_state';
    end if;
  end if;
  reply := sqlir.answer(member, request);
  -- A reply must not grow with the shard, as bitmaps do.
  if cardinality((reply.segments).ids) > {{ few_segments }} or array_remove((reply.segments).masks, null) <> '{}' then
    reply.segments := null;
  end if;
  return reply;
end
$$;

-- The shard's end of a round. Dates and times are read and written as the coordinator's session would, until it returns.
-- `later_timeout`, in milliseconds, limits the later statements of its transaction.
create or replace function sqlir.serve(
  member text, request text, is_first boolean, time_zone text, date_style text, interval_style text, later_timeout int default 0
) returns text
language plpgsql stable
{{ m.steady_plans() }} set work_mem = '32MB' set array_nulls = on set search_path = pg_catalog, pg_temp
set extra_float_digits = 1 set timezone = 'UTC' set datestyle = 'ISO' set intervalstyle = 'postgres'
as $$
begin
  perform set_config('timezone', time_zone, true), set_config('datestyle', date_style, true), set_config('intervalstyle', interval_style, true),
    sqlir.lower_timeout('statement_timeout', later_timeout);
  return sqlir.answer_as_shard(cast(member as sqlir.member), cast(request as sqlir.request), is_first)::text;
end
$$;

-- One round.
create or replace function sqlir.ask_shards(federation sqlir.federation, requests sqlir.request[], is_last boolean) returns sqlir.reply[]
language plpgsql stable set array_nulls = on set extra_float_digits = 1 as $$
declare
  replies sqlir.reply[] := case
    when federation.anchor is null then sqlir.ask_partitions(federation, requests, is_last) else sqlir.ask_workers(federation, requests[1]) end;
  coordinator sqlir.member;
begin
  for place in 1..cardinality(requests) loop
    -- Types go into statements, and must be those of this server.
    if replies[place].types is not null then
      coordinator := federation.members[1];
      coordinator.index := federation.name;
      replies[place].types := array(
        select sqlir.type_of_values(coordinator, c) from unnest(coalesce(requests[place].columns, array[requests[place].options ->> 'by'])) c);
    end if;
  end loop;
  return replies;
end
$$;

-- Only its waits for locks can be cut short.
create or replace function sqlir.ask_local_partition(federation sqlir.federation, place int, request sqlir.request, is_first boolean) returns sqlir.reply
language plpgsql stable as $$
declare
  deadline constant timestamptz := clock_timestamp() + sqlir.shard_timeout();
  lock_timeout constant text := current_setting('lock_timeout');
  reply sqlir.reply;
begin
  perform sqlir.lower_timeout('lock_timeout', sqlir.in_milliseconds(sqlir.shard_timeout()));
  reply := sqlir.answer_as_shard(federation.members[place], request, is_first);
  perform set_config('lock_timeout', lock_timeout, true);
  if clock_timestamp() > deadline then
    raise query_canceled;
  end if;
  return reply;
exception when others or query_canceled then
  perform sqlir.blame(federation.name, federation.shards[place], sqlstate, sqlerrm, deadline);
end
$$;

-- The foreign partitions work while the local ones do. The coordinator times the first round, which also finds a server that
-- hangs. Polling costs up to a millisecond, so the shards time the later rounds themselves.
create or replace function sqlir.ask_partitions(federation sqlir.federation, requests sqlir.request[], is_last boolean) returns sqlir.reply[]
language plpgsql stable as $$
declare
  is_first constant boolean := current_setting('sqlir.reading_shards') = 'off';
  patience constant interval := sqlir.shard_timeout();
  deadline constant timestamptz := clock_timestamp() + patience;
  settings constant text := format('%L, %L, %L, %L, %s', is_first,
    current_setting('timezone'), current_setting('datestyle'), current_setting('intervalstyle'), sqlir.in_milliseconds(case when is_first then patience end));
  statements text[];
  results text[];
  replies sqlir.reply[] := array_fill(null::sqlir.reply, array[cardinality(requests)]);
begin
  for place in 1..cardinality(requests) loop
    statements[place] := concat(
      case when is_first and not is_last then 'begin isolation level repeatable read read only; ' end,
      format('select sqlir.serve(%L, %L, %s)', federation.members[place], requests[place], settings),
      case when is_last and not is_first then '; commit' end);
  end loop;
  perform sqlir.send(federation.name, federation.shards, statements, is_first), set_config('sqlir.reading_shards', case when is_last then 'off' else 'on' end, true);
  for place in 1..cardinality(requests) loop
    continue when federation.shards[place].link is not null;
    replies[place] := sqlir.ask_local_partition(federation, place, requests[place], is_first);
  end loop;
  results := sqlir.receive(federation.name, federation.shards, deadline, shards_keep_it => not is_first);
  for place in 1..cardinality(requests) loop
    continue when federation.shards[place].link is null;
    replies[place] := cast(results[place] as sqlir.reply);
  end loop;
  return replies;
end
$$;

-- Ends a search that has gone well. One that has not closes its links instead.
create or replace function sqlir.leave_shards(federation sqlir.federation) returns void
language plpgsql stable as $$
declare
  statements text[];
begin
  if federation.anchor is not null then
    return;
  elsif not sqlir.keeps_links() then
    perform sqlir.close_links(federation.shards);
  elsif current_setting('sqlir.reading_shards') = 'on' then
    statements := array_fill('commit'::text, array[cardinality(federation.shards)]);
    perform sqlir.send(federation.name, federation.shards, statements, false);
    perform sqlir.receive(federation.name, federation.shards, clock_timestamp() + sqlir.shard_timeout(), shards_keep_it => true);
  end if;
end
$$;

-- A shard reads a column as the remote user, so the coordinator must ask whether its own caller may.
create or replace function sqlir.check_facet_column(federation sqlir.federation, source regclass, name text) returns void
language plpgsql stable as $$
begin
  if (name = any (federation.filters)) is not true then
    perform sqlir.column_type(source, name, 'by');
    execute format('select %I from %s where false', name, source);
  end if;
end
$$;

-- What the shard with the row `key` says of it: `step` is snippet or highlights. Prefixes and typos stand for the words of all.
create or replace function sqlir.mark_federated(federation sqlir.federation, step text, key jsonb, query text, syntax text, operator text, options jsonb)
returns sqlir.reply
language plpgsql stable as $$
declare
  parsed constant record := sqlir.parse_federated(federation, query, syntax, operator);
  request sqlir.request;
begin
  request.step := step;
  request.among := array[key];
  request.options := options || jsonb_build_object('query', sqlir.marked_leaves(parsed.program, parsed.expansions)::text, 'syntax', 'resolved');
  return (select r from unnest(sqlir.ask_all(federation, request, true)) r where r.labels[1] is not null limit 1);
end
$$;
