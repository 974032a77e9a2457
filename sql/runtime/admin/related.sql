-- The related tables of an index: what they must be, and their triggers. index/related/marks.sql says how writes get in.

-- Why an index cannot follow this table, which is its source or a related one. Null if it can.
create or replace function sqlir.unfit_to_link(relation regclass, source regclass) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case
    when c.relkind not in ('r', 'p') then format('%s is not a table', relation)
    when c.relkind = 'p' or exists (select from pg_inherits i where relation in (i.inhparent, i.inhrelid))
    then format('%s takes part in partitioning or inheritance, which related fields do not support', relation)
    when sqlir.is_distributed(relation) then format('%s is a table of Citus, whose writes fire no trigger here', relation)
    when c.relpersistence <> 'p' then format('%s is temporary or unlogged, and the index would outlive its rows', relation)
    -- Triggers and upkeep run as the index's owner, who would else learn what only another role may read.
    when c.relowner <> s.relowner then format('%s and %s have different owners', relation, source)
    when c.relrowsecurity and c.relforcerowsecurity and not (r.rolsuper or r.rolbypassrls)
    then format('FORCE ROW LEVEL SECURITY hides rows of %s from its owner, who must read them for related fields', relation)
  end
  from pg_class c, pg_class s, pg_roles r
  where c.oid = relation and s.oid = source and r.oid = c.relowner
$$;

-- `tables` are the source, and then the table of each link.
create or replace function sqlir.check_linked(tables regclass[]) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  cause constant text := (select min(sqlir.unfit_to_link(relation, tables[1])) from unnest(tables) relation);
begin
  if cause is not null then
    raise exception '%: change that, or leave the field out', cause using errcode = 'invalid_table_definition';
  end if;
end
$$;

-- Without an index on the columns by which a table is joined, each row that is indexed costs a scan of that table.
-- That is refused for a table of more than `most_bytes`.
create or replace function sqlir.check_join_index(relation regclass, columns text[], most_bytes bigint) returns void
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  advice constant text := format('related fields would scan all of %s again and again: run: create index on %1$s (%s)',
    relation, (select string_agg(quote_ident(name), ', ') from unnest(columns) name));
begin
  if exists (
    select from pg_index i join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[0]
    where i.indrelid = relation and i.indisvalid and i.indpred is null and a.attname = any (columns))
  then
    return;
  elsif pg_relation_size(relation) > most_bytes then
    raise exception '%', advice using errcode = 'object_not_in_prerequisite_state';
  end if;
  raise warning '%', advice;
end
$$;

-- Adds a column for the values of another. A domain is left out, as it may refuse nulls.
create or replace function sqlir.copy_column(original regclass, name text, target regclass, new_name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  execute format('alter table %s add %I %s %s, alter %2$I set statistics 0',
    target, new_name, format_type(sqlir.column_type(original, name, 'a related column'), -1),
    (select 'collate ' || nullif(a.attcollation, 0)::regcollation from pg_attribute a where a.attrelid = original and a.attname = name));
end
$$;

-- Row-level security applies to the caller on one of these tables.
create or replace function sqlir.refuse_hidden_rows(name text, tables regclass[]) returns boolean
language plpgsql stable parallel safe as $$
declare
  relation constant regclass := (select t from unnest(tables) t where row_security_active(t) limit 1);
  cause constant text := sqlir.unfit_to_link(relation, relation);
begin
  if cause is not null then
    raise exception 'the index "%" cannot be searched, because %: change that, and run `sqlir rebuild %`', name, cause, name
      using errcode = 'object_not_in_prerequisite_state';
  end if;
  raise exception 'role "%" may not search the index "%", which holds words of %: row-level security could hide rows of that table from it',
    current_user, name, relation using errcode = 'insufficient_privilege',
    hint = 'Search as a role to which its policies do not apply, or drop the related field with `sqlir alter`.';
end
$$;

-- The triggers that the links' tables need, and how each stands. `mode` is what `present_mode` should be.
create or replace function sqlir.link_triggers(tables regclass[], handler regproc)
returns table (relation regclass, link bigint, suffix text, mode "char", event text, condition text, present_name name, present_mode "char")
language sql stable set search_path = pg_catalog, pg_temp as $$
  select l.relation, l.link, w.suffix, w.mode, w.event, w.condition, t.tgname, t.tgenabled
  from unnest(tables[2:]) with ordinality l (relation, link)
  cross join sqlir.wanted_triggers('plain') w
  left join pg_trigger t on t.tgrelid = l.relation and t.tgfoid = handler and t.tgname ~ format('^sqlir%s_.*_%s$', l.link, w.suffix)
$$;

-- They are named as the source's, with the link's number after "sqlir".
create or replace function sqlir.set_link_triggers(store regnamespace, prefix text, tables regclass[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  handler constant regproc := format('%s.on_related_write', store);
  t record;
  name text;
begin
  perform sqlir.check_linked(tables);
  for t in select * from sqlir.link_triggers(tables, handler) w where w.present_mode is distinct from w.mode loop
    name := coalesce(t.present_name, regexp_replace(prefix, '^sqlir', 'sqlir' || t.link) || t.suffix);
    if t.present_name is null then
      -- The view is named for the same reason as in set_triggers.
      execute format('create trigger %I after %s when (%s and %L::regclass is not null) execute function %s(%s)',
        name, format(t.event, t.relation), t.condition, format('%s.source_versions', store), handler, t.link);
    end if;
    execute format('alter table %s enable %s trigger %I', t.relation, case t.mode when 'A' then 'always' else 'replica' end, name);
  end loop;
end
$$;

-- Why writes to a related table would not reach the index. Null if they do.
create or replace function sqlir.link_fault(tables regclass[], handler regproc) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select coalesce(
    (select min(sqlir.unfit_to_link(relation, tables[1])) from unnest(tables) relation),
    (select format('its triggers on %s were disabled or dropped, and it may have missed writes', w.relation)
     from sqlir.link_triggers(tables, handler) w
     where w.present_mode is distinct from w.mode
     limit 1))
$$;

-- The fault, with its remedies, if another table has the name that a related one was `known_as`. Else null.
create or replace function sqlir.displaced_link(name text, tables regclass[], known_as text[]) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select format('a related table was renamed to %s, and another is now called %s: run `sqlir rebuild %s` to read that one, or `sqlir alter %3$s` to stay',
    l.relation, successor, name)
  from unnest(tables[2:], known_as) l (relation, known_as), sqlir.successor(l.relation, l.known_as) successor
  where successor is not null
  limit 1
$$;
