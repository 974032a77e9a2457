{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{# Such a segment is worth merging by itself. A small one is soon merged anyway. #}
{% set is_mostly_deleted %}(s.documents < s.size / 2 and s.size > {{ prunable_segment }} and not {{ m.is_small("s.id") }}){% endset %}
-- Who does which upkeep, and when. Each step claims its rows with SKIP LOCKED, so no two transactions wait for each other.
--
-- Budgets, and what functions tell that they have spent, are in units of cost: about one term of one document in one
-- phase. sqlir/compiler/layout.py has the constants.

-- Whether this transaction may change segments. All such transactions share the lock, which stop_upkeep excludes.
create function {{ store }}.may_do_upkeep() returns boolean
language plpgsql as {% filter body %}
begin
  -- Under SERIALIZABLE, reading the index would abort writers of unrelated rows.
  if current_setting('transaction_isolation') = 'serializable' then
    return false;
  end if;
  lock table {{ store }}.jobs in row exclusive mode nowait;
  -- A snapshot from before the index was made sees no state.
  return not exists (select from {{ store }}.state s where not s.is_ready)
    and exists (select from pg_class c where c.oid = {{ (store ~ ".jobs") | literal }}::regclass);
exception when lock_not_available then
  return false;
end
{% endfilter %};

-- Waits for the upkeep under way, and keeps others from any until the transaction ends. The source is locked first, as
-- by TRUNCATE, so that the two cannot deadlock.
create function {{ store }}.stop_upkeep() returns void
language plpgsql as {% filter body %}
begin
  perform from {{ store }}.source_versions where false;
  lock table {{ store }}.jobs in share row exclusive mode;
end
{% endfilter %};

-- Starts the smallest merge that a scope is due: of a level that is full, or of a large
-- segment that is mostly deleted. A level is the segments of one partition and kind, small or large, whose costs have the
-- same power of {{ merge_fan_in }}, and {{ merge_fan_in }} of them fill it. Tells what it has spent.
create function {{ store }}.plan_merge(the_scope {{ scope.type }}) returns bigint
language plpgsql as {% filter body %}
declare
  merged int[];
  documents bigint;
begin
  with leveled as (
    select s.id, s.partition, s.merge_cost, s.documents, {{ m.is_small("s.id") }} as is_small,
      {{ is_mostly_deleted }} as is_mostly_deleted,
      floor(ln(greatest(s.merge_cost / {{ document_cost }}::float8, 1)) / ln({{ merge_fan_in }}::float8)) as level
    from {{ store }}.segments s
    where {{ m.in_scope("s", "the_scope") }} and s.job is null
  ),
  ranked as (
    select l.*, count(*) over peers as peers, sum(l.merge_cost) over smallest <= {{ max_segment_cost }} and row_number() over smallest <= {{ most_inputs }} as fits
    from leveled l
    window peers as (partition by l.partition, l.is_small, l.level), smallest as (peers order by l.merge_cost, l.id)
  )
  select array_agg(r.id), sum(r.documents) into merged, documents
  from ranked r
  where r.fits and (r.peers >= {{ merge_fan_in }} or r.is_mostly_deleted)
  group by r.partition, r.is_small, r.level
  having count(*) > 1 or bool_or(r.is_mostly_deleted)
  order by r.level
  limit 1;
  return case when found and {{ store }}.start_merge(merged, true) then {{ statement_cost }} + documents / 2 else 0 end;
end
{% endfilter %};

-- Does about `budget` of the upkeep that is due, flushes first and then the smallest merges. Tells what it has spent.
-- The `worker` is a 'writer', or 'maintain', which also flushes every deletion.
create function {{ store }}.work(scopes {{ scope.type }}[], budget bigint, worker text) returns bigint
language plpgsql
{{ w.bulk_settings() }}
as {% filter body %}
declare
  the_scope {{ store }}.pending.scope%type;
  is_forced boolean;
  job {{ store }}.jobs;
  waiting int[] := '{}';
  has_swapped boolean := false;
  cost bigint;
  spent bigint := 0;
begin
{% if index.scope %}
  -- The text of a deleted row must also leave a scope to which nobody writes any more.
  scopes := scopes || array(
    select distinct p.scope
    from (select * from {{ store }}.pending p where p.sign < 0 order by p.writer
      limit {{ most_erasures }} * greatest(budget / {{ step_cost }}, 1)) p
    where {{ w.age("p") }} > {{ oldest_entry }});
{% endif %}
  foreach the_scope in array scopes loop
    exit when spent >= budget;
    is_forced := worker <> 'writer' and exists (select from {{ store }}.pending_of(the_scope) p where p.sign < 0);
    spent := spent + {{ store }}.flush(the_scope, budget - spent, is_forced);
    loop
      cost := {{ store }}.plan_merge(the_scope);
      spent := spent + cost;
      exit when cost = 0 or spent >= budget;
    end loop;
  end loop;

  while spent < budget loop
    select * into job from {{ store }}.jobs j
    where j.id <> all (waiting)
    order by j.cost, j.id
    limit 1
    for update skip locked;
    exit when not found;
    cost := {{ store }}.step(job, least(greatest((budget - spent) / 2, {{ step_cost }}), {{ largest_step }}));
    spent := spent + cost;
    if cost = 0 then
      waiting := waiting || job.id;
    elsif job.phase = 'swap' then
      has_swapped := has_swapped or not {{ m.is_small("job.id") }};
      spent := spent + {{ store }}.plan_merge((job.output).scope);
    end if;
  end loop;

  -- A survey does not come in steps, so a writer makes one only if it can afford all of it.
  if has_swapped and worker = 'writer' then
    for the_scope in select u.scope from {{ store }}.unsurveyed_scopes(scopes, {{ unsurveyed_share }}) u where u.cost <= budget - spent loop
      spent := spent + {{ store }}.survey(the_scope);
    end loop;
  end if;
  return spent;
end
{% endfilter %};

-- A writer does its upkeep when it commits, so a transaction that stays open holds up nobody's. The work is in
-- proportion to what it wrote, and no error in it fails the write. While `maintain` runs and keeps up, a writer leaves
-- flushes and merges to it. `crowding` raises the budget when many segments wait in unfinished merges.
create or replace function {{ store }}.on_request() returns trigger
language plpgsql security definer
{{ w.bulk_settings() }} set enable_tidscan = on set lock_timeout = '100ms'
as {% filter body %}
declare
  scopes {{ store }}.requests.scopes%type;
  written bigint;
  crowding int;
  is_maintained boolean;
begin
  if current_setting('transaction_read_only')::boolean then
    return null;
  end if;
  -- By its ctid, since under SERIALIZABLE a look at the table's index would abort writers of unrelated rows.
  delete from {{ store }}.requests r where r.ctid = new.ctid returning r.scopes, r.cost into scopes, written;
  if not found then
    return null;
  elsif current_setting('transaction_isolation') <> 'serializable' then
    -- The transaction's first request answers them all.
    with answered as (delete from {{ store }}.requests r where r.writer = new.writer returning r.*)
    select array(select unnest(r.scopes) from answered r union select unnest(new.scopes)), new.cost + coalesce(sum(r.cost), 0)
    into scopes, written
    from answered r;
  end if;
  if to_regclass({{ (store ~ ".source_versions") | literal }}) is null then
    return null;  -- The transaction went on to drop the source.
  elsif {{ store }}.exposure() is not null then
    perform {{ store }}.withhold_text(scopes);
  end if;
  if pg_trigger_depth() > 1 and not sqlir.may_set_savepoint() then
    return null;
  end if;
  begin
    if not {{ store }}.may_do_upkeep() then
      return null;
    end if;
    is_maintained := exists (select from {{ store }}.maintenance h where h.ran_at > clock_timestamp() - interval '{{ maintenance_seconds }} s');
    crowding := (
      select count(*) from (select from {{ store }}.segments s where {{ m.in_scope("s", "scopes[1]") }} and s.job is not null limit {{ 4 * crowded_segments }}) s
    ) / {{ crowded_segments }};
    -- Under SET CONSTRAINTS IMMEDIATE this runs in mid-statement, when the source has rows whose triggers have yet to fire.
    if pg_trigger_depth() = 1 and (exists (select from {{ store }}.marks) or not {{ store }}.is_settled()) then
      perform {{ store }}.settle_if_due();
{% if index.links %}
      perform {{ store }}.index_written();
{% else %}
      perform {{ store }}.catch_up_marks(written * {{ upkeep_share }});
{% endif %}
    end if;
    if crowding = 0 and is_maintained
      and not exists (select from {{ store }}.pending_of(scopes[1]) p offset {{ 2 * most_buffered }})
    then
      return null;
    end if;
    perform {{ store }}.work(scopes, ({{ step_cost // 2 }} + written * {{ upkeep_share }}) * (1 + crowding), 'writer');
  exception
    when serialization_failure or lock_not_available or deadlock_detected then
      null;
    when others then
      raise warning 'the index "%" put off its upkeep: %', {{ index.name | literal }}, sqlerrm;
  end;
  return null;
end
{% endfilter %};

do {% filter body %}
begin
  if not exists (select from pg_catalog.pg_trigger t where t.tgrelid = {{ (store ~ ".requests") | literal }}::regclass and t.tgname = 'upkeep') then
    create constraint trigger upkeep after insert on {{ store }}.requests
      initially deferred for each row execute function {{ store }}.on_request();
    alter table {{ store }}.requests enable always trigger upkeep;
  end if;
end
{% endfilter %};

-- What a writer does only if it costs little and needs no wait: closing the store, and comparing relations.
create function {{ store }}.attend_to_source() returns void
language plpgsql as {% filter body %}
begin
  if {{ store }}.exposure() = 'policy' then
    perform sqlir.conceal_store({{ store | literal }}, true);
  end if;
  if not {{ store }}.is_settled() then
    perform {{ store }}.retire_partitions(null);
    perform {{ store }}.settle_relations(null);
  end if;
end
{% endfilter %};

-- One transaction's worth of `maintain`. Tells whether there may be more to do.
create function {{ store }}.maintain() returns boolean
language plpgsql
{{ w.bulk_settings() }}
as {% filter body %}
declare
  started constant pg_snapshot := pg_current_snapshot();
  the_scope {{ store }}.pending.scope%type;
  spent bigint;
begin
  perform from {{ store }}.source_versions where false;
  if not {{ store }}.may_do_upkeep() then
    return false;
  end if;
  perform {{ store }}.attend_to_source();
  delete from {{ store }}.maintenance h where h.ctid = any (array(select old.ctid from {{ store }}.maintenance old for update skip locked));
  insert into {{ store }}.maintenance values (clock_timestamp()) on conflict do nothing;
  spent := {{ store }}.catch_up_marks({{ maintain_budget }});
  spent := spent + {{ store }}.work(array(
    select p.scope from {{ store }}.pending p group by p.scope
    having min(p.sign) < 0 or count(*) >= {{ flush_entries }} or sum({{ m.cost("p") }}) >= {{ flush_cost }}
    union
    select s.scope from {{ store }}.segments s where s.job is null group by s.scope
    having count(*) >= {{ merge_fan_in }} or bool_or({{ is_mostly_deleted }})), {{ maintain_budget }}, 'maintain');
  -- Under steady writes something new is always due. So a light round is the last, unless it has left older work.
  if spent >= {{ step_cost }} or spent > 0 and (
    exists (select from {{ store }}.jobs)
    or exists (select from {{ store }}.marks k where k.partition is not null or k.id >> 31 = pg_current_xact_id()::xid::text::bigint)
    or exists (
      select from {{ store }}.pending p where p.sign < 0 and (pg_visible_in_snapshot(p.writer, started) or p.writer = pg_current_xact_id())))
  then
    return true;
  end if;
  select u.scope into the_scope from {{ store }}.unsurveyed_scopes(array(select distinct s.scope from {{ store }}.segments s), {{ unsurveyed_share }}) u limit 1;
  return found and {{ store }}.survey(the_scope) > 0;
end
{% endfilter %};
