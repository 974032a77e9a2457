{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
-- From entries to small segments.
--
-- An addition becomes a document of the new segment. A deletion does two things. It clears its document's bit in the
-- old segment, whose postings stay as they are. And it leaves hits with negative counts, and no document, in the new
-- one. So a term's df and cf are right only as sums over all of a scope's segments and entries.

-- Makes a segment of entries of one scope and partition. An entry in `cancelled` has an opposite one among them.
-- Tells what it has spent.
create function {{ store }}.write_small_segment(entries {{ store }}.pending[], cancelled bigint[]) returns bigint
language plpgsql
{{ w.bulk_settings() }} {{ w.own_compression() }}
as {% filter body %}
declare
  new_segment constant int := {{ store }}.next_segment(true);
  seg {{ store }}.segments;
begin
  perform sqlir.prefer_lz4();
  seg.id := new_segment;
  -- Words are summed over cancelled entries too: the opposite entry has none if it is from a change to a filter column.
  {% filter indent(2) %}{% call w.write_words() %}
select w.word, w.term, e.sign as count from unnest(entries) e, sqlir.written_words(e.words, e.terms) w
{% endcall %}{% endfilter %};
  seg.scope := entries[1].scope;
  seg.partition := entries[1].partition;
  entries := array(
    select e from unnest(entries) e where (e.id in (select unnest(cancelled))) is not true order by e.sign desc, {{ w.shortest_first("e") }});
  if entries = '{}' and not exists (select from {{ store }}.words b where b.segment = new_segment) then
    return 0;
  end if;

  insert into {{ store }}.forward
  select {{ m.first_id("new_segment") }} + d.ordinality - 1, d.text_hash, {{ m.content("d") }}{{ ", d.words" if index.links }} from unnest(entries) with ordinality d where d.sign > 0;
  seg := {{ store }}.describe_segment(new_segment, seg.scope, seg.partition);
  seg.merge_cost := (select coalesce(sum({{ m.cost("e") }}), 0) from unnest(entries) e);
  {% filter indent(2) %}{% call w.write_buckets("unnest(entries)") %}
select case when d.sign > 0 then d.ordinality::int - 1 else -1 end as doc, h.*
from unnest(entries) with ordinality d, lateral {{ w.hits("d.sign") }} h
{% endcall %}{% endfilter %};
  perform {{ store }}.add_segment(seg);
  return seg.merge_cost;
end
{% endfilter %};

-- Takes documents out of the forward index, and out of their segments' live bitmaps and sums.
create function {{ store }}.remove_documents(ids bigint[]) returns void
language plpgsql as {% filter body %}
begin
  with removed as (
    delete from {{ store }}.forward d
    where d.row_id = any (array(select {{ m.row_id(m.segment_of("r.id"), m.doc_of("r.id"), stored) | indent(4) }} from unnest(ids) r (id)))
    returning d.row_id, {{ m.each(fields, "d.length_@") }}, d.bytes
  ),
  losses as (
    select {{ m.segment_of("r.id") }} as segment, array_agg({{ m.doc_of("r.id") }}) as docs, sum(r.bytes) as bytes,
      sum({{ m.cost("r") }}) as cost, {{ m.each(fields, "sum(r.length_@) as tokens_@") }}
    from (select {{ m.present_id("r", stored) | indent(4) }} as id, r.* from removed r offset 0) r
    group by 1
  )
  update {{ store }}.segments s
  set live = sqlir.without(s.live, l.docs, s.size), documents = s.documents - cardinality(l.docs), bytes = s.bytes - l.bytes,
    -- A small segment's hits stay until it is merged into a large one.
    merge_cost = s.merge_cost - case when {{ m.is_small("s.id") }} then 0 else l.cost end,
    {{ m.each(fields, "tokens_@ = s.tokens_@ - l.tokens_@") }}
  from losses l
  where s.id = any (array(select segment from losses)) and s.id = l.segment;
end
{% endfilter %};

-- Moves entries that the caller has locked into a segment. A deletion stays pending if its document is not there yet,
-- or is in a segment that another transaction has locked. The inputs of a merge are locked only at its start and its
-- swap, so deletions go on in between.
create function {{ store }}.flush_entries(entries {{ store }}.pending[]) returns bigint
language plpgsql as {% filter body %}
declare
  targets int[];
  removed bigint[];
  unmatched bigint[];
  cancelled bigint[];
begin
  if exists (select from unnest(entries) e where e.sign < 0) then
    targets := array(
      select s.id from {{ store }}.segments s
      where s.partition = entries[1].partition and {{ m.in_scope("s", "entries[1].scope") }} and s.id = any (array(
        select distinct {{ m.segment_of("d.id") }}
        from unnest(entries) e, lateral (select d.id from {{ store }}.documents d where {{ m.same_key("d", "e") }} offset 0) d
        where e.sign < 0))
      for no key update skip locked);
    select array_agg(r.id) filter (where r.fate = 'cancelled'), array_agg(r.id) filter (where r.fate = 'removed'),
      array_agg(r.id) filter (where r.fate = 'unmatched')
    into cancelled, removed, unmatched
    from (
      {{ m.resolve("unnest(entries)", stored, "targets") | indent(6) }}
    ) r;
    entries := array(select e from unnest(entries) e where (e.id in (select unnest(unmatched))) is not true);
    perform {{ store }}.remove_documents(removed);
  end if;
  -- Vacuum leaves the table looking empty, and a join would then compare every entry with every other.
  delete from {{ store }}.pending p
  where p.ctid = any (array(
    select (select o.ctid from {{ store }}.pending o where {{ m.in_scope("o", "e.scope") }} and o.writer = e.writer and o.id = e.id) from unnest(entries) e));
  return case when cardinality(entries) > 0 then {{ store }}.write_small_segment(entries, cancelled) + cardinality(entries) else 0 end;
end
{% endfilter %};

-- Flushes the scope's partitions that are due, or all of them, until it has spent `budget`. Tells what it has spent.
create function {{ store }}.flush(the_scope {{ scope.type }}, budget bigint, is_forced boolean) returns bigint
language plpgsql as {% filter body %}
declare
  -- Larger segments cost less for each row, and a large write can afford them.
  scale constant int := least(greatest(budget / {{ 4 * step_cost }}, 1), {{ largest_flush }});
  due record;
  entry {{ store }}.pending;
  entries {{ store }}.pending[];
  cost bigint;
  spent bigint := 0;
begin
  for due in
    select p.partition, is_forced or max(p.age) > {{ oldest_entry }} or sum(count(*)) over () = {{ most_buffered }} as is_urgent,
      count(*) >= {{ flush_entries }} or sum({{ m.cost("p") }}) >= {{ flush_cost }} as is_full
    from (
      select p.partition, {{ m.each(fields, "p.length_@") }}, {{ w.age("p") }} as age
      from {{ store }}.pending_of(the_scope) p
      limit case when budget < {{ max_segment_cost }} then {{ most_buffered }} end
    ) p
    group by p.partition
    order by count(*) desc
  loop
    continue when not (due.is_urgent or due.is_full);
    entries := '{}';
    cost := 0;
    for entry in select * from {{ m.pending_of("the_scope", stored, "p.partition = due.partition", "for update skip locked") | indent(4) }} p loop
      entries := array_append(entries, entry);
      cost := cost + {{ m.cost("entry") }};
      continue when cardinality(entries) < scale * {{ flush_entries }} and cost < scale * {{ flush_cost }};
      spent := spent + {{ flush_weight }} * {{ store }}.flush_entries(entries);
      entries := '{}';
      cost := 0;
      exit when spent >= budget;
    end loop;
    if cardinality(entries) >= {{ flush_entries // 2 }} or cost >= {{ flush_cost // 2 }} or due.is_urgent and cost > 0 then
      spent := spent + {{ flush_weight }} * {{ store }}.flush_entries(entries);
    end if;
    exit when spent >= budget;
  end loop;
  if spent > 0 then
    perform {{ store }}.raise_low_water(the_scope);
  end if;
  return spent;
end
{% endfilter %};
