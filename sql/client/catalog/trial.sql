{% import "runtime/lifecycle/macros.sql" as catalog %}
{% set runner %}{{ schema }}.sqlir_runner{% endset %}
-- Runs a script with the rights of a table's owner only. There may be no index and no runtime yet.
create function {{ schema }}.run() returns boolean
language plpgsql set search_path from current as {% filter body %}
begin
  execute {{ script | literal }};
  return true;
end
{% endfilter %};
create materialized view {{ runner }} as select {{ schema }}.run() with no data;
grant all on schema {{ schema }} to {{ owner | ident }};
grant execute on function {{ schema }}.run to {{ owner | ident }};
{{ catalog.refresh_as(runner, owner | ident) }};
