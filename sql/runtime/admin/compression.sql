-- Compresses with lz4, which is several times as quick as pglz, if the server has it. A column that declared it would
-- not restore on a server that has not. The caller must have a SET clause for the setting, which then puts the user's
-- value back on return.
create or replace function sqlir.prefer_lz4() returns void
language plpgsql as $$
begin
  perform set_config('default_toast_compression', 'lz4', true);
exception when invalid_parameter_value then
  null;
end
$$;
