{% import "index/macros.sql" as m with context %}
{% set pending = (store ~ ".pending") | literal %}
-- A long transaction keeps flushed entries from being vacuumed, and every search and flush would step over them all.
-- So a scope's newest segment holds a floor: whoever sees that segment sees no pending entry with a lower id.

-- Ids are not committed in order. The merger notes the last id and who may still hold earlier ones; once all of those
-- have ended, its next statement sees every entry up to that id. The caller holds the merger's lock.
create function {{ store }}.raise_floor(the_scope {{ scope.type }}) returns void
language plpgsql as {% filter body %}
declare
  last_id bigint;
  writers text[];
  merger {{ store }}.merger;
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    return;
  end if;
  select * into merger from {{ store }}.merger where id;
  -- Reading pg_locks briefly stops everyone who takes a lock.
  if merger.merges % 4 = 0 then
    last_id := pg_sequence_last_value(pg_get_serial_sequence({{ pending }}, 'id'));
    -- A transaction changes its name when it is prepared, so any prepared one may be a noted one.
    writers := array(
      select case when l.pid is null then 'prepared' else l.virtualtransaction end
      from pg_locks l
      where l.relation = {{ pending }}::regclass and l.mode = 'RowExclusiveLock' and l.pid is distinct from pg_backend_pid());
    if not writers && (merger.noted_writers || 'prepared'::text) then
      update {{ store }}.merger
      set complete_id = coalesce(case when writers = '{}' then last_id else noted_id end, 0), noted_id = last_id, noted_writers = writers
      where id
      returning * into merger;
    end if;
  end if;
  update {{ store }}.segments s
  set floor = least(merger.complete_id + 1, (
    select min(p.id) from {{ store }}.pending p where {{ m.above_floor("p", "the_scope") | indent(6) }}))
  where s.id = (select max(newest.id) from {{ store }}.segments newest where {{ m.in_scope("newest", "the_scope") }});
end
{% endfilter %};
