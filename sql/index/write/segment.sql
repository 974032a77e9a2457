{% import "index/macros.sql" as m with context %}
-- Writing a segment from documents that are already numbered. Builds, flushes and merges all end here.

-- The bitmap, champions and bounds of a frequent term.
create function {{ ix }}._summarize(
  seg {{ ix }}._segments, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }},
  out present varbit, out champions int[], out once_length int, out peak_lengths int[], {{ m.each(fields, "out peak_tf_@ int[]") }}
)
language plpgsql stable as {% filter body %}
{% set run = "width_bucket(%s, seg.starts)" %}
{% set length = "(" ~ m.each(fields, "seg.lengths_@[" ~ run ~ "]", " + ") ~ ")" %}
declare
  weights constant float8[] := array[{{ index.fields | map(attribute="weight") | join(", ") }}];
  -- BM25 at its defaults falls as (length + a third of the usual one) / tf rises. Any other choice would be exact too.
  padding constant float8 := ({{ m.each(fields, "weights[@] * seg.lengths_@[" ~ run | replace("%s", "seg.size / 2") ~ "]", " + ") }}) / 3;
begin
  present := sqlir.to_bits(repeated || once, seg.size);
  champions := array(
    select h.doc
    from (select unnest(repeated || once[:{{ champions }}]) as doc, {{ m.each(fields, "unnest(tf_@) as in_@") }}) h
    order by coalesce({{ m.each(fields, "weights[@] * h.in_@", " + ") }}, weights[seg.main_field])
      / (padding + 1e-9 + {{ m.each(fields, "weights[@] * seg.lengths_@[" ~ run | replace("%s", "h.doc") ~ "]", " + ") }}) desc, h.doc
    limit {{ champions }});
  select {{ length | replace("%s", "min(h.doc)") }} into once_length
  from unnest(once[:{{ champions + 1 }}]) h (doc)
  where h.doc <> all (champions);
  with shortest as (
    select min(h.doc) as doc, {{ m.each(fields, "h.in_@") }}
    from (select unnest(repeated) as doc, {{ m.each(fields, "unnest(tf_@) as in_@") }}) h
    where h.doc <> all (champions)
    group by {{ m.each(fields, "h.in_@") }}
  ),
  peaks as (
    select min(r.doc) as doc, {{ m.each(fields, "r.in_@") }}
    from (select s.doc, {{ m.each(fields, "max(s.in_@) over shorter as in_@") }} from shortest s window shorter as (order by s.doc)) r
    group by {{ m.each(fields, "r.in_@") }}
  )
  select array_agg({{ length | replace("%s", "p.doc") }} order by p.doc), {{ m.each(fields, "array_agg(p.in_@ order by p.doc)") }}
  into peak_lengths, {{ m.each(fields, "peak_tf_@") }}
  from peaks p;
end
{% endfilter %};

create function {{ ix }}._write_segment(new_segment int, new_scope {{ scope.type }}) returns void
language plpgsql as {% filter body %}
declare
  seg {{ ix }}._segments;
  chunk_size int;
  term_count bigint;
begin
  with runs as (
    select {{ m.doc_of("min(d.id)") }} as start, {{ m.each(fields, "d.length_@") }}, count(*) as docs, sum(d.bytes) as bytes,
      min(d.bytes)::float8 / nullif({{ m.length("d") }}, 0) as bytes_per_token
    from {{ ix }}._documents d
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
  chunk_size := ceil(greatest(seg.size, 1) / ceil((seg.volume + 1) / {{ 2 ** 21 }}.0));

  -- Grouping a chunk of documents at a time bounds memory; the chunks' lists then meet in a sort, which may spill.
  -- An occurrence is document * {{ fields | length }} + field - 1.
  with inverted as (
    select chunk.term, sqlir.concatenate(chunk.occurrences) as occurrences
    from generate_series(0, seg.size - 1, chunk_size) first_doc,
    lateral (
      select t.term, array_agg(t.occurrence) as occurrences
      from (
{% for field in fields %}
        select {{ m.doc_of("d.id") }} * {{ fields | length }} + {{ field - 1 }} as occurrence, unnest(sqlir.tokens({{ m.field_terms("d.terms", field) }})) as term
        from {{ ix }}._documents d
        where d.id >= {{ m.first_id("new_segment") }} + first_doc and d.id < {{ m.first_id("new_segment") }} + first_doc + chunk_size
{{ "        union all\n" if not loop.last else "" }}{% endfor %}
      ) t
      group by t.term
    ) chunk
    group by chunk.term
    order by chunk.term
  )
  insert into {{ ix }}._postings
  select new_segment, list.df, cardinality(i.occurrences), i.term, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }},
    summary.*
  from inverted i
  cross join lateral (
    select count(*) as df, array_agg(h.doc) filter (where h.is_once) as once,
      array_agg(h.doc) filter (where not h.is_once) as repeated,
      {{ m.each(fields, "array_agg(h.tf_@) filter (where not h.is_once) as tf_@", ",\n      ") }}
    from (
{% if fields | length == 1 %}
      select o.doc, count(*) = 1 as is_once, count(*)::int as tf_1
      from (select unnest(i.occurrences) as doc) o
{% else %}
      select o.occurrence / {{ fields | length }} as doc,
        count(*) = 1 and min(o.occurrence) % {{ fields | length }} + 1 = seg.main_field as is_once,
        {{ m.each(fields, "count(*) filter (where o.occurrence % " ~ fields | length ~ " + 1 = @)::int as tf_@", ",\n        ") }}
      from (select unnest(i.occurrences) as occurrence) o
{% endif %}
      group by 1
      order by 1
    ) h
  ) list
  left join lateral (
    select * from {{ ix }}._summarize(seg, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }})
    where list.df > {{ frequent_df }} and seg.size > {{ large_segment }}
    offset 0
  ) summary on true;
  get diagnostics term_count = row_count;

  seg.volume := seg.volume + term_count;
  insert into {{ ix }}._segments select (seg).*;
{% if filters %}
  perform {{ ix }}._write_filters(new_segment, seg.size);
{% endif %}
end
{% endfilter %};
