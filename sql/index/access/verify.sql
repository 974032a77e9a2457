{% import "index/macros.sql" as m with context %}
{% import "index/write/guard_macros.sql" as g with context %}
{# Searches that read more than this to compare the index with its table say so. #}
{% set quiet_bytes = 2 ** 23 %}
-- Why the index could give a stale answer, and the remedy. Null if it cannot. Searches, `health` and `check` all ask
-- this function. Its answer tells nothing about any row.
create function {{ ix }}._fault() returns text
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
{{ m.steady_plans() }}
as {% filter body %}
declare
  name constant text := {{ index.name | literal }};
  source constant regclass := (select t.source from {{ store }}.source_table t);
  successor regclass;
  cause text;
  bytes numeric;
begin
  if not exists (select from pg_class c where c.oid = {{ (store ~ ".state") | literal }}::regclass) then
    raise exception 'the index "%" was made after this transaction began: run the transaction again', name
      using errcode = 'serialization_failure';
  elsif exists (select from {{ store }}.state s where not s.is_ready) then
    cause := 'its build has not finished, it has missed writes, or only part of it was restored';
  elsif {{ store }}.is_settled() then
    return null;
  else
{% if index.links %}
    cause := sqlir.displaced_link(name, {{ store }}.linked_tables(), array[{{ index.links | map(attribute="join.source") | map("literal") | join(", ") }}]);
{% endif %}
    successor := sqlir.successor(source, {{ index.source | literal }});
    if successor is not null then
      return format('its table was renamed to %s, and another is now called %s: run `sqlir rebuild %s` to index that one, or `sqlir alter %3$s --table %1$s` to stay',
        source, successor, name);
    elsif cause is not null then
      return cause;
    elsif {{ store }}.stems_differently() then
      cause := 'this server stems words differently from the one that built it';
    else
      select (array_agg(c.fault) filter (where c.fault is not null))[1], sum(c.bytes_read) into cause, bytes
      from {{ store }}.compare_relations(null) c;
    end if;
  end if;
  if cause is null and bytes > {{ quiet_bytes }} then
    raise warning 'each search compares the index "%" with rows that may have changed unseen: run `sqlir maintain %`', name, name;
  end if;
  return cause || format(': run `sqlir rebuild %s`', name);
end
{% endfilter %};

-- Raises an error if the index could give a stale answer. Else tells whether the caller sees all of the source.
create or replace function {{ ix }}._verify() returns boolean
language plpgsql stable as {% filter body %}
declare
  sees_all boolean;
  is_sound boolean;
  fault text;
begin
  -- This is all that the search of an unchanged, unpartitioned table pays. It also locks the source, before any table
  -- that TRUNCATE would want.
  select s.sees_all, s.is_ready and '{t}' = array(
      select k.is_sound and (
        select k.catalog_fingerprint = {{ g.table_fingerprint("c", "k") | indent(8) }}
        from pg_catalog.pg_class c
        where c.oid = s.source and c.relkind = 'r')
      from {{ ix }}._guard k)
  into sees_all, is_sound
  from {{ ix }}._state s;
  if is_sound is not true then
    fault := {{ ix }}._fault();
    if fault is not null then
      raise exception 'the index "%" cannot be searched, because %', {{ index.name | literal }}, fault
        using errcode = 'object_not_in_prerequisite_state';
    end if;
  end if;
  return sees_all;
end
{% endfilter %};
