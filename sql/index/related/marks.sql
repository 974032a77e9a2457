{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
-- Fields from related tables.
--
-- A writer cannot know a row's text: another transaction may be changing its author, or linking it to the tag that this
-- one renames. So every write, also to the source, leaves only marks. One to a related table marks the value by which
-- that row is joined ("author 7"), and whoever reads the mark finds the rows that it stands for, in their own snapshot. A
-- row that is linked to it later has a mark of its own. The mark of a TRUNCATE has the link 0, and stands for all rows.

-- Replaces the marks that have a link by those of single rows. The caller has the turn for marks.
create function {{ store }}.expand_marks() returns void
language plpgsql as {% filter body %}
begin
  with expanded as (delete from {{ store }}.marks k where k.link is not null)
  insert into {{ store }}.marks (id, {{ m.each(keys, "@") }})
  select {{ store }}.next_entry(), k.* from (select distinct {{ m.each(keys, "k.@") }} from {{ store }}.reached_keys k) k;
end
{% endfilter %};

-- A writer's upkeep: enough to index the rows that it has marked, and some that others have left.
create function {{ store }}.index_written() returns void
language plpgsql as {% filter body %}
declare
  first_id constant bigint := pg_current_xact_id()::xid::text::bigint << 31;
  budget bigint;
  spent bigint;
begin
  if current_setting('transaction_isolation') <> 'read committed' or {{ store }}.exposure() is not null then
    return;
  end if;
  select {{ step_cost }} + {{ upkeep_share }} * coalesce(sum({{ marked_row_cost }} + coalesce(
    (select max({{ w.text_bytes("s") }}) from {{ store }}.source_versions s where {{ m.same_key("s", "k") }}), 0)), 0)
  into budget
  from (
    select {{ m.each(keys, "k.@") }} from {{ store }}.marks k where k.link is null and k.id between first_id and first_id + {{ 2 ** 31 - 1 }}
    union
    select {{ m.each(keys, "k.@") }} from {{ store }}.reached_keys k where k.id between first_id and first_id + {{ 2 ** 31 - 1 }}
  ) k;
  loop
    spent := {{ store }}.catch_up_marks(least(budget, {{ largest_step }}));
    budget := budget - spent;
    exit when spent = 0 or budget <= 0 or not exists (select from {{ store }}.marks);
  end loop;
end
{% endfilter %};
