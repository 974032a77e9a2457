{% import "index/macros.sql" as m with context %}
{% set handler = (store ~ ".on_write") | literal ~ "::regproc" %}
{% set pinned = "set search_path = pg_catalog, pg_temp set jit = off" %}
{% set is_partitioned = "(select c.relkind = 'p' from " ~ store ~ ".source_table t join pg_class c on c.oid = t.source)" %}
{% set few_bytes = 2 ** 23 %}
-- Attaching, detaching, dropping and truncating a partition fire no trigger. So writers note a hash of each row under
-- its partition, and a partition whose fingerprint has changed is read and compared with that sum. If they agree, as for one
-- that began empty, the new fingerprint is stored and nobody reads it again.

-- The settings are those that change how a value is written.
create function {{ store }}.digest(entry {{ store }}.source_versions) returns numeric
language plpgsql stable
set timezone = 'UTC' set datestyle = 'ISO' set intervalstyle = 'postgres' set bytea_output = 'hex' set lc_monetary = 'C'
set extra_float_digits = 1
as {% filter body %}
begin
  return entry.sign * hashtextextended(
    row(entry.scope, {{ m.each(carried, "entry.@") }}, {{ m.each(fields, "entry.field_@") }})::text collate "C", 0)::numeric;
end
{% endfilter %};

create function {{ store }}.partition_digest(relation regclass) returns numeric
language plpgsql stable as {% filter body %}
declare
  digest numeric := 0;
begin
  if pg_relation_size(relation) > 0 then
    execute format('select coalesce(sum(%1$s.digest(e)), 0) from %2$s r, %1$s.read(1, r.*) e', {{ store | literal }}, relation) into digest;
  end if;
  return digest;
end
{% endfilter %};

-- Starts the sums afresh. A build calls it before its last look at the source, so that a partition which arrives in
-- between is found out.
create function {{ store }}.count_partitions() returns void
language plpgsql {{ pinned }} set row_security = off as {% filter body %}
begin
  if {{ is_partitioned }} then
    update {{ store }}.state set partitions_fingerprint = null where true;
    delete from {{ store }}.partitions where true;
    with discarded as (delete from {{ store }}.partition_writes where true)
    insert into {{ store }}.partitions
    select p.relation, case when p.is_leaf then {{ store }}.partition_digest(p.relation) else 0 end, p.fingerprint
    from {{ store }}.source_table t, sqlir.partition_fingerprints(t.source, {{ handler }}) p;
  end if;
end
{% endfilter %};

-- Each partition that the table has or had. `fingerprint` is null unless it is known to agree with the index. Partitions with
-- a changed fingerprint are read up to `budget` bytes in all, or without limit, and further for each write that is unsettled.
create function {{ store }}.compare_partitions(budget bigint)
returns table (relation regclass, digest numeric, fingerprint bigint, fault text, bytes_read bigint)
language plpgsql stable {{ pinned }} set row_security = off set enable_seqscan = on as {% filter body %}
declare
  p record;
