{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{# Stores the values in the caller's block, which has one for each place, in blocks for the new segment. #}
{% macro permute(table, block) -%}
insert into {{ store }}.{{ table }}
select job.id, block, array(select old.all_values[p.place] from (select unnest(old.places[block * {{ block }} + 1:(block + 1) * {{ block }}]) as place) p)
from (select array({{ caller() | trim }}) as all_values, job.places || '{}'::int[] as places offset 0) old,
  generate_series(0, (seg.size + {{ block - 1 }}) / {{ block }} - 1) block
{%- endmacro %}
{% macro stored_values(table) -%}
select unnest(array(select unnest(b.{{ table }}) from {{ store }}.{{ table }} b where b.segment = s.id order by b.block))
  from unnest(job.inputs) s (id)
{%- endmacro %}
{% set phases = ["postings", "words", "word lists", "row ids", "max tfs"] + (["keys"] if key_block else []) + (["filters"] if filters else []) + ["swap", "sweep"] %}
-- Merging segments. A merge is a job that goes through phases, in steps that any transaction may take. Its segment stays
-- out of `segments`, and so out of sight, until the swap.
--
-- 1. The start numbers the inputs' live documents, shortest first, and keeps that numbering in the job.
-- 2. The phases copy what the inputs hold under the new numbers. Meanwhile searches read the inputs, and flushes delete
--    from them. The forward index is not copied: `row_ids` leads from a new number to its row, and `moves` back.
-- 3. The swap replaces the inputs' rows of `segments`, so a snapshot sees either them or the new segment.
-- 4. The sweep deletes the inputs' other rows. An older snapshot still sees them.
--
-- The segments of a retired partition get a job too, which erases their documents and then sweeps: see partitions.sql.

-- Starts a job for segments of one scope, partition and kind, unless another transaction is at one of them.
create function {{ store }}.start_merge(merged int[], may_be_small boolean) returns boolean
language plpgsql as {% filter body %}
declare
  job {{ store }}.jobs;
  seg {{ store }}.segments;
  places int[];
  place int;
  new_docs int[];
  doc int := 0;
begin
  job.inputs := array(select s.id from {{ store }}.segments s where s.id = any (merged) and s.job is null order by s.id for no key update skip locked);
  if cardinality(job.inputs) < cardinality(merged) then
    return false;
  end if;
  select s.scope, s.partition into seg.scope, seg.partition from {{ store }}.segments s where s.id = merged[1];
  select array_agg(s.shift order by s.id), array_fill(-1, array[sum(s.size)::int]), sum(s.documents), sum(s.merge_cost),
    min(s.min_bytes_per_token), {{ m.each(fields, "sum(s.tokens_@)") }}
  into job.shifts, new_docs, seg.size, job.cost, seg.min_bytes_per_token, {{ m.each(fields, "seg.tokens_@") }}
  from (select s.*, 1 + sum(s.size) over (order by s.id) - s.size as shift from {{ store }}.segments s where s.id = any (merged)) s;

  -- Documents of the same lengths already stand in runs, so only the runs need sorting.
  with pieces as (
    select r.*
    from (select unnest(job.inputs) as id, unnest(job.shifts) as shift) i,
    lateral (select s.*, substring(s.live from 1) as mask from {{ store }}.segments s where s.id = i.id and s.size > 0 offset 0) s,
    lateral (
      select {{ m.each(fields, "r.length_@") }}, array(
        select i.shift + d.doc from (select generate_series(r.start, r.next - 1) as doc) d where s.mask is null or get_bit(s.mask, d.doc) = 1) as places
      from (select unnest(s.starts) as start, unnest(s.starts[2:] || s.size) as next, {{ m.each(fields, "unnest(s.lengths_@) as length_@") }}) r
      offset 0
    ) r
    where r.places <> '{}'
    order by {{ w.shortest_first("r") }}
  ),
  runs as (
    select {{ m.each(fields, "r.length_@") }}, (sum(sum(cardinality(r.places))) over (order by {{ w.shortest_first("r") }}) - sum(cardinality(r.places)))::int as start
    from pieces r
    group by {{ m.each(fields, "r.length_@") }}
    order by start
  )
  select array(select unnest(p.places) from pieces p), array_agg(r.start), {{ m.each(fields, "array_agg(r.length_@)") }}
  into places, seg.starts, {{ m.each(fields, "seg.lengths_@") }}
  from runs r;
  foreach place in array places loop
    new_docs[place] := doc;
    doc := doc + 1;
  end loop;

  -- A small segment keeps the hits of deleted documents and of deletions, which only a large one adds up. So the output
  -- is also large if its hits far outweigh all that is live in the scope.
  seg.id := {{ store }}.next_segment(
    may_be_small and {{ m.is_small("merged[1]") }} and seg.size <= {{ small_segment }} and job.cost <= {{ small_segment_cost }}
    and job.cost <= 2 * (
      select sum({{ document_cost }} * s.documents + {{ m.each(fields, "s.tokens_@", " + ") }}) from {{ store }}.segments s where {{ m.in_scope("s", "seg.scope") }}));
  seg.main_field := {{ w.main_field() }};
  seg.weights := {{ m.field_weights() }};
  seg.merge_cost := job.cost;
  insert into {{ store }}.jobs values (seg.id, job.cost, job.inputs, 'postings', null, seg, job.shifts, new_docs, places);
  update {{ store }}.segments s set job = seg.id where s.id = any (merged);
  return true;
end
{% endfilter %};

-- Puts the new segment in the place of the inputs, with the deletions that they have had meanwhile. It points
-- `moves` to the new numbers, and adds rows there for inputs that were never merged before. False if an input is locked.
create function {{ store }}.swap(job {{ store }}.jobs, seg {{ store }}.segments) returns boolean
language plpgsql as {% filter body %}
declare
  new_docs constant int[] := job.new_docs || '{}'::int[];
  deleted int[];
begin
  if cardinality(job.inputs) > (select count(*) from (select from {{ store }}.segments s where s.id = any (job.inputs) for update skip locked) s) then
    return false;
  end if;
  with replaced as (
    delete from {{ store }}.segments s where s.id = any (job.inputs) returning s.*, job.shifts[array_position(job.inputs, s.id)] as shift
  ),
  moved as (delete from {{ store }}.moves v where v.segment = any (job.inputs) returning v.*),
  rewritten as (
    insert into {{ store }}.moves
    select * from (
      select b.first_row_id, seg.id, array(
        select case when d.doc < 0 then -1 else new_docs[b.shift + d.doc] end from (select unnest(b.docs) as doc) d) as docs
      from (
        select v.first_row_id, job.shifts[array_position(job.inputs, v.segment)] as shift, v.docs from moved v
        union all
        select {{ m.first_id("s.id") }} + first, s.shift, array(select generate_series(first, least(first + {{ move_block }}, s.size) - 1))
        from replaced s, generate_series(0, s.size - 1, {{ move_block }}) first
        where not exists (select from {{ store }}.row_ids i where i.segment = s.id offset 0)
      ) b
      offset 0
    ) b
    where 0 <= any (b.docs)
  )
  select sum(s.documents), sum(s.bytes), {{ m.each(fields, "sum(s.tokens_@)") }},
    case when sum(s.documents) < seg.size then array(
      select d.doc from (select new_docs[s.shift + unnest(sqlir.to_docs(~s.live))] as doc from replaced s) d where d.doc >= 0) end
  into seg.documents, seg.bytes, {{ m.each(fields, "seg.tokens_@") }}, deleted
  from replaced s;
  if deleted is not null then
    seg.live := sqlir.without(null, deleted, seg.size);
  end if;
  if not {{ m.is_small("seg.id") }} then
    seg.merge_cost := {{ document_cost }} * seg.documents::bigint + {{ m.each(fields, "seg.tokens_@", " + ") }}
      + (select count(*) from (select from {{ store }}.postings p where p.segment = seg.id limit {{ step_cost }}) p);
  end if;
  -- Without documents, it may still hold the negative counts of deletions.
  if seg.merge_cost > 0 or exists (select from {{ store }}.words b where b.segment = seg.id) then
    insert into {{ store }}.segments select (seg).*;
  end if;
  return true;
end
{% endfilter %};

-- Takes one step of a job that the caller has locked, and tells its cost: 0 if the job must wait.
create function {{ store }}.step(job {{ store }}.jobs, budget bigint) returns bigint
language plpgsql {{ w.own_compression() }} as {% filter body %}
declare
  phases constant text[] := array[{{ phases | map("literal") | join(", ") }}];
  seg constant {{ store }}.segments := job.output;
  part int;
  next_cursor text;  -- null once the phase is done
  -- The cost of a phase that reads each document once. The others set their own.
  spent bigint := {{ statement_cost }} + coalesce(seg.size, 0) / 2;
begin
  if job.phase not in ('erase', 'sweep') and not exists (select from {{ store }}.segments s where s.id = any (job.inputs)) then
    -- Its partition was retired.
    update {{ store }}.jobs j set inputs = array[j.id], phase = 'sweep' where j.id = job.id;
    return {{ statement_cost }};
  end if;
  perform sqlir.prefer_lz4();
  case job.phase
  when 'postings' then
    next_cursor := {{ store }}.merge_postings(job, seg, budget);
    spent := least(budget, 2 * job.cost);
  when 'words' then
    next_cursor := {{ store }}.merge_words(job, seg, budget);
    spent := least(budget, job.cost);
  when 'word lists' then
    part := coalesce(job.cursor::int, 0);
    if not {{ m.is_small("seg.id") }} then
      next_cursor := case when not {{ store }}.write_word_lists(seg.id, part, {{ spelling_share }}) then part + 1 end;
      spent := least(greatest({{ 3 * step_cost // 2 }}, job.cost / {{ 4 * most_spelling_parts }}), job.cost);
    end if;
  when 'row ids' then
    {% filter indent(4) %}{% call permute("row_ids", row_id_block) %}
select unnest(coalesce(
    nullif(array(select unnest(b.row_ids) from {{ store }}.row_ids b where b.segment = s.id order by b.block), '{}'),
    array(select {{ m.first_id("s.id") }} + generate_series(0, (select i.size - 1 from {{ store }}.segments i where i.id = s.id)))))
  from unnest(job.inputs) s (id)
{% endcall %}{% endfilter %};
  when 'max tfs' then
    {% filter indent(4) %}{% call permute("max_tfs", max_tf_block) %}{{ stored_values("max_tfs") }}{% endcall %}{% endfilter %};
{% if key_block %}
  when 'keys' then
    {% filter indent(4) %}{% call permute("keys", key_block) %}{{ stored_values("keys") }}{% endcall %}{% endfilter %};
{% endif %}
{% if filters %}
  when 'filters' then
    select f.cursor, f.spent into next_cursor, spent from {{ store }}.merge_filters(seg, budget, job.cursor::int[]) f;
{% endif %}
  when 'swap' then
    if not {{ store }}.swap(job, seg) then
      return 0;
    end if;
  when 'erase' then  -- The job of a retired partition starts here.
    spent := {{ store }}.erase(job.inputs, (budget / {{ row_cost }})::int) * {{ row_cost }};
    update {{ store }}.jobs j set phase = 'sweep' where j.id = job.id and spent = 0;
    return spent + {{ statement_cost }};
  when 'sweep' then
    spent := sqlir.sweep({{ store_name | literal }}, array[{{ segment_tables | map("literal") | join(", ") }}], job.inputs, budget / {{ row_cost }}) * {{ row_cost }};
    if spent < budget / {{ row_cost }} * {{ row_cost }} then
      delete from {{ store }}.jobs j where j.id = job.id;
    end if;
    return spent + {{ statement_cost }};
  end case;
  update {{ store }}.jobs j
  set cursor = next_cursor, phase = case when next_cursor is null then phases[array_position(phases, j.phase) + 1] else j.phase end
  where j.id = job.id;
  return greatest(spent, {{ statement_cost }});
end
{% endfilter %};
