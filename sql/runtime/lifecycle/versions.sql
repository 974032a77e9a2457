{% import "runtime/lifecycle/macros.sql" as catalog %}
-- Whether what is installed is what this release would install. All of these read only the catalog.

-- Some clients, such as knex, take each question mark in a script for a parameter and rewrite it, even in a string.
create or replace function sqlir.is_intact() returns boolean
language sql stable as $$ select '?' = pg_catalog.chr(63) $$;

-- Scripts that make an index's functions begin with this.
create or replace function sqlir.check_intact(question_mark text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if question_mark <> chr(63) or not sqlir.is_intact() then
    raise exception 'a client rewrote the question marks in this script or in sqlir''s own: send both unchanged, or run `sqlir install`'
      using errcode = 'object_not_in_prerequisite_state';
  end if;
end
$$;

create or replace function sqlir.version_of(name text) returns jsonb
language sql stable set search_path = pg_catalog, pg_temp set standard_conforming_strings = on as $$
  select {{ catalog.version("n.oid") | indent(2) }}
  from pg_namespace n where n.nspname = name
$$;

create or replace function sqlir.present_columns(name text) returns text[]
language sql stable set search_path = pg_catalog, pg_temp set quote_all_identifiers = off as $$
  select {{ catalog.present_columns("n.oid", "sqlir.store_of(name)") | indent(2) }}
  from pg_namespace n where n.nspname = name
$$;

-- Why the index needs `sqlir install`. Null if it does not.
create or replace function sqlir.outdated(name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case
    when (v ->> 'format')::int > {{ format }} then 'a newer sqlir made it: upgrade the sqlir-pg package'
    when not sqlir.is_intact() then 'a client rewrote the question marks in sqlir''s functions: run `sqlir install`'
    when v ->> 'runtime' is distinct from '{{ runtime }}' then 'an older sqlir made it, and it works as it did then: run `sqlir install` as its owner'
    when v #>> '{definition,name}' <> name then format('it was renamed from "%s": run `sqlir install`', v #>> '{definition,name}')
  end
  from sqlir.version_of(name) v
$$;

-- Why it does more work than it need, after a command was killed. Null if it does not.
create or replace function sqlir.interrupted(name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select 'it is being altered or upgraded: if that was interrupted, run it again, or `sqlir install`'
  from pg_namespace where nspname in (sqlir.replacement_of(name), sqlir.turnstile_schema(name))
  limit 1
$$;
