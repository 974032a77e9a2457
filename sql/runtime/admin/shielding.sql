-- A store takes rows only from its own index's write path.
--
-- A data-only restore, or a subscription to all tables, brings both a table's rows and those of its index's store. The
-- triggers on the table index the former, so the latter would count everything twice, or collide with what is there.
-- They are dropped as they arrive. A full restore makes triggers after it has loaded the data, and so keeps the store.

create or replace function sqlir.drop_copied_row() returns trigger
language plpgsql as $$
begin
  -- Restores and replication run with an empty search_path, and most other copying tools as a replica or through COPY.
  if pg_catalog.current_setting('search_path') = '' or pg_catalog.current_setting('session_replication_role') = 'replica'
    or pg_catalog.current_query() ~* '^[[:space:]]*copy'
  then
    return null;
  end if;
  return case tg_op when 'DELETE' then old else new end;
end
$$;

-- The write path is known by its search_path, so its rows cost no call. `declared` holds what a user said, and is copied.
create or replace function sqlir.shield_store(store regnamespace) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  t record;
begin
  for t in
    select c.oid::regclass as relation, wanted.*
    from pg_class c,
      (values
        ('drop_copied_row', 'before insert or update or delete', 'row', 'sqlir.drop_copied_row'),
        ('on_truncate', 'after truncate', 'statement', format('%s.on_truncate', store))
      ) wanted (name, event, level, handler)
    where c.relnamespace = store and c.relkind = 'r' and c.relpersistence = 'p' and c.relname <> 'declared'
      and not exists (select from pg_trigger own where own.tgrelid = c.oid and own.tgname = wanted.name and own.tgenabled = 'A')
  loop
    execute format(
      'create or replace trigger %1$I %2$s on %3$s for each %4$s when (current_setting(''search_path'') <> %5$L) execute function %6$s();
       alter table %3$s enable always trigger %1$I',
      t.name, t.event, t.relation, t.level, current_setting('search_path'), t.handler);
  end loop;
end
$$;

-- pg_read_all_data gives its members every table, but no row that a policy hides. So a store has row-level security, and
-- no policy, if its source has. It has none otherwise, as pg_dump would refuse such a role.
create or replace function sqlir.conceal_store(store regnamespace, is_wanted boolean) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  relation regclass;
begin
  -- `requests` never has a committed row, and cannot be altered by its own trigger.
  for relation in
    select c.oid from pg_class c where c.relnamespace = store and c.relkind = 'r' and c.relrowsecurity <> is_wanted and c.relname <> 'requests'
  loop
    execute format('alter table %s %s row level security', relation, case when is_wanted then 'enable' else 'disable' end);
  end loop;
  if found then
    -- Until now that role could read the access token.
    execute format('delete from %1$s.access_token where true; insert into %1$s.access_token default values', store);
  end if;
end
$$;
