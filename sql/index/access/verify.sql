{% import "index/macros.sql" as m with context %}
{% set is_same_server = "s.server_version = current_setting('server_version_num')::int / 10000" %}
{% set is_watched = "s.trigger_modes = " ~ m.trigger_modes("s.source") %}
{% set is_derived_alike %}
case
  when s.derivation is null or s.derivation = {{ m.derivation("false") }} then true
  else s.written_derivation is not distinct from {{ m.derivation("true") }}
end
{%- endset %}
{% set state %}
from {{ ix }}._state s left join pg_catalog.pg_class c on c.oid = s.source
where s.format = {{ format }}
{%- endset %}
-- Why the index could give a stale answer. Null if it cannot.
create function {{ ix }}._fault() returns text
language plpgsql stable as {% filter body %}
declare
  state record;
begin
  select s.is_ready, {{ is_same_server }} as is_same_server,
    {{ is_watched | indent(4) }} as is_watched,
    c.relpersistence = 'p' as is_logged, c.relkind = 'p' as is_partitioned,
    {{ is_derived_alike | indent(4) }} as is_derived_alike
  into state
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
    if (select s.analyzer_fingerprint from {{ ix }}._state s) <> sqlir.analyzer_fingerprint({{ analyzer }}) then
      return 'this server stems words differently from the one that built it';
    end if;
  end if;
  if state.is_partitioned then
    return {{ ix }}._partition_fault();
  end if;
  return (
    select 'its table has inheritance children, whose writes it does not see' from {{ ix }}._state s
    where exists (select from pg_catalog.pg_inherits i where i.inhparent = s.source));
end
{% endfilter %};

-- Raises an error if the index could give a stale answer. Else tells whether the caller sees all of the source.
create or replace function {{ ix }}._verify() returns boolean
language plpgsql stable as {% filter body %}
declare
  sees_all boolean;
  is_plainly_sound boolean;
  fault text;
begin
  -- This locks the source before any table that TRUNCATE would want.
  select s.sees_all, c.relkind = 'r' and not c.relhassubclass and s.is_ready
    and {{ is_same_server }} and c.relpersistence = 'p'
    and {{ is_watched | indent(4) }}
    and {{ is_derived_alike | indent(4) }}
  into sees_all, is_plainly_sound
  {{ state | indent(2) }};
  if is_plainly_sound then
    return sees_all;
  end if;
  fault := {{ ix }}._fault();
  if fault is not null then
    perform sqlir.refuse_stale({{ index.name | literal }}, fault);
  end if;
  return sees_all;
end
{% endfilter %};
