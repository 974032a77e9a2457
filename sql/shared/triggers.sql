-- The triggers through which an index sees every write to its source.

create or replace function sqlir.wanted_triggers(source regclass)
returns table (relation regclass, suffix text, fires "char", definition text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  -- Statement triggers analyse in batches, but miss writes that are aimed at another table of a hierarchy.
  with kind as (
    select c.relkind = 'r' and not exists (select from pg_inherits where inhrelid = source) as stands_alone
    from pg_class c where c.oid = source
  )
  select source, t.suffix, t.fires::"char", t.definition
  from kind, (values
    (true, 'insert', 'O', 'after insert on %s referencing new table as new_rows'),
    (true, 'update', 'O', 'after update on %s referencing old table as old_rows new table as new_rows'),
    (true, 'delete', 'O', 'after delete on %s referencing old table as old_rows'),
    -- Logical replication fires row triggers only. The condition holds even after ENABLE TRIGGER ALL.
    (true, 'replica', 'R', 'after insert or update or delete on %s for each row '
      'when (current_setting(''session_replication_role'') = ''replica'')'),
    -- It never fires, but PostgreSQL refuses to make a table that has it a partition or a child.
    (true, 'alone', 'O', 'after delete on %s referencing old table as old_rows for each row when (false)'),
    (false, 'row', 'A', 'after insert or update or delete on %s for each row')
  ) t (stands_alone, suffix, fires, definition)
  where t.stands_alone = kind.stands_alone
  union all
  select source, 'truncate', 'A', 'after truncate on %s'
$$;

create or replace function sqlir.add_triggers(source regclass, prefix text, handler regprocedure) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  wanted record;
begin
  for wanted in select * from sqlir.missing_triggers(source, prefix, handler) loop
    execute format('create or replace trigger %I %s execute function %s',
      prefix || wanted.suffix, format(wanted.definition, wanted.relation), handler);
    execute format('alter table %s enable %s trigger %I',
      wanted.relation, case wanted.fires when 'A' then 'always' when 'R' then 'replica' end, prefix || wanted.suffix);
  end loop;
end
$$;

-- Those that are absent, disabled or set to fire at other times.
create or replace function sqlir.missing_triggers(source regclass, prefix text, handler regprocedure)
returns table (relation regclass, suffix text, fires "char", definition text)
language sql stable set search_path = pg_catalog, pg_temp as $$
  select * from sqlir.wanted_triggers(source) w
  where not exists (
    select from pg_trigger t
    where t.tgrelid = w.relation and t.tgname = prefix || w.suffix and t.tgfoid = handler and t.tgenabled = w.fires)
$$;
