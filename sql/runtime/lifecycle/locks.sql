-- Taking turns with other commands, and with the writers and searchers of a source.

-- Rebuilds, upgrades and drops of one index take turns. This lock stops neither searches nor writers. It is on the one
-- table that an index keeps for its whole life.
create or replace function sqlir.hold_index(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  deferred text;
begin
  execute format('lock table %I.synonyms in share update exclusive mode', name);
  -- A write in this transaction may have left work for the commit. Until that is done, its table cannot be altered or dropped.
  for deferred in
    select format('%s.%I', c.connamespace::regnamespace, c.conname) from pg_constraint c
    where c.contype = 't' and c.connamespace = (select s.relnamespace from pg_class s where s.oid = to_regclass(sqlir.stored(name, 'state')))
  loop
    execute format('set constraints %1$s immediate; set constraints %1$s deferred', deferred);
  end loop;
exception when undefined_table or invalid_schema_name then
  raise exception 'there is no index "%": another session has just dropped it', name using errcode = 'undefined_object';
end
$$;

-- Runs statements that take locks, all or none. Others queue behind a session that waits for a lock, so this waits
-- briefly and often. The caller's lock_timeout limits the whole wait.
create or replace function sqlir.lock_patiently(name text, statements text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  callers_timeout constant interval := current_setting('lock_timeout');
  patience constant interval := coalesce(nullif(callers_timeout, '0'), '10 min');
  deadline constant timestamptz := clock_timestamp() + patience;
  -- Less than the default deadlock_timeout, so that no writer or search is ever the one to give way.
  longest_attempt constant interval := least(patience, '400 ms');
  pause constant interval := '300 ms';
  attempt_ends timestamptz;
  statement text;
begin
  loop
    attempt_ends := clock_timestamp() + longest_attempt;
    begin
      foreach statement in array statements loop
        perform set_config('lock_timeout', greatest(1, 1000 * extract(epoch from attempt_ends - clock_timestamp()))::int::text, true);
        execute statement;
      end loop;
      perform set_config('lock_timeout', (1000 * extract(epoch from callers_timeout))::int::text, true);
      return;
    exception when lock_not_available or deadlock_detected then
      -- Others take this lock before one that we held, so next time we do too.
      statements := statement || array_remove(statements, statement);
    end;
    if clock_timestamp() > deadline then
      raise exception 'a transaction keeps the table of % locked: end it, and try again', name using errcode = 'object_in_use';
    end if;
    perform pg_sleep_for(pause);
  end loop;
end
$$;

-- Locks these indexes, their tables and the caller's views on them. Nobody else reads or writes any from here on.
create or replace function sqlir.seize(variadic names text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  tables text;
  statements text[];
begin
  -- In the order in which a query locks them.
  with relations (place, id) as (
    select 1, d.id from unnest(names) name, sqlir.dependents(name) d where d.catalog = 'pg_class'::regclass and d.description ^@ 'view '
    union
    select 3, sqlir.source_of(name)::oid from unnest(names) name
    union
    select 3, t.tgrelid from unnest(names) name, pg_proc f join pg_trigger t on t.tgfoid = f.oid
    where f.pronamespace = sqlir.store_of(name) and f.proname = 'on_related_write'
    union
    select case when o.kind = 'view' and not o.is_private then 2 else 4 end, o.id
    from unnest(names) name, sqlir.index_objects(name) o where o.is_ours and o.kind in ('view', 'table')
  )
  select string_agg(c.oid::regclass::text, ', ' order by r.place, c.oid) filter (where c.relkind <> 'v'),
    array_agg(
      -- LOCK on a view would lock all that it reads.
      case c.relkind when 'v' then format('alter view %s owner to %s', c.oid::regclass, c.relowner::regrole)
        else format('lock table %s in access exclusive mode', c.oid::regclass) end
      order by r.place, c.oid)
  into tables, statements
  from relations r join pg_class c on c.oid = r.id
  where pg_has_role(c.relowner, 'usage');
  -- Autovacuum gives way only to those who wait longer than lock_patiently does. Nobody queues behind this lock.
  execute format('lock table %s in share update exclusive mode', tables);
  perform sqlir.lock_patiently(names[1], statements);
end
$$;

-- Gives the statements that are running now a moment to end, since they may have looked up a function that is about to go.
-- That makes no sense in a transaction that has changed something, for which they may be waiting.
create or replace function sqlir.let_statements_end() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  deadline constant timestamptz := clock_timestamp() + interval '1 s';
  running constant text[] := array(
    select l.virtualxid from pg_locks l join pg_stat_activity a using (pid)
    where l.locktype = 'virtualxid' and l.pid <> pg_backend_pid() and a.datname = current_database() and a.usesysid is not null);
begin
  while pg_current_xact_id_if_assigned() is null and clock_timestamp() < deadline
    and exists (select from pg_locks l where l.virtualxid = any (running))
  loop
    perform pg_sleep(0.01);
  end loop;
end
$$;
