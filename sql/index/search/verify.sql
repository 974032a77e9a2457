{% import "index/macros.sql" as m with context %}
-- Raises an error if the index could give a stale answer. Else tells whether the caller sees all of the source.
create or replace function {{ ix }}._verify() returns boolean
language plpgsql stable as {% filter body %}
declare
  state record;
begin
  -- This locks the source before any table that TRUNCATE would want.
  select s.is_ready, s.sees_all, s.server_version, s.analyzer_fingerprint, s.source, s.partitions,
    s.partitions <> '{}' or exists (select from pg_catalog.pg_inherits i where i.inhparent = s.source) as has_partitions
  into state
  from {{ ix }}._open_state s
  where s.format = {{ format }};
  if not found then
    raise exception 'the index "%" was made after this transaction began: run the transaction again', {{ index.name | literal }}
      using errcode = 'serialization_failure';
  elsif not state.is_ready then
    perform sqlir.refuse_stale({{ index.name | literal }}, 'its build has not finished');
  end if;
  if state.server_version <> current_setting('server_version_num')::int / 10000 then
    if state.analyzer_fingerprint <> sqlir.analyzer_fingerprint({{ analyzer }}) then
      perform sqlir.refuse_stale({{ index.name | literal }}, 'this server stems words differently from the one that built it');
    end if;
  end if;
  if state.has_partitions then
    if state.partitions <> sqlir.partitions(state.source) then
      perform sqlir.refuse_stale({{ index.name | literal }}, 'the partitions of its table have changed');
    end if;
  end if;
  return state.sees_all;
end
{% endfilter %};
