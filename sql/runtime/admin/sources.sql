-- What a table must be, and stay, for an index of it to be right.

-- By the names that they have today.
create or replace function sqlir.key_columns(name text) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array_agg(a.attname::text order by a.attnum)
  from pg_rewrite r
  join pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refobjid = sqlir.source_of(name)
  join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
  where r.ev_class = (select v.oid from pg_class v where v.relnamespace = sqlir.store_of(name) and v.relname = 'source_key')
$$;

create or replace function sqlir.is_distributed(source regclass) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  citus_tables constant regclass := to_regclass('pg_catalog.pg_dist_partition');
  is_listed boolean := false;
begin
  if citus_tables is not null then
    execute format('select exists (select from %s where logicalrelid = $1)', citus_tables) into is_listed using source;
  end if;
  return is_listed;
end
$$;

create or replace function sqlir.check_source(source regclass, key_columns text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  relation pg_class := (select c from pg_class c where c.oid = source);
begin
  if relation.relkind not in ('r', 'p') then
    raise exception '% is not a table: index the table that it reads', source using errcode = 'wrong_object_type';
  elsif relation.relpersistence <> 'p' then
    raise exception '% is temporary or unlogged, and its index would outlive its rows: make it a logged table', source
      using errcode = 'wrong_object_type';
  elsif not pg_has_role(relation.relowner, 'usage') then
    raise exception 'role "%" does not own %, and so may not add triggers to it: connect as its owner "%"',
      current_user, source, pg_get_userbyid(relation.relowner) using errcode = 'insufficient_privilege';
  elsif exists (select from pg_partition_tree(source) t join pg_class c on c.oid = t.relid and c.relkind = 'f') then
    raise exception '% has foreign partitions: index it with the command `sqlir create`, without --sql', source using errcode = 'wrong_object_type';
  elsif sqlir.is_distributed(source) then
    raise exception '% is a table of Citus: index it with the command `sqlir create`, without --sql', source using errcode = 'wrong_object_type';
  elsif relation.relkind = 'r' and exists (select from pg_inherits where inhparent = source) then
    raise exception '% has inheritance children, whose writes fire none of its triggers: index each child', source
      using errcode = 'wrong_object_type';
  end if;
  -- Any unique index on some of the key's columns makes the key unique.
  if exists (select from pg_attribute where attrelid = source and attname = any (key_columns) and not attnotnull)
    or not exists (
      select from pg_index i
      where i.indrelid = source and i.indisunique and i.indisvalid and i.indpred is null
        and (i.indkey::int2[])[:i.indnkeyatts - 1]
          <@ array(select attnum from pg_attribute where attrelid = source and attname = any (key_columns)))
  then
    raise exception '(%) is no key of %: name columns that are NOT NULL and have a unique index',
      array_to_string(key_columns, ', '), source using errcode = 'invalid_table_definition';
  end if;
end
$$;

-- Triggers do not get the values of virtual columns, so every write would fail.
create or replace function sqlir.check_stored(source regclass, columns text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  name constant text := (
    select min(a.attname::text) from pg_attribute a where a.attrelid = source and a.attname = any (columns) and a.attgenerated = 'v');
begin
  if name is not null then
    raise exception 'the column "%" is virtual, and triggers cannot read it: make it STORED, or give its expression as a field', name
      using errcode = 'feature_not_supported';
  end if;
end
$$;

-- An enum's label can be renamed, which changes the text of rows without a write.
create or replace function sqlir.check_field_column(source regclass, name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if exists (
    with recursive parts (type) as (
      select a.atttypid from pg_attribute a where a.attrelid = source and a.attname = name
      union
      select greatest(t.typbasetype, t.typelem) from parts p join pg_type t on t.oid = p.type
    )
    select from parts p join pg_type t on t.oid = p.type where t.typtype = 'e')
  then
    raise exception 'the field "%" is an enum, whose labels can change unnoticed: make it a filter, or index a CASE expression over it',
      name using errcode = 'datatype_mismatch';
  end if;
end
$$;

-- Building and checking need every row.
create or replace function sqlir.check_visible(source regclass) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if row_security_active(source) then
    raise exception 'row-level security hides rows of % from role "%": connect as a superuser, or as a member of its owner that has BYPASSRLS',
      source, current_user using errcode = 'insufficient_privilege';
  end if;
end
$$;

-- A snapshot that is older than the triggers could miss rows, unless the table is new in this transaction.
create or replace function sqlir.check_snapshot(source regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('transaction_isolation') in ('repeatable read', 'serializable')
    and (select age(xmin) > 0 from pg_type where typrelid = source)
  then
    raise exception 'an index cannot be built in a % transaction, which may miss rows: use READ COMMITTED',
      upper(current_setting('transaction_isolation')) using errcode = 'invalid_transaction_state';
  end if;
end
$$;
