-- Compresses with lz4, which is several times as quick as pglz, if the server has it. A column that declared it would
-- not restore on a server that has not. The caller must have a SET clause for the setting, which then puts the user's
-- value back on return.
create or replace function sqlir.prefer_lz4() returns void
language plpgsql as $$
begin
  if sqlir.has_lz4() then
    perform set_config('default_toast_compression', 'lz4', true);
  end if;
end
$$;

-- Being immutable, it runs once in a session. Trying lz4 and catching the error would need a savepoint, which fails
-- while Citus is copying rows to other nodes.
create or replace function sqlir.has_lz4() returns boolean
language sql immutable as $$
  select 'lz4' = any (s.enumvals) from pg_catalog.pg_settings s where s.name = 'default_toast_compression'
$$;
