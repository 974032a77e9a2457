{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{# `run` is the place of a document's lengths in `seg`. A row of only stop words has hits, but no length. #}
{% macro row_part(run) -%}
sqlir.bm25_row_part(coalesce(nullif({{ m.each(fields, "weight_@ * seg.lengths_@[" ~ run ~ "]", " + ") }}, 0), 1), scorer.bm25)
{%- endmacro %}
{# Adds what the probes from `last` down to `first` give the document. A null bitmap rules no document out. #}
{% macro add_probes(last, first, gives_up=false) -%}
for p in reverse {{ last }}..{{ first }} loop
  continue when get_bit(bits[p], doc) = 0;
  place := width_bucket(doc, probes[p].docs);
  score := score + coalesce(sqlir.bm25_summand(
    case
      when probes[p].docs[place] = doc then {{ m.each(fields, "weight_@ * probes[p].tf_@[place]", " + ") }}
      when probes[p].once is null or probes[p].once[width_bucket(doc, probes[p].once)] = doc then once_tf
    end,
    probes[p].factor, row_part, scorer.rounding_unit), 0);
{% if gives_up %}
  exit when score + reaches[p - 1] < threshold;
{% endif %}
end loop;
{%- endmacro %}
-- A quicker way to score candidates under BM25, which nearly all searches use, where each clause is a plain term.
-- Candidates come a few dozen at a time, and a loop has scored those before a statement would have started.

-- Adds `candidates` to the best documents. Those that hold a probe after the first `deciding` have had their chance,
-- so the others only matter to a document that reaches the threshold without them. `reaches` are the walk's, or null
-- if the candidates may be champions.
create function {{ ix }}._score_plain(
  scorer sqlir.scorer, seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[], deciding int, reaches float8[],
  mask varbit, candidates int[], best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_weights("scorer.weights") }}
  once_tf constant float8 := scorer.weights[seg.main_field];
  threshold constant float8 := best.threshold;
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
    row_part := {{ row_part("place" if fields | length > 1 else "width_bucket(doc, seg.starts)") }};
    score := 0;
    {{ add_probes("deciding", 1, gives_up=true) | indent(4) }}
    continue when score < threshold;
    {{ add_probes("cardinality(probes)", "deciding + 1") | indent(4) }}
    ids := array_append(ids, {{ m.first_id("seg.segment") }} + doc);
    scores := array_append(scores, score);
  end loop;
  return case when ids is null then best else sqlir.add_to_best(best, ids, scores, null, top) end;
end
{% endfilter %};

-- The documents of a probe's list `repeated` to which it adds at least `least_gain`. That takes no search of the list.
create function {{ ix }}._gaining(scorer sqlir.scorer, seg {{ ix }}._lengths, probe {{ ix }}._probe, least_gain float8) returns int[]
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_weights("scorer.weights") }}
begin
  return array(
    select l.doc
    from (
      select l.*, width_bucket(l.doc, seg.starts) as run
      from (select unnest(probe.docs) as doc, {{ m.each(fields, "unnest(probe.tf_@) as tf_@") }}) l
      offset 0
    ) l
    where sqlir.bm25_summand({{ m.each(fields, "weight_@ * l.tf_@", " + ") }}, probe.factor, {{ row_part("l.run") }}, scorer.rounding_unit) >= least_gain);
end
{% endfilter %};
