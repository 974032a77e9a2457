-- A page asks for the same leaves for each of its rows, and a prefix or a typo takes as long to expand as a search. So
-- the last answer is kept in settings, until the transaction ends.

-- All that an answer depends on, for a caller who sees every row. Null where none may be kept: a snapshot does not tell
-- the transaction's own writes, and the caller of a security definer function could read the settings.
-- A standby's snapshots list no running transactions, so there an answer serves one statement.
create or replace function sqlir.marking_request(arguments text) returns text
language sql stable as $$
  select case
    when pg_current_xact_id_if_assigned() is null and current_user = coalesce(nullif(current_setting('role'), 'none'), session_user)
    then concat(pg_current_snapshot(), arguments, case when pg_is_in_recovery() then statement_timestamp() end)
  end
$$;

create or replace function sqlir.remembered_leaves(request text) returns sqlir.clause[]
language sql stable as $$
  select case when current_setting('sqlir.marking', true) = request collate "C" then current_setting('sqlir.marked')::sqlir.clause[] end
$$;

create or replace function sqlir.remember_leaves(request text, leaves sqlir.clause[]) returns sqlir.clause[]
language plpgsql stable as $$
begin
  if request is not null then
    perform set_config('sqlir.marking', request, true), set_config('sqlir.marked', leaves::text, true);
  end if;
  return leaves;
end
$$;
