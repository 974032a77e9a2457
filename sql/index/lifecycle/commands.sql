{% import "index/macros.sql" as m with context %}
create function {{ ix }}.rebuild() returns void
language sql as {% filter body %}
  select sqlir.rebuild_index({{ index.name | literal }})
{% endfilter %};
{{ m.describe("function", "rebuild", "reads the whole table again, and puts missing triggers back") }}

-- For sqlir.check_index, on a standby.
create function {{ store }}.check_as_owner() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as {% filter body %}
  select coalesce(json_agg(c), '[]') from {{ store }}.check() c
{% endfilter %};
