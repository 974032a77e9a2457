-- Runs a script with the rights of a table's owner only, as runtime/lifecycle/owners.sql does, but needs no runtime.
create function {{ schema }}.run() returns boolean
language plpgsql set search_path from current as {% filter body %}
begin
  execute {{ script | literal }};
  return true;
end
{% endfilter %};
create materialized view {{ schema }}.sqlir_runner as select {{ schema }}.run() with no data;
grant all on schema {{ schema }} to {{ owner | ident }};
grant execute on function {{ schema }}.run to {{ owner | ident }};
alter materialized view {{ schema }}.sqlir_runner owner to {{ owner | ident }};
refresh materialized view {{ schema }}.sqlir_runner;
