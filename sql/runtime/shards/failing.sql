{% set default_timeout = "30 s" %}
-- Shards that fail or are slow, on either engine.

-- How long a shard may take for a round. 0 is no limit, and gives null.
create or replace function sqlir.shard_timeout() returns interval
language sql stable as $$
  select nullif(coalesce(nullif(pg_catalog.current_setting('sqlir.shard_timeout', true), ''), '{{ default_timeout }}')::interval, '0')
$$;

-- As the value of a setting such as lock_timeout.
create or replace function sqlir.in_milliseconds(patience interval) returns int
language sql immutable parallel safe as $$
  select least(pg_catalog.ceil(1000 * pg_catalog.date_part('epoch', coalesce(patience, '0'))), {{ 2 ** 31 - 1 }})::int
$$;

-- Lowers a timeout for the rest of the transaction. 0 is no limit.
create or replace function sqlir.lower_timeout(setting text, milliseconds int) returns text
language sql as $$
  select case when milliseconds > 0 and pg_catalog.current_setting(setting)::interval not between '1 ms' and milliseconds * interval '1 ms'
    then pg_catalog.set_config(setting, milliseconds::text, true)
  end
$$;

-- Raises a shard's error under the shard's name. One that comes after `deadline` is how the shard was stopped.
create or replace function sqlir.blame(name text, shard sqlir.shard, code text, message text, deadline timestamptz default null) returns void
language plpgsql stable as $$
begin
  if clock_timestamp() > deadline then
    code := '57014';
    message := format('no answer within sqlir.shard_timeout, which is %s', sqlir.shard_timeout());
  elsif code = '3F000' or code = '42883' and message ~ 'sqlir_' then
    code := '55000';
    message := format('it has no index of this release: run `sqlir maintain %s`', name);
  end if;
  -- The shard knows its index by another name, and the coordinator's commands reach it.
  raise exception 'the % of the index "%": %', concat_ws(' on the ', 'shard ' || shard.partition, 'server "' || shard.server || '"'), name,
    replace(message, shard.index, name) using errcode = code;
end
$$;
