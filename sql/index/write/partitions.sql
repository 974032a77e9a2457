{% import "index/macros.sql" as m with context %}
{% set handler = (ix ~ "._on_write") | literal ~ "::regproc" %}
{% set pinned = "set search_path = pg_catalog, pg_temp set jit = off" %}
{% set is_partitioned = "(select c.relkind = 'p' from " ~ ix ~ "._source_table t join pg_class c on c.oid = t.source)" %}
{% set few_bytes = 2 ** 23 %}
-- Attaching, detaching, dropping and truncating a partition fire no trigger. So writers note a hash of each row under
-- its partition, and a partition whose seal has changed is read and compared with that sum. If they agree, as for one
-- that began empty, the new seal is stored and nobody reads it again.

-- The settings are those that change how a value is written.
create function {{ ix }}._digest(entry {{ ix }}._source_versions) returns numeric
language plpgsql stable
set timezone = 'UTC' set datestyle = 'ISO' set intervalstyle = 'postgres' set bytea_output = 'hex' set lc_monetary = 'C'
set extra_float_digits = 1
as {% filter body %}
begin
  return entry.sign * hashtextextended(
    row(entry.scope, {{ m.each(carried, "entry.@") }}, {{ m.each(fields, "entry.field_@") }})::text collate "C", 0)::numeric;
end
{% endfilter %};

create function {{ ix }}._partition_digest(relation regclass) returns numeric
language plpgsql stable as {% filter body %}
declare
  digest numeric := 0;
begin
  if pg_relation_size(relation) > 0 then
    execute format('select coalesce(sum(%1$s._digest(e)), 0) from %2$s r, %1$s._read(1, r.*) e', {{ ix | literal }}, relation) into digest;
  end if;
  return digest;
end
{% endfilter %};

-- Starts the sums afresh. A build calls it before its last look at the source, so that a partition which arrives in
-- between is found out.
create function {{ ix }}._count_partitions() returns void
language plpgsql {{ pinned }} set row_security = off as {% filter body %}
begin
  if {{ is_partitioned }} then
    update {{ ix }}._state set partitions_seal = null where true;
    delete from {{ ix }}._partitions where true;
    with discarded as (delete from {{ ix }}._partition_writes where true)
    insert into {{ ix }}._partitions
    select p.relation, case when p.is_leaf then {{ ix }}._partition_digest(p.relation) else 0 end, p.seal
    from {{ ix }}._source_table t, sqlir.partition_seals(t.source, {{ handler }}) p;
  end if;
end
{% endfilter %};

-- Each partition that the table has or had. `seal` is null unless it is known to agree with the index. Partitions with
-- a changed seal are read up to `budget` bytes in all, or without limit, and further for each write that is unsettled.
create function {{ ix }}._compare_partitions(budget bigint)
returns table (relation regclass, digest numeric, seal bigint, fault text, bytes_read bigint)
language plpgsql stable {{ pinned }} set row_security = off set enable_seqscan = on as {% filter body %}
declare
  p record;
begin
  for p in
    with noted as (
      select n.relation, sum(n.digest) as digest, max(n.seal) as seal, count(*) as writes
      from (
        select k.relation, k.digest, k.seal from {{ ix }}._partitions k
        union all
        select w.relation, w.digest, null from {{ ix }}._partition_writes w
      ) n
      group by n.relation
    )
    select coalesce(present.relation, noted.relation) as relation, present.seal, present.is_leaf, present.is_watched,
      present.is_logged, coalesce(noted.digest, 0) as digest, noted.seal as noted_seal, coalesce(noted.writes, 0) as writes
    from sqlir.partition_seals((select t.source from {{ ix }}._source_table t), {{ handler }}) present
    full join noted on noted.relation = present.relation
  loop
    continue when p.seal is null and p.digest = 0;
    relation := p.relation;
    digest := p.digest;
    seal := null;
    bytes_read := 0;
    fault := case
      when p.seal is null then 'a partition that held rows was detached or dropped'
      when not p.is_watched then format('its trigger on the partition %s was disabled', p.relation)
      when not p.is_logged then format('the partition %s is unlogged, and loses its rows in a crash', p.relation)
    end;
    if fault is null and (p.seal = p.noted_seal or not p.is_leaf) then
      seal := p.seal;
    elsif fault is null and (pg_relation_size(p.relation) > budget + 2 ^ 14 * p.writes) is not true then
      bytes_read := pg_relation_size(p.relation);
      budget := budget - least(bytes_read, budget);  -- Null stays null.
      if bytes_read > 0 and row_security_active(p.relation) then
        fault := format('the partition %s forces row-level security, so that only a role with BYPASSRLS can verify it', p.relation);
      elsif {{ ix }}._partition_digest(p.relation) = p.digest then
        seal := p.seal;
      else
        fault := format('the partition %s was attached with rows, or truncated', p.relation);
      end if;
    end if;
    return next;
  end loop;
