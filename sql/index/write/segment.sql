{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
-- A new segment from new documents, for flushes and builds.

-- All lists of a large segment. It is inlined.
create function {{ store }}.lists_of(the_segment int) returns setof {{ store }}.postings
language sql stable parallel safe as {% filter body %}
  {{ lists.large_lists("p.segment = the_segment", stored) | indent(2) }}
{% endfilter %};

-- An id that nothing uses. The sequence may have been set back, or have come full circle.
create function {{ store }}.next_segment(is_small boolean) returns int
language plpgsql as {% filter body %}
declare
  candidate int;
begin
  loop
    candidate := 2 * nextval({{ (store ~ ".segment_numbers") | literal }}) + is_small::int;
    exit when not exists (select from {{ store }}.segments s where s.id = candidate)
      and not exists (select from {{ store }}.jobs j where candidate = any (j.inputs || j.id))
      and not exists (select from {{ store }}.forward f where {{ m.born_in("f", "candidate") }})
      and not exists (select from {{ store }}.moves v where v.first_row_id between {{ m.first_id("candidate") }} and {{ m.first_id("(candidate + 1)") }} - 1);
  end loop;
  return candidate;
end
{% endfilter %};

-- The row of a segment whose documents have just been written to the forward index.
create function {{ store }}.describe_segment(new_segment int, the_scope {{ scope.type }}, the_partition regclass) returns {{ store }}.segments
language plpgsql as {% filter body %}
declare
  seg {{ store }}.segments;
begin
  with runs as (
    select {{ m.doc_of("min(d.row_id)") }} as start, {{ m.each(fields, "d.length_@") }}, count(*) as docs, sum(d.bytes) as bytes,
      min(d.bytes)::float8 / nullif({{ m.length("d") }}, 0) as bytes_per_token
    from {{ store }}.forward d
    where {{ m.born_in("d", "new_segment") }}
    group by {{ m.each(fields, "d.length_@") }}
    order by start
  )
  select new_segment, the_scope, the_partition, coalesce(sum(r.docs), 0), coalesce(sum(r.bytes), 0), min(r.bytes_per_token),
    coalesce(sum(r.docs * {{ m.cost("r") }}), 0), array_agg(r.start),
    {{ m.each(fields, "coalesce(sum(r.docs * r.length_@), 0), array_agg(r.length_@)", ",\n    ") }}
  into seg.id, seg.scope, seg.partition, seg.size, seg.bytes, seg.min_bytes_per_token, seg.merge_cost, seg.starts,
    {{ m.each(fields, "seg.tokens_@, seg.lengths_@") }}
  from runs r;
  seg.documents := seg.size;
  seg.main_field := {{ w.main_field() }};
  seg.weights := {{ m.field_weights() }};
  return seg;
end
{% endfilter %};

-- Writes what is left once such a segment has its postings and words, and shows it to searches.
create function {{ store }}.add_segment(seg {{ store }}.segments) returns void
language plpgsql as {% filter body %}
declare
  empty_documents constant int := case when {{ m.each(fields, "seg.lengths_@[1]", " + ") }} = 0 then coalesce(seg.starts[2], seg.size) else 0 end;
begin
  insert into {{ store }}.segments select (seg).*;
  -- Most terms occur once, so few postings bear on a document's highest tf.
  insert into {{ store }}.max_tfs
  select seg.id, h.doc / {{ max_tf_block }}, array_agg(h.tf order by h.doc)
  from (
    select h.doc, max(h.tf) as tf
    from (
      select doc, (doc >= empty_documents)::int as tf from generate_series(0, seg.size - 1) doc
      union all
      select h.doc, {{ lists.counted_tf("h") }}
      from (
        select p.term, unnest(p.repeated) as doc, {{ m.each(fields, "unnest(p.tf_@) as tf_@, unnest(p.joined_@) as joined_@") }}
        from {{ store }}.lists_of(seg.id) p
        where p.cf > p.df and not sqlir.is_hidden(p.term)
        union all
        select h.term, h.doc, {{ m.each(fields, "h.tf_@, h.joined_@") }}
        from {{ store }}.buckets b, lateral {{ lists.bucket_hits() | indent(8) }} h
        where b.segment = seg.id
      ) h
      where {{ lists.tf("h") }} > 1 and not sqlir.is_hidden(h.term)
    ) h
    group by h.doc
  ) h
  where seg.size > 0
  group by 2;
{% if key_block %}
  insert into {{ store }}.keys
  select seg.id, block, array(
    select d.key_1 from {{ store }}.forward d
    where d.row_id >= {{ m.first_id("seg.id") }} + block * {{ key_block }} and d.row_id < {{ m.first_id("seg.id") }} + least((block + 1) * {{ key_block }}, seg.size)
    order by d.row_id)
  from generate_series(0, (seg.size + {{ key_block - 1 }}) / {{ key_block }} - 1) block;
{% endif %}
{% if filters %}
  perform {{ store }}.write_filter(seg.id, seg.size, the_filter) from generate_series(1, {{ filters | length }}) the_filter;
{% endif %}
end
{% endfilter %};
