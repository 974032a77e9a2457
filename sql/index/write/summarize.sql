{% import "index/macros.sql" as m with context %}
-- The bitmap, champions and bounds of a frequent term.
create function {{ ix }}._summarize(
  seg {{ ix }}._segments, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }},
  out present varbit, out champions int[], out once_length int, out peak_lengths int[], {{ m.each(fields, "out peak_tf_@ int[]") }}
)
language plpgsql stable parallel safe as {% filter body %}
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