end
{% endfilter %};

-- What keeps a partitioned source's index from being searched, if anything. It tells nothing about any row.
create function {{ ix }}._partition_fault() returns text
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
{{ m.steady_plans() }}
as {% filter body %}
declare
  found_fault text;
  bytes numeric;
begin
  -- A partition that was made, written and dropped leaves the seal as it was, but is among those written to.
  if (select s.partitions_seal from {{ ix }}._state s) = sqlir.partitions_seal({{ handler }}) and not exists (
    with recursive written (relation) as (
      (select w.relation from {{ ix }}._partition_writes w order by 1 limit 1)
      union all
      select (select w.relation from {{ ix }}._partition_writes w where w.relation > written.relation order by 1 limit 1)
      from written where written.relation is not null
    )
    select from written w
    where w.relation is not null and (select k.seal from {{ ix }}._partitions k where k.relation = w.relation) is null)
  then
    return null;
  end if;
  select min(c.fault), sum(c.bytes_read) into found_fault, bytes from {{ ix }}._compare_partitions(null) c;
  if found_fault is null and bytes > {{ few_bytes }} then
    raise warning 'searches of the index "%" read whole partitions that were restored or rewritten: run `sqlir optimize %`',
      {{ index.name | literal }}, {{ index.name | literal }};
  end if;
  return found_fault;
end
{% endfilter %};

-- Adds up the writes and stores the seals. The lock on _state's row keeps others from doing so.
create function {{ ix }}._settle_partitions(budget bigint) returns void
language plpgsql {{ pinned }} as {% filter body %}
begin
  if {{ is_partitioned }} then
    perform from {{ ix }}._state for no key update;
    with compared as materialized (select * from {{ ix }}._compare_partitions(budget)),
    added_up as (delete from {{ ix }}._partition_writes where true),
    gone as (delete from {{ ix }}._partitions k where k.relation not in (select c.relation from compared c)),
    stored as (
      insert into {{ ix }}._partitions
      select c.relation, c.digest, c.seal from compared c except select * from {{ ix }}._partitions
      on conflict (relation) do update set digest = excluded.digest, seal = excluded.seal
    )
    update {{ ix }}._state
    set partitions_seal = (select coalesce(bit_xor(c.seal), 0) from compared c having count(c.seal) = count(*))
    where true;
  end if;
end
{% endfilter %};

-- The first writer of a partition, and one in 64 after it, volunteers to settle. It never waits for that.
create function {{ ix }}._note_partition_write(written regclass, batch {{ ix }}._source_versions[]) returns void
language plpgsql set enable_seqscan = off as {% filter body %}
declare
  entry bigint;
begin
  insert into {{ ix }}._partition_writes (relation, digest)
  values (written, (select sum({{ ix }}._digest(e)) from unnest(batch) e))
  returning id into entry;
  if current_setting('transaction_isolation') = 'serializable' then
    return;
  elsif (hashint8(entry) & 63 = 0 or not exists (select from {{ ix }}._partitions k where k.relation = written))
    and exists (select from {{ ix }}._state s where s.is_ready and s.settled_at is distinct from now())
  then
    begin
      update {{ ix }}._state set settled_at = now()
      where format = (select free.format from {{ ix }}._state free for no key update skip locked);
    exception when serialization_failure then
      return;
    end;
  end if;
end
{% endfilter %};

-- It is put off until the commit, because in mid-statement a partition has rows whose triggers have yet to fire.
create or replace function {{ ix }}._on_commit() returns trigger
language plpgsql security definer {{ pinned }} set lock_timeout = '100ms' as {% filter body %}
begin
  if not sqlir.is_subscribed(tg_relid) then
    perform {{ ix }}._settle_partitions({{ few_bytes }});
  end if;
  return null;
exception when serialization_failure or lock_not_available or deadlock_detected or insufficient_privilege then
  return null;
end
{% endfilter %};