begin
  for p in
    with noted as (
      select n.relation, sum(n.digest) as digest, max(n.fingerprint) as fingerprint, count(*) as writes
      from (
        select k.relation, k.digest, k.fingerprint from {{ store }}.partitions k
        union all
        select w.relation, w.digest, null from {{ store }}.partition_writes w
      ) n
      group by n.relation
    )
    select coalesce(present.relation, noted.relation) as relation, present.fingerprint, present.is_leaf, present.is_watched,
      present.is_logged, coalesce(noted.digest, 0) as digest, noted.fingerprint as noted_fingerprint, coalesce(noted.writes, 0) as writes
    from sqlir.partition_fingerprints((select t.source from {{ store }}.source_table t), {{ handler }}) present
    full join noted on noted.relation = present.relation
  loop
    continue when p.fingerprint is null and p.digest = 0;
    relation := p.relation;
    digest := p.digest;
    fingerprint := null;
    bytes_read := 0;
    fault := case
      when p.fingerprint is null then 'a partition that held rows was detached or dropped'
      when not p.is_watched then format('its trigger on the partition %s was disabled', p.relation)
      when not p.is_logged then format('the partition %s is unlogged, and loses its rows in a crash', p.relation)
    end;
    if fault is null and (p.fingerprint = p.noted_fingerprint or not p.is_leaf) then
      fingerprint := p.fingerprint;
    elsif fault is null and (pg_relation_size(p.relation) > budget + 2 ^ 14 * p.writes) is not true then
      bytes_read := pg_relation_size(p.relation);
      budget := budget - least(bytes_read, budget);  -- Null stays null.
      if bytes_read > 0 and row_security_active(p.relation) then
        fault := format('the partition %s forces row-level security, so that only a role with BYPASSRLS can verify it', p.relation);
      elsif {{ store }}.partition_digest(p.relation) = p.digest then
        fingerprint := p.fingerprint;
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
  -- A partition that was made, written and dropped leaves the fingerprint as it was, but is among those written to.
  if (select s.partitions_fingerprint from {{ store }}.state s) = sqlir.partitions_fingerprint({{ handler }}) and not exists (
    with recursive written (relation) as (
      (select w.relation from {{ store }}.partition_writes w order by 1 limit 1)
      union all
      select (select w.relation from {{ store }}.partition_writes w where w.relation > written.relation order by 1 limit 1)
      from written where written.relation is not null
    )
    select from written w
    where w.relation is not null and (select k.fingerprint from {{ store }}.partitions k where k.relation = w.relation) is null)
  then
    return null;
  end if;
  select min(c.fault), sum(c.bytes_read) into found_fault, bytes from {{ store }}.compare_partitions(null) c;
  if found_fault is null and bytes > {{ few_bytes }} then
    raise warning 'searches of the index "%" read whole partitions that were restored or rewritten: run `sqlir optimize %`',
      {{ index.name | literal }}, {{ index.name | literal }};
  end if;
  return found_fault;
end
{% endfilter %};

-- Adds up the writes and stores the fingerprints. The lock on _state's row keeps others from doing so.
create function {{ store }}.settle_partitions(budget bigint) returns void
language plpgsql {{ pinned }} as {% filter body %}
begin
  if {{ is_partitioned }} then
    perform from {{ store }}.state for no key update;
    with compared as materialized (select * from {{ store }}.compare_partitions(budget)),
    added_up as (delete from {{ store }}.partition_writes where true),
    gone as (delete from {{ store }}.partitions k where k.relation not in (select c.relation from compared c)),
    stored as (
      insert into {{ store }}.partitions
      select c.relation, c.digest, c.fingerprint from compared c except select * from {{ store }}.partitions
      on conflict (relation) do update set digest = excluded.digest, fingerprint = excluded.fingerprint
    )
    update {{ store }}.state
    set partitions_fingerprint = (select coalesce(bit_xor(c.fingerprint), 0) from compared c having count(c.fingerprint) = count(*))
    where true;
  end if;
end
{% endfilter %};

-- The first writer of a partition, and one in 64 after it, volunteers to settle. It never waits for that.
create function {{ store }}.note_partition_write(written regclass, batch {{ store }}.source_versions[]) returns void
language plpgsql set enable_seqscan = off as {% filter body %}
declare
  entry bigint;
begin
  insert into {{ store }}.partition_writes (relation, digest)
  values (written, (select sum({{ store }}.digest(e)) from unnest(batch) e))
  returning id into entry;
  if current_setting('transaction_isolation') = 'serializable' then
    return;
  elsif (hashint8(entry) & 63 = 0 or not exists (select from {{ store }}.partitions k where k.relation = written))
    and exists (select from {{ store }}.state s where s.is_ready and s.settled_at is distinct from now())
  then
    begin
      update {{ store }}.state set settled_at = now()
      where format = (select free.format from {{ store }}.state free for no key update skip locked);
    exception when serialization_failure then
      return;
    end;
  end if;
end
{% endfilter %};

-- It is put off until the commit, because in mid-statement a partition has rows whose triggers have yet to fire.
create or replace function {{ store }}.on_commit() returns trigger
language plpgsql security definer {{ pinned }} set lock_timeout = '100ms' as {% filter body %}
begin
  if not sqlir.is_subscribed(tg_relid) then
    perform {{ store }}.settle_partitions({{ few_bytes }});
  end if;
  return null;
exception when serialization_failure or lock_not_available or deadlock_detected or insufficient_privilege then
  return null;
end
{% endfilter %};
