{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% import "index/related/macros.sql" as r with context %}
{% import "index/write/macros.sql" as w with context %}
{% set key_list = m.each(keys, "@") %}
-- Marks. Where the index cannot store a row's text, it stores a mark. Searches read marked rows from the source
-- (access/marks.sql). Upkeep appends the difference between those rows and what the index holds for their keys, and
-- deletes the marks, in one snapshot. A write that it does not see has left entries or marks of its own, so no row is
-- locked. Correcting a key that is already right changes nothing, so a mark may stand for more rows than have changed.

-- Up to `most` keys of a partition in order, after those of `mark`.
create function {{ store }}.keys_after(mark {{ store }}.marks, most int) returns {{ k.table() }}
language plpgsql stable set enable_seqscan = off as {% filter body %}
begin
  -- Each branch is one range of the key's index.
  return query execute format({% filter body %}
    select * from (
{% set columns %}{% for name in keys %}%{{ loop.index }}$I as {{ name }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
{% set rest = "from only %" ~ (keys | length + 1) ~ "$s" %}
      (select {{ columns }} {{ rest }} where ($1).key_1 is null order by {{ key_list }} limit $2)
{% for name, key in keys.items() %}
      union all
      (select {{ columns }} {{ rest }}
       where {% for earlier in (keys | list)[:loop.index0] %}%{{ loop.index }}$I {{ keys[earlier].equals | replace("%", "%%") }} ($1).{{ earlier }} and {% endfor -%}
         %{{ loop.index }}$I {{ key.equals[::-1] | replace("=", ">", 1) | reverse | replace("%", "%%") }} ($1).{{ name }}
       order by {{ key_list }} limit $2)
{% endfor %}
    ) k
    order by {{ key_list }} limit $2
{% endfilter %}, variadic sqlir.view_columns({{ (store ~ ".source_key") | literal }}) || mark.partition::text)
  using mark, most;
end
{% endfilter %};

-- The keys of the deletions in a marked partition, whose rows may never have been indexed.
create function {{ store }}.deleted_keys(the_partition regclass) returns {{ k.table() }}
language sql stable as {% filter body %}
  select {{ m.each(keys, "p.@") }} from {{ store }}.pending p where p.partition = the_partition and p.partition <> 0 and p.sign < 0 offset 0
{% endfilter %};

-- All keys that searches must read from the source. A stale partition is as one that has just been marked.
create function {{ store }}.marked_keys() returns {{ k.table() }}
language plpgsql stable as {% filter body %}
declare
  stale constant regclass[] := {{ store }}.stale_partitions();
  mark {{ store }}.marks;
begin
  return query select {{ m.each(keys, "k.@") }} from {{ store }}.marks k where k.partition is null{{ " and k.link is null" if index.links }};
{% if index.links %}
  return query select {{ m.each(keys, "k.@") }} from {{ store }}.reached_keys k;
{% endif %}
  for mark in
    select * from {{ store }}.marks k where k.partition is not null and k.partition <> all (stale)
    union all
    select null, a.relid, null, {{ m.each(keys, "null") }}{{ r.no_links() }} from pg_partition_tree({{ store }}.source()) a where a.relid = any (stale)
  loop
    return query select * from {{ store }}.keys_after(mark, null) union all select * from {{ store }}.deleted_keys(mark.partition);
  end loop;
end
{% endfilter %};

-- Indexes about `budget` of the marked rows, and tells what it has spent. The caller has the turn for marks.
create function {{ store }}.index_marked(budget bigint) returns bigint
language plpgsql set row_security = off {{ w.own_compression() }} as {% filter body %}
declare
  most constant int := least(budget / {{ marked_row_cost }} + 1, {{ most_marked }});
  mark {{ store }}.marks;
  wanted {{ store }}.marks[];
  taken int;
  cost bigint;
  scopes {{ store }}.requests.scopes%type;
begin
{% if index.links %}
  perform {{ store }}.expand_marks();
{% endif %}
  wanted := array(select k from {{ store }}.marks k where k.partition is null{{ " and k.link is null" if index.links }} limit most);
  if wanted = '{}' then
    select * into mark from {{ store }}.marks k where k.partition is not null limit 1;
    if not found then
      return 0;
    end if;
    wanted := array(select row(null, null, null, k.*{{ r.no_links() }})::{{ store }}.marks from {{ store }}.keys_after(mark, most) k);
  end if;
  -- A byte of text costs about half as much as a term of a merge.
  select count(*), coalesce(max(k.total), 0) into taken, cost
  from (
    select k.cost, sum(k.cost) over (rows unbounded preceding) as total
    from (
      select {{ document_cost }} + coalesce((select max({{ w.text_bytes("s") }}) / 2 from {{ store }}.source_versions s where {{ m.same_key("s", "k") }}), 0) as cost
      from unnest(wanted) k
      offset 0
    ) k
  ) k
  where k.total - k.cost < budget;
  if mark.id is null then
    wanted := wanted[:taken];
  elsif taken = cardinality(wanted) and taken < most then
    delete from {{ store }}.marks k where k.id = mark.id;
  else
    wanted := wanted[:taken];
    update {{ store }}.marks k set {{ m.each(keys, "@ = (wanted[taken]).@") }} where k.id = mark.id;
  end if;

  perform sqlir.prefer_lz4();
  with wanted_keys as (
    select {{ m.each(keys, "k.@") }} from unnest(wanted) k union select * from {{ store }}.deleted_keys(mark.partition)
  ),
  unmarked as (delete from {{ store }}.marks k where k.id = any (array(select w.id from unnest(wanted) w))),
  corrections as (
    {% filter indent(4) %}{% call m.net_entries() %}
select a.partition, a.text_hash, a.sign, a.scope, {{ m.content("a") }}, a.words collate "C"
from (
  select array(
    select s.s from wanted_keys k, lateral (select s from {{ store }}.source_versions s where {{ m.same_key("s", "k") }} offset 0) s) as batch
  offset 0
) b, {{ store }}.analyze(b.batch) a
union all
select u.* from wanted_keys k, lateral {{ m.undone("k", store ~ ".documents", store ~ ".segments", store ~ ".pending") }} u
{% endcall %}{% endfilter %}

  ),
  written as (
    {% filter indent(4) %}{% call w.append() %}corrections a{% endcall %}{% endfilter %}

  )
  select array_agg(distinct w.scope) into scopes from written w;
  return cost + {{ statement_cost }} + {{ store }}.work(coalesce(scopes, '{}'), cost, 'writer');
end
{% endfilter %};

-- Does what stale partitions and marks are due, unless another transaction is at it. Tells what it has spent.
create function {{ store }}.catch_up_marks(budget bigint) returns bigint
language plpgsql as {% filter body %}
begin
  -- Two transactions must not correct one key, so they take turns, and each must see what the last has done.
  if current_setting('transaction_isolation') <> 'read committed' then
    return 0;
  end if;
  begin
    lock table {{ store }}.marks in share update exclusive mode nowait;
    if not {{ store }}.is_settled() then
      perform {{ store }}.retire_partitions({{ writers_comparison_bytes }});
    end if;
    return case when {{ store }}.exposure() is null and not row_security_active({{ store }}.source()) then {{ store }}.index_marked(budget) else 0 end;
  exception when lock_not_available or deadlock_detected then
    return 0;
  end;
end
{% endfilter %};

-- Why a role that may not read the source could read the store. Null if none can.
create function {{ store }}.exposure() returns text
language sql stable as {% filter body %}
  select {{ w.exposure() | indent(2) }}
{% endfilter %};

-- For a transaction that wrote to an exposed store, as it commits. If it cannot close the store, marks take the place
-- of its entries. It keeps only the deletions of text that was there before.
create function {{ store }}.withhold_text(scopes {{ scope.type }}[]) returns void
language plpgsql set lock_timeout = '10ms' as {% filter body %}
begin
  if {{ store }}.exposure() = 'policy' then
    begin
      perform sqlir.conceal_store({{ store | literal }}, true);
      return;
    exception when lock_not_available or deadlock_detected or serialization_failure or unique_violation or object_in_use then
      null;
    end;
  end if;
  with withheld as (
    delete from {{ store }}.pending p
    where {{ m.in_scope("p", "any (scopes)") }} and p.writer = pg_current_xact_id() and (p.sign > 0 or not exists (
      select from {{ store }}.forward d where {{ m.same_key("d", "p") }} and d.text_hash = p.text_hash
      union all
      select from {{ store }}.pending o where {{ m.same_key("o", "p") }} and o.text_hash = p.text_hash and o.writer <> p.writer))
    returning p.*
  )
  insert into {{ store }}.marks (id, {{ key_list }}) select min(p.id), {{ m.each(keys, "p.@") }} from withheld p group by {{ m.each(keys, "p.@") }};
end
{% endfilter %};
{% if index.links %}

{% include "index/related/marks.sql" %}
{% endif %}
