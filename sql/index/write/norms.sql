{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/write/macros.sql" as w with context %}
{% macro level(value) -%}
{{ norm_levels }} / ln(2::float8) * ln({{ value }})
{%- endmacro %}
{# The byte for a norm whose square is `squares`, rounded down. #}
{% macro bound_byte(squares) -%}
{% set positive %}greatest({{ squares }}, 1e-9::float8){% endset %}
case when d.max_tf_level <= 255 then
      least(greatest(floor({{ level(positive) }} / 2 - 1e-6::float8)::int - d.max_tf_level + {{ 2 * norm_levels }}, 0), 255) else 0 end
{%- endmacro %}
{% set reference_df %}
case when seg.id = reference.segment then l.counted_df
  else (select o.counted_df from ({{ lists.large_list_of("reference.segment", "l.term", stored) | indent(2) }}) o) end
{%- endset %}
-- Lower bounds of cosine norms. A norm moves with N and with the df of each of its terms, so none can be stored. But if
-- every idf is still at least some ratio of what it was, so is every norm. All bounds of a scope therefore use the
-- idfs within one segment, its reference, and a search works out that ratio. They only decide which norms it computes.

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

-- With L = {{ norm_levels }}, a byte c of `max_tf` says that max tf <= 2^(c / L). A byte b of the others says that
-- norm / 2^(c / L) >= 2^(b / L - 2), unless it is 0, which says nothing.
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
  select seg.id, string_agg(set_byte(E'\\x00', 0, least(d.max_tf_level, 255)), ''),
    string_agg(set_byte(E'\\x00', 0, {{ bound_byte("d.length + d.excess") }}), ''),
    string_agg(set_byte(E'\\x00', 0, {{ bound_byte("d.squares") }}), '')
  from (
    select d.squares_0 + coalesce(d.squares_1, 0) as squares, d.excess_0 + coalesce(d.excess_1, 0) as excess, d.length,
      ceil({{ level("greatest(d.max_tf, 1)::float8") }})::int as max_tf_level
    from (
      select
{% for share in range(2) %}
        {{ m.each(["squares", "excess"], "unnest((select s.@ from sums s where s.share = " ~ share ~ ")) as @_" ~ share) }},
{% endfor %}
        unnest(max_tfs) as max_tf, unnest(lengths) as length
    ) d
    offset 0
  ) d;
end
{% endfilter %};
