-- The triggers through which an index sees every write to its source.
--
-- None has the ordinary mode, in which a trigger would miss the writes of a replica.

-- Statement triggers analyse in batches, but miss writes that are aimed at another table of a hierarchy.
create or replace function sqlir.trigger_kind(source regclass) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case
    when relkind = 'p' then 'partitioned' when exists (select from pg_inherits where inhrelid = source) then 'child' else 'plain'
  end
  from pg_class where oid = source
$$;

create or replace function sqlir.wanted_triggers(wanted_kind text)
returns table (suffix text, mode "char", event text, condition text, arguments text)
language sql stable as $$
  with conditions (is_local, is_replica) as (
    values ('current_setting(''session_replication_role'') <> ''replica''', 'current_setting(''session_replication_role'') = ''replica''')
  )
  select t.suffix, t.mode::"char", t.event, t.condition, t.arguments
  from conditions, lateral (values
    ('plain', 'insert', 'A', 'insert on %s referencing new table as new_rows', is_local, ''),
    ('plain', 'update', 'A', 'update on %s referencing old table as old_rows new table as new_rows', is_local, ''),
    ('plain', 'delete', 'A', 'delete on %s referencing old table as old_rows', is_local, ''),
    -- Logical replication fires row triggers only.
    ('plain', 'replica', 'R', 'insert or update or delete on %s for each row', is_replica, ''),
    -- It never fires, but PostgreSQL refuses to make a table that has it a partition or a child.
    ('plain', 'alone', 'R', 'delete on %s referencing old table as old_rows for each row', 'false', ''),
    ('child', 'row', 'A', 'insert or update or delete on %s for each row', 'true', ''),
    ('partitioned', 'row', 'A', 'insert or update or delete on %s for each row', 'true', 'partitioned'),
    (wanted_kind, 'truncate', 'A', 'truncate on %s', 'true', '')
  ) t (kind, suffix, mode, event, condition, arguments)
  where t.kind = wanted_kind
$$;

-- Whether the source has a full set of triggers. A table that has left its parent keeps those of a child, which work.
create or replace function sqlir.has_triggers(source regclass, handler oid) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
  return exists (
    select from unnest('{plain,child}'::text[]) kind, sqlir.wanted_triggers(kind) w
    group by kind
    having bool_and(exists (
      select from pg_trigger t
      where t.tgrelid = source and t.tgfoid = handler and t.tgenabled = w.mode and t.tgname like '%' || w.suffix)));
end
$$;

-- Gives the source exactly the triggers that the index needs.
create or replace function sqlir.set_triggers(name text, prefix text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source constant regclass := sqlir.source_of(name);
  handler constant regproc := format('%s.on_write', sqlir.store_of(name));
  t record;
begin
  perform sqlir.show_shard_to_triggers(name);
  for t in
    select tgname from pg_trigger
    where tgrelid = source and tgfoid = handler and tgname not in (select prefix || w.suffix from sqlir.wanted_triggers(sqlir.trigger_kind(source)) w)
  loop
    execute format('drop trigger %I on %s', t.tgname, source);
  end loop;
  for t in
    select w.*, prefix || w.suffix as name, own.oid is not null as is_there
    from sqlir.wanted_triggers(sqlir.trigger_kind(source)) w
    left join pg_trigger own on own.tgrelid = source and own.tgfoid = handler and own.tgname = prefix || w.suffix
    where own.oid is null or exists (select from pg_trigger c where c.tgfoid = handler and c.tgname = own.tgname and c.tgenabled <> w.mode)
  loop
    if not t.is_there then
      -- Naming the view makes DROP COLUMN ... CASCADE take the trigger along with it, so that writes go on.
      execute format('create trigger %I after %s when (%s and %L::regclass is not null) execute function %s(%s)',
        t.name, format(t.event, source), t.condition, format('%s.source_versions', sqlir.store_of(name)), handler, t.arguments);
    end if;
    execute format('alter table %s enable %s trigger %I', source, case t.mode when 'A' then 'always' else 'replica' end, t.name);
  end loop;
end
$$;
