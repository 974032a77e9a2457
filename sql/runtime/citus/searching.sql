-- A search's rounds on Citus. Each is one query of the anchor, which Citus's executor runs beside the shards, as the
-- caller's role and in the caller's transaction.

-- The worker's end of a round: a reply, or an error's code and message. `member` has only the start of its name, and `anchor`
-- ends in the rest: see finding.sql.
--
-- Citus has no timeout for a task, and a statement cannot set its own statement_timeout. It can start the timer of
-- transaction_timeout, since PostgreSQL 17. That ends the connection, so it is not for a node that asks its own shard in the
-- client's session. Without it, only a wait for a lock is cut short, and any other slow shard fails when it is done.
create or replace function sqlir.serve_shard(
  anchor text, member text, request text, timeout int, time_zone text, date_style text, interval_style text
) returns text
language plpgsql stable set array_nulls = on set lock_timeout = 0 as $$
declare
  deadline constant timestamptz := clock_timestamp() + nullif(timeout, 0) * interval '1 ms';
  is_timed constant boolean := current_setting('transaction_timeout', true) = '0' and starts_with(current_setting('application_name'), 'citus_internal');
  -- Citus hides shards from a client's session.
  hiding constant text := current_setting('citus.override_table_visibility');
  named sqlir.member := cast(member as sqlir.member);
  reply text;
begin
  named.index := named.index || sqlir.anchor_shard(anchor);
  perform set_config('citus.override_table_visibility', 'off', true),
    set_config(case when is_timed then 'transaction_timeout' else 'lock_timeout' end, timeout::text, true);
  reply := sqlir.serve(named::text, request, true, time_zone, date_style, interval_style);
  perform set_config('citus.override_table_visibility', hiding, true), case when is_timed then set_config('transaction_timeout', '0', true) end;
  if clock_timestamp() > deadline then
    raise query_canceled;
  end if;
  return reply;
exception when others or query_canceled then
  -- A rollback restores the setting, but leaves its timer running.
  perform set_config('transaction_timeout', '0', true) where is_timed;
  if sqlstate in ('57014', '55P03') then
    raise exception '%', sqlerrm using errcode = sqlstate, detail = named.index;
  end if;
  -- Raising it would leave other workers' connections busy, and useless to a transaction that goes on from a savepoint.
  return sqlstate || sqlerrm;
end
$$;

-- The requests for shards differ only in each one's own statistics and segments. So all get the same, and read those again.
create or replace function sqlir.ask_workers(federation sqlir.federation, request sqlir.request) returns sqlir.reply[]
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  opens_blocks constant text := current_setting('citus.select_opens_transaction_block');
  pool_size constant int := current_setting('citus.max_adaptive_executor_pool_size');
  deadline constant timestamptz := clock_timestamp() + sqlir.shard_timeout();
  member sqlir.member := federation.members[1];
  answer record;
  answered bigint[];
  texts text[];
  shard sqlir.shard;
  suspects sqlir.shard[];
  replies sqlir.reply[];
  place int;
  detail text;
  context text;
begin
  member.index := sqlir.shard_prefix(federation.name);
  request.stats := null;
  request.segments := null;
  -- BEGIN and COMMIT would be two more round trips, and only hand on an isolation level or a SET LOCAL. A transaction
  -- that has begun on a worker stays in use.
  if current_setting('transaction_isolation') = 'read committed' and current_setting('citus.propagate_set_commands') = 'none' then
    perform set_config('citus.select_opens_transaction_block', 'off', true);
  end if;
  -- A connection that Citus does not keep would compile and plan all of an index's functions for this one search.
  perform set_config('citus.max_adaptive_executor_pool_size',
    least(pool_size, greatest(current_setting('citus.max_cached_conns_per_worker')::int, 1))::text, true);
  begin
    -- Citus cannot make the generic plan that parameters would get here.
    for answer in execute format(
      'select a.name, sqlir.serve_shard(a.name, %L, %L, %L, %L, %L, %L) as reply from (%s) a (name)',
      member, request, sqlir.in_milliseconds(sqlir.shard_timeout()), current_setting('timezone'), current_setting('datestyle'), current_setting('intervalstyle'),
      case
        -- An aggregate gives a row, although the anchor's has another value.
        when federation.is_routed then format('select %L::text, count(*) from %s where value = %L', federation.shards[1].index, federation.anchor, federation.scope)
        else format('select tableoid::regclass::text from %s', federation.anchor)
      end)
    loop
      answered := answered || sqlir.anchor_shard(answer.name);
      texts := texts || answer.reply;
    end loop;
  exception when others or query_canceled then
    get stacked diagnostics detail = pg_exception_detail, context = pg_exception_context;
    context := concat(sqlerrm, ' ', replace(context, E'\n', ' '), ' ');
    -- A connection that was ended mostly tells in which shard's functions. Else Citus names only the node. If that is
    -- down, any of its shards is to blame; if it was slow, one of them is.
    select array_agg(c.shard) into suspects
    from (
      select s as shard
      from unnest(federation.shards) s, array_position(array[s.index = detail, strpos(context, s.index || '.') > 0, strpos(context, s.server || ' ') > 0], true) clue
      where clue is not null
      order by clue
      fetch first row with ties
    ) c;
    if suspects is not null then
      shard := suspects[1];
      if clock_timestamp() > deadline then
        shard.partition := (select string_agg(s.partition, ' or ' order by s.partition) from unnest(suspects) s where s.server = shard.server);
      end if;
      perform sqlir.blame(federation.name, shard, sqlstate, sqlerrm, deadline);
    end if;
    raise;
  end;
  perform set_config('citus.select_opens_transaction_block', opens_blocks, true), set_config('citus.max_adaptive_executor_pool_size', pool_size::text, true);
  foreach shard in array federation.shards loop
    place := array_position(answered, sqlir.anchor_shard(shard.index));
    if place is null then
      perform sqlir.blame(federation.name, shard, '55000', format('it is new, or has just been split: run `sqlir maintain %s`', federation.name));
    elsif not starts_with(texts[place], '(') then
      perform sqlir.blame(federation.name, shard, left(texts[place], 5), substr(texts[place], 6));
    end if;
    replies := replies || cast(texts[place] as sqlir.reply);
  end loop;
  return replies;
end
$$;
