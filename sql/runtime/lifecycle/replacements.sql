{% import "runtime/lifecycle/macros.sql" as catalog %}
-- An index whose tables must be filled anew gets a replacement: a whole index under a name of its own, with its own
-- triggers, which is built while the first goes on working. Its schema's comment says how far it has come.

create or replace function sqlir.replacement_of(name text) returns text
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select {{ catalog.derived_name("sqlir_next_", "name") }}
$$;

create or replace function sqlir.set_stage(target sqlir.target, stage text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('comment on schema %I is %L', sqlir.replacement_of(target.name),
    format('sqlir: the replacement of an index, %s, for %s', stage, target.version ->> 'checksum'));
end
$$;

-- 'built' or 'ready'. Null if there is no replacement, or it was made for another target.
create or replace function sqlir.stage(target sqlir.target) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select substring(obj_description(n.oid, 'pg_namespace') from ', ([a-z]+), for ' || (target.version ->> 'checksum'))
  from pg_namespace n
  where n.nspname = sqlir.replacement_of(target.name) and sqlir.source_of(n.nspname) = target.source
    and n.nspowner = (select c.relowner from pg_class c where c.oid = target.source)
$$;

create or replace function sqlir.drop_replacement(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
declare
  replacement constant text := sqlir.replacement_of(name);
begin
  if to_regnamespace(replacement) is not null then
    perform sqlir.seize(replacement);
    execute format('drop schema %s cascade', concat_ws(', ', replacement, sqlir.store_of(replacement)));
  end if;
end
$$;

-- A subscriber stops for good at a change to a table that it lacks, and none can have a replacement's. Nothing tells a
-- subscriber's slot from that of a reader which takes any table, so the user must say.
create or replace function sqlir.check_unpublished(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  publication constant text := (select min(p.pubname) from pg_publication p where p.puballtables);
begin
  if publication is not null and exists (select from pg_replication_slots s where s.database = current_database() and s.plugin = 'pgoutput')
    and current_setting('sqlir.publish_new_tables', true) is distinct from 'on'
  then
    raise exception 'the publication "%" is for all tables, so its subscribers would stop at the new tables of the index "%": replace it by one of your own tables, or set sqlir.publish_new_tables = on if its readers take any table',
      publication, name using errcode = 'object_not_in_prerequisite_state';
  end if;
end
$$;

-- Whether a search of the index would be answered.
create or replace function sqlir.is_sound(name text) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  -- New triggers would give a stale partition a new fingerprint, under which it would pass for a sound one.
  return sqlir.run_as_owner(name, format('select %1$I._verify() is not null and cardinality(%1$I._stale_partitions()) = 0', name));
exception when object_not_in_prerequisite_state or syntax_error_or_access_rule_violation or invalid_schema_name then
  return false;
end
$$;

-- The part of a definition that the stored data depends on. Weights apply when searching, and a type cannot change
-- under an index, though its name can.
create or replace function sqlir.stored_part(definition jsonb) returns jsonb
language sql immutable set search_path = pg_catalog, pg_temp as $$
  select definition - '{name,schema,table,segmenter}'::text[] || jsonb_build_object(
    'fields', array(select field - 'weight' from jsonb_array_elements(definition -> 'fields') field),
    'keys', jsonb_path_query_array(definition, '$.keys[*].name'),
    'filters', array(select filter - '{type,collation,equals}'::text[] from jsonb_array_elements(definition -> 'filters') filter),
    'scope', definition #> '{scope,name}')
$$;

-- Whether the index's tables hold what the target's would.
create or replace function sqlir.can_keep_data(target sqlir.target) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  present constant jsonb := sqlir.version_of(target.name);
begin
  if present -> 'format' = target.version -> 'format' and present #>> '{definition,name}' = target.name
    and sqlir.stored_part(present -> 'definition') = sqlir.stored_part(target.version -> 'definition')
    and sqlir.source_of(target.name) = target.source and sqlir.present_columns(target.name) = target.columns
  then
    return sqlir.is_sound(target.name);
  end if;
  return false;
end
$$;

-- Whether the replacement's keys differ from the index's, which are part of every public signature, as is the scope.
-- A user's view on one would then no longer fit, which is an error.
create or replace function sqlir.check_key_change(target sqlir.target) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  has_other_key constant boolean := (
    select count(distinct key.columns) > 1
    from unnest(array[target.name, sqlir.replacement_of(target.name)]) name,
    lateral (
      select array_agg(row(a.attname, a.atttypid, a.atttypmod, a.attcollation) order by a.attnum)::text
      from pg_attribute a where a.attrelid = format('%I.key', name)::regclass
    ) key (columns));
  scope constant text[] := '{definition,scope,name}';
  obstacle text;
begin
  if has_other_key or sqlir.version_of(target.name) #> scope is distinct from target.version #> scope then
    select min(d.description) into obstacle from sqlir.dependents(target.name) d where d.part_name <> 'synonyms';
  end if;
  if obstacle is not null then
    raise exception 'the index "%" cannot get another key or scope, because % depends on it: drop that first, and make it again afterwards',
      target.name, obstacle using errcode = 'dependent_objects_still_exist';
  end if;
  return has_other_key;
end
$$;
