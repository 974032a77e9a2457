-- Fingerprints of the catalog. A relation's changes whenever its rows may have changed without reaching the index.
-- agreement.sql says what happens then.
{# Each change to a trigger, such as switching it off or on, writes a new version of its row in the catalog. Within one
   transaction only the ctid tells those apart. #}
{% set trigger_version = "t.oid, t.xmin, t.ctid" %}

-- The user's functions and generated columns that decide what the view `reader` gives. Null if there are none.
create or replace function sqlir.derivation(reader regclass) returns oid[]
language plpgsql stable set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
  return (
    with recursive used (catalog, id) as (
      select r.tableoid, r.oid from pg_rewrite r where r.ev_class = reader
      union
      select next.*
      from used u,
      lateral (
        select e.tableoid, e.oid
        from pg_depend d
        join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid and a.attgenerated <> ''
        join pg_attrdef e on e.adrelid = a.attrelid and e.adnum = a.attnum
        where u.catalog = 'pg_rewrite'::regclass and d.classid = u.catalog and d.objid = u.id and d.refclassid = 'pg_class'::regclass
        union all
        select f.tableoid, f.oid
        from pg_proc f
        where f.pronamespace not in ('pg_catalog'::regnamespace, 'sqlir'::regnamespace) and f.oid = any (array(
          select d.refobjid from pg_depend d where d.classid = u.catalog and d.objid = u.id and d.refclassid = 'pg_proc'::regclass
          union all
          -- PostgreSQL does not record what a body in a string calls, so each name before a parenthesis counts.
          select called.oid
          from pg_proc caller, regexp_matches(caller.prosrc, '([[:alnum:]_]+)"?[[:space:]]*[(]', 'g') word, pg_proc called
          where caller.tableoid = u.catalog and caller.oid = u.id and called.proname in (word[1]::name, lower(word[1])::name)))
      ) next
    )
    select array_agg(u.id) from used u where u.catalog <> 'pg_rewrite'::regclass);
end
$$;

create or replace function sqlir.derivation_fingerprint(derivation oid[]) returns bigint
language plpgsql stable strict set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
  return (
    select bit_xor(hashtextextended(part.definition collate "C", part.id::bigint))
    from (
      select f.oid, concat(f.prosrc, f.prosqlbody) from pg_proc f where f.oid = any (derivation)
      union all
      select e.oid, e.adbin::text from pg_attrdef e where e.oid = any (derivation)
    ) part (id, definition));
end
$$;

-- Where the catalog has the triggers that call `handler`. A changed one is no longer there.
create or replace function sqlir.trigger_rows(handler oid) returns tid[]
language sql stable strict set search_path = pg_catalog, pg_temp set enable_seqscan = on as $$
  select array_agg(t.ctid) from pg_trigger t where t.tgfoid = handler
$$;

-- That of the triggers on related tables, and of what unfit_to_link reads of those tables. Each search pays for it, so
-- it is inlined and finds the triggers without an index. `in_full` adds what changes no row by itself, such as a name.
create or replace function sqlir.links_fingerprint(triggers tid[], in_full boolean) returns table (fingerprint bigint)
language sql stable as $$
  select bit_xor(hash_record_extended(row({{ trigger_version }}),
    -- Once for each table is enough, so with its trigger on TRUNCATE.
    case when t.tgtype = 32 then (
      select hash_record_extended(row(
        c.relowner, c.relpersistence, c.relrowsecurity, c.relforcerowsecurity, sqlir.storage_id(c.reltoastrelid, c.relfilenode),
        case when in_full then c.relname end, case when in_full then c.relnamespace::regnamespace::name end, in_full and c.relhassubclass), 0)
      from pg_catalog.pg_class c
      where c.oid = t.tgrelid) else 0 end))
  from pg_catalog.pg_trigger t
  where t.ctid = any (triggers)
$$;

-- The source and its partitions. A fault is a reason why writes to one would not reach the index, or not last.
--
-- TRUNCATE of the source fires a trigger, but that of a partition does not. So a partition's fingerprint also covers
-- its file, although VACUUM FULL changes that too.
--
-- `others` is the fingerprint of whatever else the source's text comes from.
create or replace function sqlir.watched_relations(source regclass, handler oid, others bigint)
returns table (relation regclass, fingerprint bigint, holds_rows boolean, fault text)
language plpgsql stable
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set enable_seqscan = on as $$
begin
  return query
  select source,
    (select bit_xor(hash_record_extended(row({{ trigger_version }}), 0)) from pg_trigger t where t.tgrelid = source and t.tgfoid = handler)
      # others,
    c.relkind = 'r',
    case
      when not sqlir.has_triggers(source, handler) then 'its triggers were disabled or dropped, and it may have missed writes'
      when c.relpersistence <> 'p' then 'its table is unlogged, and loses its rows in a crash'
      when c.relkind = 'r' and exists (select from pg_inherits i where i.inhparent = source)
      then 'its table has inheritance children, whose writes it does not see'
    end
  from pg_class c
  where c.oid = source;

  return query
  with recursive below (id) as (
    select i.inhrelid from pg_inherits i where i.inhparent = source and not i.inhdetachpending
    union all
    select i.inhrelid from below join pg_inherits i on i.inhparent = below.id and not i.inhdetachpending
  )
  select c.oid::regclass, t.fingerprint, c.relkind = 'r',
    case
      when t.is_enabled is not true then format('its trigger on the partition %s was disabled', c.oid::regclass)
      when c.relkind = 'r' and c.relpersistence <> 'p'
      then format('the partition %s is unlogged, and loses its rows in a crash', c.oid::regclass)
    end
  from below
  join pg_class c on c.oid = below.id and c.relispartition,
  lateral (
    select bit_xor(hash_record_extended(row({{ trigger_version }}, nullif(c.relfilenode, 0)), 0)) as fingerprint,
      bool_and(t.tgenabled = 'A') as is_enabled
    from pg_trigger t
    where t.tgrelid = c.oid and t.tgfoid = handler
  ) t;
end
$$;

-- That of one partition, as above.
create or replace function sqlir.partition_fingerprint(relation oid, handler oid) returns bigint
language plpgsql stable as $$
begin
  return (
    select bit_xor(hash_record_extended(row({{ trigger_version }}, pg_relation_filenode(t.tgrelid)), 0))
    from pg_catalog.pg_trigger t
    where t.tgrelid = relation and t.tgfoid = handler);
end
$$;

-- The fingerprints of all partitions in one, for every search: it locks no partition, and joins nothing.
create or replace function sqlir.partitions_fingerprint(source regclass, handler oid) returns bigint
language plpgsql stable set enable_seqscan = on as $$
begin
  return (
    select coalesce(bit_xor(hash_record_extended(row({{ trigger_version }}, pg_relation_filenode(t.tgrelid)), 0)), 0)
    from pg_catalog.pg_trigger t
    where t.tgfoid = handler and t.tgrelid <> source
    having not exists (select from pg_catalog.pg_inherits i where i.inhdetachpending));
end
$$;

-- The table, if any, that has the name under which an index knew its source, and is not that source.
create or replace function sqlir.successor(source regclass, known_as text) returns regclass
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  parts constant name[] := parse_ident(known_as);
  -- A script that was written without a connection names no schema.
  schema constant oid := case cardinality(parts)
    when 2 then to_regnamespace(quote_ident(parts[1]))::oid else (select c.relnamespace from pg_class c where c.oid = source) end;
begin
  return (
    select c.oid from pg_class c
    where c.relname = parts[cardinality(parts)] and c.relnamespace = schema and c.relkind in ('r', 'p') and c.oid <> source);
end
$$;
