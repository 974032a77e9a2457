{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
{% set reference_df %}
case when seg.id = reference.segment then l.counted_df
  else (select o.counted_df from ({{ lists.large_list_of("reference.segment", "l.term", stored) | indent(2) }}) o) end
{%- endset %}
-- Lower bounds of cosine norms. A norm moves with N and with the df of each of its terms, so none can be stored. But if
-- every idf is still at least some ratio of what it was, so is every norm. All bounds of a scope therefore use the
-- idfs within one segment, its reference, and a search works out that ratio. They only decide which norms it computes.
-- runtime/ranking/norms.sql says how they are stored.

{% set sums = "table (share int, squares float8[], excess float8[])" %}
-- For each document, over one of `parts` shares of the terms: the sum of its squared weights, and that of tf squared
-- less tf.
create function {{ store }}.sum_squares_part(seg {{ store }}.segments, reference {{ store }}.reference, part int, parts int) returns {{ sums }}
language plpgsql stable parallel safe cost 1e6 as {% filter body %}
declare
  list record;
  weight float8;
  {{ m.each(fields, "tf_@ int[];", "\n  ") }}
  place int;
  doc int;
  tf float8;
begin
  share := part;
  squares := array_fill(0::float8, array[seg.size], array[0]);
  excess := squares;
  for list in
    select {{ m.reference_idf(stored, "l.term", reference_df) | indent(4) }} as idf,
      l.once, l.repeated, {{ m.each(fields, "l.tf_@, l.joined_@") }}
    from (
      {{ lists.large_lists("p.segment = seg.id and octet_length(p.term) % parts = part", stored) | indent(6) }}
    ) l
    where not sqlir.is_hidden(l.term)
  loop
    weight := coalesce(list.idf * list.idf, 0);
    foreach doc in array coalesce(list.once, '{}') loop
      squares[doc] := squares[doc] + weight;
    end loop;
    continue when list.repeated is null;
    {{ m.each(fields, "tf_@ := sqlir.subtract(list.tf_@, list.joined_@);", "\n    ") }}
    place := 0;
    foreach doc in array list.repeated loop
      place := place + 1;
      tf := {{ m.each(fields, "tf_@[place]", " + ") }};
      squares[doc] := squares[doc] + weight * tf * tf;
      excess[doc] := excess[doc] + tf * tf - tf;
    end loop;
  end loop;
  return next;
end
{% endfilter %};

{{ w.in_parts("sum_squares", "seg " ~ store ~ ".segments, reference " ~ store ~ ".reference, ", "seg, reference, ", sums, 2) }}

create function {{ store }}.write_norms(seg {{ store }}.segments, reference {{ store }}.reference) returns void
language plpgsql as {% filter body %}
declare
  max_tfs constant int[] := array(select unnest(b.max_tfs) from {{ store }}.max_tfs b where b.segment = seg.id order by b.block);
  lengths constant int[] := array(
    select unnest(array_fill({{ m.length("r") }}, array[r.next - r.start]))
    from (
      select unnest(seg.starts) as start, unnest(seg.starts[2:] || seg.size) as next, {{ m.each(fields, "unnest(seg.lengths_@) as length_@") }}
    ) r);
begin
  with sums as materialized (select * from {{ store }}.sum_squares(seg, reference, seg.merge_cost > {{ parallel_cost }}))
  insert into {{ store }}.norms
  select seg.id, b.*
  from sums one left join sums other on other.share = 1,
    sqlir.norm_bytes(max_tfs, lengths, one.excess, other.excess, one.squares, other.squares) b
  where one.share = 0;
end
{% endfilter %};
