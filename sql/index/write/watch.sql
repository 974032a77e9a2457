{% import "index/write/guard_macros.sql" as g with context %}
-- Adds the triggers, or puts them back. With `is_current` the caller vouches that the index agrees with its source.
create function {{ store }}.watch(is_current boolean default false) returns void
language plpgsql set search_path = pg_catalog, pg_temp as {% filter body %}
begin
  perform sqlir.watch({{ index.name | literal }}, {{ trigger_prefix | literal }}, {{ g.linked_tables() }}, is_current);
  if is_current then
    perform {{ store }}.settle_relations(0, true);
  end if;
end
{% endfilter %};

-- Part of a store is no use: without its postings, say, an index would agree with its table and find nothing. So
-- when somebody truncates one of its tables, all are emptied.
create or replace function {{ store }}.on_truncate() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  shielded regclass;
begin
  for shielded in
    select c.oid from pg_trigger t join pg_class c on c.oid = t.tgrelid
    where t.tgname = 'on_truncate' and c.relnamespace = {{ store | literal }}::regnamespace and tg_table_schema = {{ store_name | literal }}
  loop
    execute format('delete from %s where true', shielded);
  end loop;
  return null;
end
{% endfilter %};
