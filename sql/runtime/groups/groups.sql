{% set mark = "sqlir: a group of indexes" %}
-- Making, checking and dropping groups. A group is a schema of functions: see group/group.sql.

create or replace function sqlir.is_group(name text) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
  select exists (select from pg_namespace n where n.nspname = name and obj_description(n.oid, 'pg_namespace') = '{{ mark }}')
$$;

create or replace function sqlir.check_group_owner(name text) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  if not sqlir.is_group(name) then
    raise exception 'there is no group "%": `sqlir list` shows those that exist', name using errcode = 'undefined_object';
  elsif not pg_has_role(sqlir.owner_of(name), 'usage') then
    raise exception 'role "%" does not own the group "%": connect as its owner', current_user, name using errcode = 'insufficient_privilege';
  end if;
end
$$;

-- Changes to one group take turns. Searches do not wait.
create or replace function sqlir.hold_group(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.check_group_owner(name);
  execute format('comment on schema %I is %L', name, '{{ mark }}');
end
$$;

-- Makes the schema, or clears it for new functions. Grants, and users' views on the old functions, stay.
create or replace function sqlir.open_group(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  if sqlir.is_group(name) then
    perform sqlir.hold_group(name);
    execute format('drop function if exists %1$I._federation, %1$I._rank_directly', name);
    perform sqlir.set_aside(name);
    return;
  end if;
  perform sqlir.check_new_schema(name);
  execute format(
    'create schema %1$I;
     comment on schema %1$I is %2$L;
     create type %1$I.key as (member text, key jsonb);
     comment on type %1$I.key is ''sqlir: a row of a member'';
     create type %1$I.hit as (member text, key jsonb, score float8);
     comment on type %1$I.hit is ''sqlir: a row of a ranking''', name, '{{ mark }}');
end
$$;

-- USAGE on the schema is all that a searcher needs of the group itself.
create or replace function sqlir.close_group(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  perform sqlir.hand_over(name, sqlir.owner_of(name));
  perform sqlir.run_as_owner(name, format('select sqlir.settle_signatures(%L)', name));
  perform sqlir.drop_former_signatures(name);
  execute (
    select format('grant execute on function %s to public', string_agg(o.identity, ', '))
    from sqlir.index_objects(name) o where o.is_ours and o.kind = 'function');
  perform sqlir.propagate_types(name);
end
$$;

-- The members stay, and so does anything that a user put in the schema or built on it.
create or replace function sqlir.drop_group(name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp set client_min_messages = warning as $$
begin
  perform sqlir.hold_group(name);
  perform sqlir.check_may_drop('group', name, false);
  perform sqlir.run_propagated(format('drop schema %I cascade', name));
  perform sqlir.retire();
end
$$;

-- Raises an error that names a member which the group cannot ask, if there is one.
create or replace function sqlir.check_members(name text, members text[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  member text;
  problem text;
begin
  foreach member in array members loop
    if sqlir.is_index(member) and not has_schema_privilege(member, 'usage') then
      raise exception 'role "%" may not use the index "%", a member of the group "%": ask its owner to run `sqlir grant % %`',
        current_user, member, name, member, current_user using errcode = 'insufficient_privilege';
    end if;
    problem := case
      when not sqlir.is_index(member) then format('there is no such index: create it, or run `sqlir group %s` without it', name)
      else coalesce(sqlir.orphaned(member), case
        when sqlir.version_of(member) ->> 'runtime' is distinct from '{{ runtime }}' then 'another release of sqlir made it: run `sqlir install`'
      end)
    end;
    if problem is not null then
      raise exception 'the group "%" cannot search its member "%", because %', name, member, problem
        using errcode = 'object_not_in_prerequisite_state';
    end if;
  end loop;
end
$$;

-- A user's own model is made ready by one member and scored by all, so they must have the formula that the group knows.
create or replace function sqlir.check_shared_model(federation sqlir.federation, formula jsonb) returns void
language plpgsql stable as $$
declare
  member sqlir.member;
begin
  foreach member in array federation.members loop
    if sqlir.own_models(member.index) -> (formula ->> 'name') is distinct from formula then
      raise exception 'the member "%" no longer has the model % that the group "%" knows: give it to all members, and run `sqlir group` again',
        member.index, formula ->> 'name', federation.name using errcode = 'object_not_in_prerequisite_state';
    end if;
  end loop;
end
$$;
