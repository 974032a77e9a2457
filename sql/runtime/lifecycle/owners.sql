{% import "runtime/lifecycle/macros.sql" as catalog %}
-- An index's owner can put any code into it. When another role maintains the index, such as a superuser, that code must
-- run with the owner's rights only, as it does under REINDEX.

-- Gives the first value of the script's last statement, which is a query.
create or replace function sqlir.run_script(script text, path text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  answer text;
begin
  perform set_config('search_path', path, true);
  execute script into answer;
  return answer;
end
$$;

-- Whether policies hide rows of `source` from its owner too.
create or replace function sqlir.hides_rows_from_owner(source regclass) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (
    select from pg_class c join pg_roles r on r.oid = c.relowner
    where c.oid = any (source::oid || array(select t.relid::oid from pg_partition_tree(source) t))
      and c.relrowsecurity and c.relforcerowsecurity and not (r.rolsuper or r.rolbypassrls))
$$;

create or replace function sqlir.check_may_act_as(owner regrole) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if current_setting('server_version_num')::int >= 160000 and not pg_has_role(owner, 'set') then
    raise exception 'role "%" may not act as "%", who owns the index: connect as that role, or run: %',
      current_user, pg_get_userbyid(owner), format('grant %s to %I with set true', owner, current_user)
      using errcode = 'insufficient_privilege';
  end if;
end
$$;

-- `run_script`, with the rights of the index's owner.
create or replace function sqlir.run_as_owner(name text, script text, path text default 'pg_catalog, pg_temp', source regclass default null)
returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  owner constant regrole := sqlir.owner_of(name);
  caller constant pg_roles := (select r from pg_roles r where r.rolname = current_user);
  scratch constant text := 'sqlir_maintainer_' || pg_backend_pid();
  runner regrole := owner;
  holder regclass;
  answer text;
begin
  if caller.oid = owner then
    return sqlir.run_script(script, path);
  end if;
  perform sqlir.check_may_act_as(owner);
  -- Under FORCE ROW LEVEL SECURITY only a role with BYPASSRLS can read all rows. A superuser lends that right alone.
  if sqlir.hides_rows_from_owner(coalesce(source, sqlir.source_of(name))) then
    if caller.rolsuper then
      execute format('create role %I bypassrls in role %s', scratch, owner);
      runner := scratch;
    elsif caller.rolbypassrls then
      runner := caller.oid;
    end if;
  end if;

  execute format('create materialized view %I.%I as select sqlir.run_script(%L, %L) as answer with no data', name, scratch, script, path);
  holder := format('%I.%I', name, scratch);
  execute format('{{ catalog.refresh_as("%1$s", "%2$s") }}', holder, runner);
  -- Planning the next query would evaluate the expressions of statistics or indexes, with the caller's rights.
  if exists (select from pg_depend d where d.refclassid = 'pg_class'::regclass and d.refobjid = holder and d.deptype = 'a') then
    raise exception 'the code of the index "%" added something to %, which role "%" would have to run', name, holder, current_user
      using errcode = 'insufficient_privilege';
  end if;
  -- By its oid, since the script may have given its name to something else.
  execute format('select answer from %s', holder) into answer;
  execute format('drop materialized view %s', holder);
  if runner not in (owner, caller.oid) then
    execute format('reassign owned by %1$s to %2$s; drop owned by %1$s; drop role %1$s', runner, owner);
  end if;
  return answer;
{{ catalog.brief_errors() }}
end
$$;

-- The rows of the index's own `check`, as JSON.
--
-- A standby can make no materialized view. There the owner's code runs in a SECURITY DEFINER function, and whatever it
-- does to the session is rolled back.
create or replace function sqlir.check_index(name text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  owner constant regrole := sqlir.owner_of(name);
  report text;
begin
  if not current_setting('transaction_read_only')::boolean or pg_get_userbyid(owner) = current_user then
    return sqlir.run_as_owner(name, format('select coalesce(json_agg(c), ''[]'') from %s() c', sqlir.stored(name, 'check')));
  elsif not exists (
    select from pg_proc p where p.pronamespace = sqlir.store_of(name) and p.proname = 'check_as_owner'
    having bool_and(p.prosecdef and p.proowner = owner and p.prorettype = 'json'::regtype))
  then
    raise exception 'here only its owner "%" can check the index "%": connect as that role', pg_get_userbyid(owner), name
      using errcode = 'insufficient_privilege';
  end if;
  execute format('select %s()', sqlir.stored(name, 'check_as_owner')) into report;
  raise sqlstate 'SQ000';
exception when sqlstate 'SQ000' then
  return report;
end
$$;
