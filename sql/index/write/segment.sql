{% import "index/macros.sql" as m with context %}
-- Writing a segment from documents that are already numbered. Builds, flushes and merges all end here.

create function {{ store }}.write_segment(new_segment int, new_scope {{ scope.type }}) returns void
language plpgsql as {% filter body %}
declare
  seg {{ store }}.segments;
  term_count bigint;
begin
  with runs as (
    select {{ m.doc_of("min(d.id)") }} as start, {{ m.each(fields, "d.length_@") }}, count(*) as docs, sum(d.bytes) as bytes,
      min(d.bytes)::float8 / nullif({{ m.length("d") }}, 0) as bytes_per_token
    from {{ store }}.documents d
    where {{ m.in_segment("d", "new_segment") }}
    group by {{ m.each(fields, "d.length_@") }}
  )
  select coalesce(sum(r.docs), 0), coalesce(sum(r.bytes), 0), min(r.bytes_per_token),
    coalesce(sum(r.docs * {{ m.volume("r") }}), 0), array_agg(r.start order by r.start),
    {{ m.each(fields, "coalesce(sum(r.docs * r.length_@), 0), array_agg(r.length_@ order by r.start)", ",\n    ") }}
  into seg.size, seg.bytes, seg.min_bytes_per_token, seg.volume, seg.starts, {{ m.each(fields, "seg.tokens_@, seg.lengths_@") }}
  from runs r;
  seg.id := new_segment;
  seg.scope := new_scope;
  seg.documents := seg.size;
  seg.new_terms := 0;
  seg.has_corrections := false;
  seg.main_field := array_position(array[{{ m.each(fields, "seg.tokens_@") }}], greatest({{ m.each(fields, "seg.tokens_@") }}));

  insert into {{ store }}.postings select * from {{ store }}.invert(seg, seg.volume > {{ parallel_volume }});
  get diagnostics term_count = row_count;

  seg.volume := seg.volume + term_count;
  insert into {{ store }}.segments select (seg).*;
  perform {{ store }}.write_max_tfs(seg);
{% if key_block %}
  insert into {{ store }}.keys
  select new_segment, b.block, array(
    select d.key_1 from {{ store }}.documents d
    where d.id >= b.first_id and d.id < least(b.first_id + {{ key_block }}, {{ m.first_id("new_segment") }} + seg.size)
    order by d.id)
  from (
    select block, {{ m.first_id("new_segment") }} + block * {{ key_block }} as first_id
    from generate_series(0, (seg.size + {{ key_block - 1 }}) / {{ key_block }} - 1) block
  ) b;
{% endif %}
{% if filters %}
  perform {{ store }}.write_filters(new_segment, seg.size);
{% endif %}
end
{% endfilter %};
