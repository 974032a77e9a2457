{# A pause between polls is this share of the time so far, up to a limit in seconds. It takes at least a millisecond. #}
{% set pause_share, longest_pause = 0.05, 0.1 %}
-- Connections to shards. postgres_fdw ships no function calls, so these are dblink's, on the same foreign servers and user
-- mappings. A session keeps one link for each shard and role.
--
-- Functions here find dblink through the search_path, which their SET clause restores. Every argument has its exact type,
-- so no other function in dblink's schema can stand in.

create or replace function sqlir.dblink_path() returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  schema constant regnamespace := (select e.extnamespace from pg_extension e where e.extname = 'dblink');
begin
  if schema is null then
    raise exception 'a table with foreign partitions needs dblink: ask a superuser to run: create extension dblink'
      using errcode = 'object_not_in_prerequisite_state';
  end if;
  return format('pg_catalog, %s, pg_temp', schema);
end
$$;

-- A shard notices the end of its link within a moment, and cancels what it is doing. Unlike a cancel request, this never
-- waits for a server that hangs.
create or replace function sqlir.close_links(shards sqlir.shard[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  shard sqlir.shard;
begin
  foreach shard in array coalesce(shards, '{}') loop
    continue when shard.link is null;
    perform set_config('search_path', sqlir.dblink_path(), true);
    if shard.link = any (dblink_get_connections()) then
      perform dblink_disconnect(shard.link);
    end if;
  end loop;
end
$$;

-- Sends each remote shard its statements, and does not wait. `may_connect` is false while a snapshot must be kept.
create or replace function sqlir.send(name text, shards sqlir.shard[], statements text[], may_connect boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = error as $$
declare
  shard sqlir.shard;
  is_open boolean;
  detail text;
begin
  perform set_config('search_path', sqlir.dblink_path(), true);
  for place in 1..cardinality(shards) loop
    shard := shards[place];
    continue when shard.link is null;
    is_open := (shard.link = any (dblink_get_connections())) is true;
    -- A server that has gone since the last search has left its farewell and then the end of the stream to read.
    if may_connect and is_open then
      is_open := dblink_is_busy(shard.link) + dblink_is_busy(shard.link) = 0 and dblink_error_message(shard.link) = 'OK';
      if not is_open then
        perform dblink_disconnect(shard.link);
      end if;
    end if;
    if may_connect and not is_open then
      perform dblink_connect(shard.link, shard.server);
      perform dblink_exec(shard.link, 'set client_connection_check_interval = 100'::text, false);
    end if;
    if dblink_send_query(shard.link, statements[place]) = 0 then
      raise connection_failure using message = dblink_error_message(shard.link);
    end if;
  end loop;
exception when others then
  get stacked diagnostics detail = pg_exception_detail;
  perform sqlir.blame(name, shard, sqlstate, concat_ws(': ', sqlerrm, nullif(detail, '')));
end
$$;

-- Whether a wait in dblink_get_result ends at a cancel. That came with PostgreSQL 17, and later to older versions.
create or replace function sqlir.can_cancel_waits() returns boolean
language sql stable as $$
  select pg_catalog.current_setting('server_version_num')::int >= case when pg_catalog.current_setting('server_version_num')::int < 160000 then 150018 else 160014 end
$$;

-- What each remote shard's last query gave, which is one value that is no word in capitals. Null `deadline` is none.
-- dblink has no timed wait, so the links are polled, unless the shards keep the deadline themselves.
create or replace function sqlir.receive(name text, shards sqlir.shard[], deadline timestamptz, shards_keep_it boolean default false) returns text[]
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = error as $$
declare
  started constant timestamptz := clock_timestamp();
  polls constant boolean := deadline is not null and not shards_keep_it or not sqlir.can_cancel_waits();
  shard sqlir.shard;
  result text;
  results text[];
begin
  perform set_config('search_path', sqlir.dblink_path(), true);
  for place in 1..cardinality(shards) loop
    shard := shards[place];
    continue when shard.link is null;
    loop
      while polls and dblink_is_busy(shard.link) = 1 loop
        if clock_timestamp() > deadline then
          raise query_canceled;
        end if;
        perform pg_sleep(least(0.0001::float8 + date_part('epoch', clock_timestamp() - started) * {{ pause_share }}::float8, {{ longest_pause }}::float8));
      end loop;
      select r.result into result from dblink_get_result(shard.link) r (result text);
      exit when not found;
      -- A statement that is no query gives its command tag.
      if result collate "C" !~ '^[A-Z]+$' then
        results[place] := result;
      end if;
    end loop;
  end loop;
  return results;
exception when others or query_canceled then
  perform sqlir.blame(name, shard, sqlstate, sqlerrm, deadline);
end
$$;

-- sqlir.on_shards, for partitions.
create or replace function sqlir.on_partitions(name text, shards sqlir.shard[], scripts text[], are_queries boolean, patience interval) returns text[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  statements constant text[] := array(
    select case when are_queries then format('select (%s)', s) else format('do %L; select null::text', format('begin execute %L; end', s)) end
    from unnest(scripts) s);
  results text[];
  remote text[];
  shard sqlir.shard;
begin
  perform sqlir.close_links(shards);
  perform sqlir.send(name, shards,
    array(select 'set transaction isolation level read committed; set statement_timeout = 0; ' || unnest(statements)), true);
  for place in 1..cardinality(shards) loop
    shard := shards[place];
    continue when shard.link is not null;
    begin
      results[place] := sqlir.run_script(statements[place], 'pg_catalog, pg_temp');
    exception when others then
      perform sqlir.blame(name, shard, sqlstate, sqlerrm);
    end;
  end loop;
  remote := sqlir.receive(name, shards, clock_timestamp() + patience);
  perform sqlir.close_links(shards);
  return array(select coalesce(results[n], remote[n]) from generate_series(1, cardinality(shards)) n);
exception when others or query_canceled then
  perform sqlir.close_links(shards);
  raise;
end
$$;
