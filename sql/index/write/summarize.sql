{% import "index/macros.sql" as m with context %}
{% macro weighted_length(doc) -%}
({{ m.each(fields, "weights[@] * seg.lengths_@[width_bucket(" ~ doc ~ ", seg.starts)]", " + ") }})
{%- endmacro %}
-- The bitmap, champions and impacts of a frequent term, for rank/maxscore.sql.
--
-- Champions are the documents that are likeliest to score best. Impacts are (length, tf) pairs: for any other document,
-- one of them has at least its tf and at most its length. So under every monotone model, that document scores at most
-- as much as one of the impacts. Each `depth`, the number of champions that a search starts with, has a set of its own.
--
-- With several fields, the length is their unweighted sum, and each field's tf is its highest in any document up to there.
-- No one document need have them all, so such a bound is loose, but it holds under any weights.
create function {{ store }}.summarize(
  seg {{ store }}.segments, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }},
  out sparse_bits varbit, out dense_bits varbit, out champions int[], out shallow_impacts int, out impact_lengths int[],
  {{ m.each(fields, "out impact_tf_@ int[]") }}
)
language plpgsql stable parallel safe set enable_sort = off set enable_hashagg = on as {% filter body %}
declare
  weights constant float8[] := seg.weights;
  -- BM25 at its defaults falls as (length + a third of the usual one) / tf rises. Any other choice would be exact too.
  padding constant float8 := {{ weighted_length("seg.size / 2") }} / 3 + 1e-9::float8;
  docs constant int[] := repeated || once;
begin
  if cardinality(docs) < seg.size / {{ dense_share }} then
    sparse_bits := sqlir.to_bits(docs, seg.size);
  else
    dense_bits := sqlir.to_bits(docs, seg.size);
  end if;

  -- A list is shortest first, so of the documents with the same tfs only the first can be champions or give an impact.
  if cardinality(repeated) > {{ 4 * champions }} then
    select array_agg(h.doc), {{ m.each(fields, "array_agg(h.in_@)") }} into repeated, {{ m.each(fields, "tf_@") }}
    from (
      select unnest((array_agg(h.doc))[:{{ champions + 1 }}]) as doc, {{ m.each(fields, "h.in_@") }}
      from (select unnest(repeated) as doc, {{ m.each(fields, "unnest(tf_@) as in_@") }}) h
      group by {{ m.each(fields, "h.in_@") }}
    ) h;
  end if;

  with ranked as (
    select array_agg(h.doc) as docs, {{ m.each(fields, "array_agg(h.in_@) as in_@") }}
    from (
      select * from (
        select unnest(repeated) as doc, {{ m.each(fields, "unnest(tf_@) as in_@") }}
        union all
        select unnest(once[:{{ champions + 1 }}]), {{ m.each(fields, "(seg.main_field = @)::int") }}
      ) h
      order by ({{ m.each(fields, "weights[@] * h.in_@", " + ") }}) / (padding + {{ weighted_length("h.doc") }}) desc, h.doc
    ) h
  ),
  -- Of the documents that are no champions, the shortest for each tf stands for all.
  shortest as (
    select d.depth, s.*
    from ranked r, (values ({{ few_champions }}), ({{ champions }})) d (depth),
    lateral (
      select min(h.doc) as doc, {{ m.each(fields, "h.in_@") }}
      from (select unnest(r.docs[d.depth + 1:]) as doc, {{ m.each(fields, "unnest(r.in_@[d.depth + 1:]) as in_@") }}) h
      group by {{ m.each(fields, "h.in_@") }}
    ) s
  ),
  impacts as (
    select r.depth, width_bucket(min(r.doc), seg.starts) as run, {{ m.each(fields, "r.in_@") }}
    from (
      select s.depth, s.doc, {{ m.each(fields, "max(s.in_@) over shorter as in_@") }}
      from shortest s
      window shorter as (partition by s.depth order by s.doc)
    ) r
    group by r.depth, {{ m.each(fields, "r.in_@") }}
    order by r.depth, min(r.doc)
  )
  select (select r.docs[:{{ champions }}] from ranked r),
    count(*) filter (where p.depth = {{ few_champions }}), array_agg({{ m.each(fields, "seg.lengths_@[p.run]", " + ") }}),
    {{ m.each(fields, "array_agg(p.in_@)") }}
  into champions, shallow_impacts, impact_lengths, {{ m.each(fields, "impact_tf_@") }}
  from impacts p;
end
{% endfilter %};
