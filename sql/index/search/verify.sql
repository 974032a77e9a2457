{% import "index/macros.sql" as m with context %}
{% set state %}
select s.is_ready, s.sees_all, s.server_version = current_setting('server_version_num')::int / 10000 as is_same_server,
  s.trigger_modes = {{ m.trigger_modes("s.source") | indent(2) }} as is_watched,
  c.relpersistence = 'p' as is_logged, c.relkind = 'p' as is_partitioned, c.relhassubclass as may_have_children,
  case
    when s.derivation is null or s.derivation = {{ m.derivation("false") }} then true
    else s.written_derivation is not distinct from {{ m.derivation("true") }}
  end as is_derived_alike
into state
from {{ ix }}._open_state s left join pg_catalog.pg_class c on c.oid = s.source
where s.format = {{ format }}
{%- endset %}
-- Why the index could give a stale answer. Null if it cannot.
create function {{ ix }}._fault() returns text
language plpgsql stable as {% filter body %}
declare
  state record;
begin
  {{ state | indent(2) }};
  if not found then
    if not exists (select from pg_catalog.pg_class c where c.oid = {{ (ix ~ "._state") | literal }}::regclass) then
      raise exception 'the index "%" was made after this transaction began: run the transaction again', {{ index.name | literal }}
        using errcode = 'serialization_failure';
    end if;
    return 'it was restored without its data';
  elsif not state.is_ready then
    return 'its build has not finished, or it has missed writes';
  elsif not state.is_watched then
    return 'its triggers were disabled or dropped, and it may have missed writes';
  elsif not state.is_logged then
    return 'its table is unlogged, and loses its rows in a crash';
  elsif not state.is_derived_alike then
    return 'a function or a generated column that it reads was redefined';
  elsif not state.is_same_server then
    if (select s.analyzer_fingerprint from {{ ix }}._open_state s) <> sqlir.analyzer_fingerprint({{ analyzer }}) then
      return 'this server stems words differently from the one that built it';
    end if;
  end if;
  if state.is_partitioned then
    return {{ ix }}._partition_fault();
  end if;
  return (
    select 'its table has inheritance children, whose writes it does not see' from {{ ix }}._open_state s
    where exists (select from pg_catalog.pg_inherits i where i.inhparent = s.source));
end
{% endfilter %};

-- Raises an error if the index could give a stale answer. Else tells whether the caller sees all of the source.
create or replace function {{ ix }}._verify() returns boolean
language plpgsql stable as {% filter body %}
declare
  state record;
  fault text;
begin
  -- This locks the source before any table that TRUNCATE would want.
  {{ state | indent(2) }};
  if (state.is_ready and state.is_watched and state.is_logged and state.is_derived_alike and state.is_same_server) is not true
    or state.may_have_children and not state.is_partitioned
  then
    fault := {{ ix }}._fault();
  elsif state.is_partitioned then
    fault := {{ ix }}._partition_fault();
  end if;
  if fault is not null then
    perform sqlir.refuse_stale({{ index.name | literal }}, fault);
  end if;
  return state.sees_all;
end
{% endfilter %};
