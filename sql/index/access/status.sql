-- The index's line in sqlir.status. `name` is that of its schema today.
create function {{ store }}.status(name text) returns jsonb
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  stale constant regclass[] := {{ store }}.stale_partitions();
  health constant text := sqlir.health(name, {{ store | literal }}, stale);
begin
  return (
    select jsonb_build_object('rows', s.documents + p.documents, 'segments', s.segments, 'pending', p.entries, 'health', health)
    from (select coalesce(sum(s.documents), 0) as documents, count(*) as segments from {{ store }}.segments s
      where s.partition <> all (stale)) s,
      (select coalesce(sum(p.sign), 0) as documents, count(*) as entries from {{ store }}.pending p where p.partition <> all (stale)) p);
end
{% endfilter %};
