{% import "index/macros.sql" as m with context %}
-- While any snapshot is open, flushed entries cannot be vacuumed, and every search and flush would step over them all.
-- So a flush leaves a low-water mark: the transactions that can still have entries in the scope. They are those in
-- `writers`, and all after the last of these. It names those that have entries left and those that are still running,
-- whose entries may yet appear. A mark commits with its flush, so any mark that a snapshot sees is true for it.

-- A scope's entries, from its mark on. It is inlined.
create function {{ store }}.pending_of(the_scope {{ scope.type }}) returns setof {{ store }}.pending
language sql stable as {% filter body %}
  select * from {{ m.pending_of("the_scope", stored) | indent(2) }} p
{% endfilter %};

create function {{ store }}.raise_low_water(the_scope {{ scope.type }}) returns void
language plpgsql as {% filter body %}
declare
  own constant xid8 := pg_current_xact_id();
begin
  with superseded as (
    delete from {{ store }}.low_water w
    where w.ctid = any (array(
      select old.ctid from {{ store }}.low_water old where {{ m.in_scope("old", "the_scope") }} and old.writer <> own
      for update skip locked))
  )
  insert into {{ store }}.low_water (scope, writer, writers)
  select the_scope, own, array(
    select distinct w.writer
    from (
      (select distinct p.writer from {{ store }}.pending_of(the_scope) p)
      union all
      select pg_snapshot_xip(pg_current_snapshot())
      union all
      select open.first
    ) w
    where w.writer <= open.first
    order by w.writer
    limit {{ most_stragglers }})
  from (select least(own, pg_snapshot_xmax(pg_current_snapshot())) as first) open
  on conflict (scope, writer) do update set writers = excluded.writers;
  -- Transaction ids mean nothing on another server. A restored row has a new xmin, and so no longer equals its stamp.
  update {{ store }}.low_water w set stamp = w.xmin where {{ m.in_scope("w", "the_scope") }} and w.writer = own;
end
{% endfilter %};
