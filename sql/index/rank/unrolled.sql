{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set widths = (1, 2, 3, 5, 9, max_probes) %}
{% set probes = range(1, max_probes + 1) %}
{% set weights = m.each(fields, "weight_@") %}
-- A quicker way to score candidates under BM25, which nearly all searches use, where each clause is a plain term.
-- One expression adds up a document's terms, in half the time that it takes to list its hits and group them.

-- What a probe adds to a document that holds it. It is inlined.
create function {{ ix }}._bm25_gain(
  doc int, docs int[], {{ m.each(fields, "tf_@ int[]") }}, factor float8, row_part float8, {{ m.each(fields, "weight_@ float8") }}, once_tf float8, unit float8
) returns float8
language sql immutable as {% filter body %}
  select sqlir.bm25_summand(
    case docs[width_bucket(doc, docs)] when doc then {{ m.each(fields, "weight_@ * tf_@[width_bucket(doc, docs)]", " + ") }} else once_tf end,
    factor, row_part, unit)
{% endfilter %};

-- The best of `candidates` and of `best`. It is inlined, and the planner then drops the probes beyond `width`.
create function {{ ix }}._bm25_best(
  width int, seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[], mask varbit, candidates int[], best sqlir.scored, top bigint,
  bm25 float8[], factors float8[], unit float8, once_tf float8, {{ m.each(fields, "weight_@ float8") }}
) returns table (ids bigint[], scores float8[])
language sql stable as {% filter body %}
  select array_agg(b.id), array_agg(b.score)
  from (
    -- A document may be scored twice. DISTINCT ON shares the sort, where UNION would build a hash table.
    select * from (
      select distinct on (s.score, s.id) s.id, s.score
      from (
        select unnest((best).ids) as id, unnest((best).scores) as score
        union all
        select {{ m.first_id("(seg).segment") }} + c.doc, c.score
        from (
          select
{% for n in probes %}
            bits[{{ n }}] b{{ n }}, probes[{{ n }}].docs d{{ n }}, {{ m.each(fields, "probes[" ~ n ~ "].tf_@ t" ~ n ~ "_@") }}, factors[1][probes[{{ n }}].clause] f{{ n }}{{ "," if not loop.last else "" }}
{% endfor %}
          offset 0
        ) p,
        lateral (
          select doc,
{% for n in probes %}
            {{ "+ " if not loop.first else "" }}case when {{ "width >= " ~ n ~ " and" if not loop.first else "b1 is null or" }} get_bit(b{{ n }}, doc) = 1 then {{ ix }}._bm25_gain(doc, d{{ n }}, {{ m.each(fields, "t" ~ n ~ "_@") }}, f{{ n }}, row_part, {{ weights }}, once_tf, unit) else 0 end
{% endfor %}
            as score
          from (
            select c.doc, sqlir.bm25_row_part(coalesce(nullif({{ m.each(fields, "weight_@ * (seg).lengths_@[c.run]", " + ") }}, 0), 1), bm25) as row_part
            from (
              select c.doc, width_bucket(c.doc, (seg).starts) as run from (select unnest(candidates) as doc) c
              where mask is null or get_bit(mask, c.doc) = 1{{ " offset 0" if fields | length > 1 else "" }}
            ) c
            offset 0
          ) c
          offset 0
        ) c
        where c.score >= coalesce((best).threshold, '-infinity')
      ) s
      order by s.score desc, s.id
    ) s
    order by s.score desc
    fetch first (top) rows with ties
  ) b
{% endfilter %};

create function {{ ix }}._score_unrolled(
  scorer sqlir.scorer, seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[], mask varbit, candidates int[], best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  bm25 constant float8[] := scorer.bm25;
  factors constant float8[] := scorer.factors;
  {{ r.declare_weights("scorer.weights") }}
  unit constant float8 := scorer.rounding_unit;
  once_tf constant float8 := scorer.weights[seg.main_field];
begin
  case width_bucket(cardinality(probes) - 1, '{ {{- widths | join(",") -}} }')
{% for width in widths %}
  when {{ loop.index0 }} then
    select * into best.ids, best.scores from {{ ix }}._bm25_best({{ width }}, seg, probes, bits, mask, candidates, best, top, bm25, factors, unit, once_tf, {{ weights }});
{% endfor %}
  end case;
  best.threshold := best.scores[top];
  return best;
end
{% endfilter %};
