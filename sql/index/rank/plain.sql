{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{# Adds what the probes from `first` to `last` give the document. A null bitmap rules no document out. #}
{% macro add_probes(first, last) -%}
for p in {{ first }}..{{ last }} loop
  continue when get_bit(bits[p], doc) = 0;
  place := width_bucket(doc, probes[p].docs);
  score := score + coalesce(sqlir.bm25_summand(
    case
      when probes[p].docs[place] = doc then {{ m.each(fields, "weight_@ * probes[p].tf_@[place]", " + ") }}
      when probes[p].once is null or probes[p].once[width_bucket(doc, probes[p].once)] = doc then once_tf
    end,
    probes[p].factor, row_part, scorer.rounding_unit), 0);
end loop;
{%- endmacro %}
-- A quicker way to score candidates under BM25, which nearly all searches use, where each clause is a plain term.
-- Candidates come a few dozen at a time, and a loop has scored those before a statement would have started.

-- Adds `candidates` to the best documents. Those that hold a probe after the first `deciding` have had their chance,
-- so the others only matter to a document that reaches the threshold without them.
create function {{ ix }}._score_plain(
  scorer sqlir.scorer, seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[], deciding int,
  mask varbit, candidates int[], best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_weights("scorer.weights") }}
  once_tf constant float8 := scorer.weights[seg.main_field];
  doc int;
  place int;
  row_part float8;
  score float8;
  ids bigint[];
  scores float8[];
begin
  foreach doc in array case when mask is null then candidates else sqlir.in_bitmap(candidates, mask) end loop
{% if fields | length > 1 %}
    place := width_bucket(doc, seg.starts);
{% endif %}
    row_part := sqlir.bm25_row_part(coalesce(nullif({{ m.each(fields, "weight_@ * seg.lengths_@[place]", " + ") if fields | length > 1 else r.length("doc") }}, 0), 1), scorer.bm25);
    score := 0;
    {{ add_probes(1, "deciding") | indent(4) }}
    continue when score < best.threshold;
    {{ add_probes("deciding + 1", "cardinality(probes)") | indent(4) }}
    ids := array_append(ids, {{ m.first_id("seg.segment") }} + doc);
    scores := array_append(scores, score);
  end loop;
  return case when ids is null then best else sqlir.add_to_best(best, ids, scores, null, top) end;
end
{% endfilter %};
