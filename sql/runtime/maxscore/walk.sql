{% from "runtime/macros.sql" import each %}
{% import "runtime/maxscore/macros.sql" as x with context %}
{# Scoring has a fixed cost, so candidates wait until their number times the length of the next list is this much. #}
{% set worth_scoring = "2e5::float8" %}
{# A shorter `once` list is walked along with `repeated`: bounding it stretch by stretch would not pay. #}
{% set long_list = 1000 %}
{# From this length on, it pays to work out what a list's own term adds to each document before scoring any. #}
{% set worth_sifting = 100 %}
{# A mask is walked in place of the probes' lists if those are this many times as long. #}
{% set sparse_mask = 16 %}
{# A mask that allows less than this share of a segment is worth applying to a list before weeding it. #}
{% set selective_mask = "0.7::float8" %}
{# The survivors of a list are scored in portions: first this many for each place in `top`, then so many times more. #}
{% set first_portion, portion_growth = 6, 4 %}

{% macro score_candidates(fields) -%}
if walk.is_plain then
  best := {{ x.named("score_plain", fields) }}(scorer, seg, probes, bits, deciding, mask, candidates, best, top);
else
  best := {{ x.named("score_candidates", fields) }}(scorer, walk, norms, seg, probes, bits, mask, candidates, null, best, top);
end if;
{%- endmacro %}

{% macro functions(fields) -%}
{% set is_single = fields | length == 1 %}
{% set has_once = "" if is_single else " and probes[walked].field in (0, seg.main_field)" %}
{% set stride = "(seg.size / " ~ stretches ~ " + 1)" %}
-- Step 3 of MaxScore: see index/rank/maxscore.sql. `lists` has a row for each probe. `allowed` is null, or a list that has
-- at least the documents of the mask. The result's `ids` are never null.
create or replace function {{ x.named("walk", fields) }}(
  scorer sqlir.scorer, walk sqlir.walk, seg sqlir.lengths, lists refcursor, probes sqlir.probe[], bits varbit[],
  mask varbit, allowed int[], norms bytea[], best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  is_sparse boolean;
  is_selective boolean;
  list {{ x.named("probed_list", fields) }};
  has_long_once boolean;
  own float8;  -- the most that the walked term adds
  factors float8;  -- its own and those of its twins: the same term in other clauses
  is_once boolean;
  docs int[];
  stretch_lengths int[];
  own_bounds int[];
  candidates int[];
  deciding int;  -- the rarest probe from whose list they come; for a mask's documents, the rarest frequent one
  portion bigint;
begin
  if mask is not null then
    is_sparse := bit_count(mask) <= walk.postings / {{ sparse_mask }};
    is_selective := not is_sparse and bit_count(mask) < seg.size * {{ selective_mask }};
  end if;
  -- Where the mask allows few documents, they are the one list to walk, as if of a term past the last.
  for walked in reverse cardinality(walk.reaches) + (is_sparse is true)::int..1 loop
    continue when walk.reaches[walked] < best.threshold or walk.reaches[walked] is null and is_sparse is not true;
    if is_sparse then
      docs := coalesce(allowed, sqlir.to_docs(mask));
    else
      fetch absolute walked from lists into list;
      has_long_once := list.df - coalesce(cardinality(probes[walked].repeated), 0) >= {{ long_list }}{{ has_once }};
      -- No bitmap weeds a term whose own bound reaches the threshold. With several fields that bound is often far too high.
      own := (walk.totals[walked] - walk.totals[walked - 1]) * walk.unit;
      if own >= best.threshold and walk.reaches[walked] - own < best.threshold and cardinality(probes[walked].repeated) > {{ worth_sifting }}
        and scorer.bm25 is not null and probes[walked].field = 0 and 0 < all (scorer.weights)
      then
        factors := 0;
        for twin in sqlir.first_twin(walk, walked)..walked loop
          factors := factors + probes[twin].factor;
        end loop;
        -- The term must add what the commoner ones cannot. Twins add in proportion to their factors, so one stands for all.
        docs := {{ x.named("gaining", fields) }}(scorer, seg, probes[walked],
            (best.threshold - (walk.reaches[walked] - own)) * coalesce(probes[walked].factor / nullif(factors, 0), 0) - 2 * walk.unit)
          || case when not has_long_once then list.once end;
      else
        docs := {{ "probes[walked].repeated" if is_single else "sqlir.repeated_in_field(probes[walked])" }}
          || case when not has_long_once{{ has_once }} then list.once end;
      end if;
    end if;
    -- First `docs`, and then a long list `once` by itself.
    foreach is_once in array case when has_long_once then '{false,true}' else '{false}'::boolean[] end loop
      if is_once then
        exit when walk.reaches[walked] < best.threshold;
        docs := list.once || '{}';
        if norms is null then
          for stretch in coalesce(cardinality(stretch_lengths), 0)..{{ stretches - 1 }} loop
            stretch_lengths[stretch + 1] := {{ each(fields, "seg.lengths[@][width_bucket(stretch * " ~ stride ~ ", seg.starts)]", " + ") }};
          end loop;
          own_bounds := sqlir.bound_stretches(scorer, walk, walked, probes, scorer.weights[seg.main_field], stretch_lengths, seg.min_bytes_per_token);
        end if;
      end if;
      if is_selective then
        docs := sqlir.in_bitmap(docs, mask);
      end if;
      continue when coalesce(cardinality(docs), 0) = 0;
      if cardinality(candidates)::float8 * cardinality(docs) > {{ worth_scoring }} then
        {{ score_candidates(fields) | indent(8) }}
        candidates := null;
      end if;
      portion := {{ first_portion }} * top;
      loop
        if norms is null then
          docs := sqlir.weed(walk, bits, walked, docs, best.threshold, case when is_once then own_bounds end, {{ stride }});
        else
          docs := sqlir.weed_cosines(scorer, walk, bits, walked, docs, best.threshold, norms[1]);
        end if;
        deciding := case when cardinality(candidates) > 0 then deciding else least(walked, cardinality(walk.reaches)) end;
        exit when cardinality(docs) <= {{ portion_growth }} * portion;
        -- Of many survivors the first are scored first. They raise the threshold, which then weeds the rest again.
        docs := case when mask is null then docs else sqlir.in_bitmap(docs, mask) end;
        exit when cardinality(docs) <= {{ portion_growth }} * portion;
        candidates := candidates || docs[:portion];
        {{ score_candidates(fields) | indent(8) }}
        candidates := null;
        docs := docs[portion + 1:];
        portion := {{ portion_growth }} * portion;
      end loop;
      candidates := candidates || docs;
    end loop;
    exit when is_sparse;
  end loop;
  if candidates <> '{}' then
    {{ score_candidates(fields) | indent(4) }}
  end if;
  best.ids := coalesce(best.ids, '{}');
  return best;
end
{% endfilter %};

-- Adds `candidates` to the best documents, under any model. `unprobed` has their hits of the terms that are no probes.
-- A null bitmap has every document.
create or replace function {{ x.named("score_candidates", fields) }}(
  scorer sqlir.scorer, walk sqlir.walk, norms bytea[], seg sqlir.lengths, probes sqlir.probe[], bits varbit[],
  mask varbit, candidates int[], unprobed sqlir.hits, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  first_id constant bigint := seg.segment::bigint << {{ doc_bits }};
  docs constant int[] := sqlir.fresh_docs(candidates, mask, best.ids, first_id);
  threshold constant float8 := coalesce(best.threshold, '-infinity');
  hits sqlir.hits;
  scored sqlir.scored;
begin
  {{ x.into_hits(
    "first_id + h.doc", "p.clause", x.weighted_tf(fields, x.stored_tf(fields), "p.field"),
    each(fields, "weight_@ * seg.lengths[@][width_bucket(h.doc, seg.starts)]", " + ")) }}
  from (select bits[p.n], (probes[p.n]).* from (select generate_series(1, cardinality(probes)) as n) p offset 0) p,
  lateral (
    select c.doc, {{ each(fields, "p.tfs[@][c.place] as tf_@") }}
    from (
      select c.doc, case p.repeated[width_bucket(c.doc, p.repeated)] when c.doc then width_bucket(c.doc, p.repeated) end as place
      from (select unnest(docs) as doc, p.clause) c
      where p.bits is null or get_bit(p.bits, c.doc) = 1
{% if not is_single %}
      offset 0
{% endif %}
    ) c
  ) h
  where {{ x.is_in_field(fields, x.stored_tf(fields), "p.field") }};
  if unprobed.ids is not null then
    hits := sqlir.add_hits(hits, unprobed);
  end if;
  if scorer.needs_bytes or scorer.needs_max_tf then
    execute format('select * from %I._look_up(null, $1, $2)', walk.index) into hits using scorer, hits;
  end if;
  if norms is null then
    scored := sqlir.score(scorer, hits, threshold, threshold - walk.background);
  else
    scored := sqlir.bound_cosines(sqlir.score(scorer, hits, '-infinity', '-infinity'), norms[1], norms[2], scorer.norm_scale, threshold);
  end if;
  return case when scored.ids is null then best else sqlir.keep_best(best, scored, top) end;
end
{% endfilter %};
{%- endmacro %}
