{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{# Reading and scoring a posting costs as much as this many look-ups in a bitmap. #}
{% set probes_per_hit = 10 %}
{# Scoring has a fixed cost, so candidates wait until their number times the length of the next list is this much. #}
{% set worth_scoring = "5e5::float8" %}
{# A shorter `once` list is walked along with `repeated`: bounding it stretch by stretch would not pay. #}
{% set long_list = 1000 %}
{% set score_candidates %}
best := {{ ix }}._score_candidates(asked, scorer, walk, norms, seg, probes, bits, mask, candidates, listed, is_first, best, top);
{%- endset %}
-- MaxScore (Turtle and Flood, 1995) in one large segment.
--
-- The query's commonest terms, which have bitmaps, are the probes. The lists of all other terms are read in full.
-- 1. Their documents are scored, with each probe's champions. That gives a threshold: the score in place `top`.
-- 2. A probe's impacts bound what it adds to any other document.
-- 3. The probes' lists are walked, rarest first. A document is met in the list of its rarest probe, so only commoner
--    ones can add to it. It is scored only if the bounds of those that it holds reach the threshold.

-- Adds `candidates` to the best documents. Those that have `listed` hits are scored in the first round, and only then.
create function {{ ix }}._score_candidates(
  asked sqlir.parsed_query, scorer sqlir.scorer, walk sqlir.walk, norms bytea[], seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[],
  mask varbit, candidates int[], listed sqlir.hits, is_first boolean, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  threshold constant float8 := coalesce(best.threshold, '-infinity');
  hits sqlir.hits := {{ ix }}._probed_hits(scorer, seg, probes, bits, mask, candidates);
  scored sqlir.scored;
begin
  if is_first and listed.ids is not null then
    hits := sqlir.add_hits(hits, listed);
  end if;
  if scorer.needs_bytes or scorer.needs_max_tf then
    hits := {{ ix }}._look_up(null, scorer, hits);
  end if;
  if norms is null then
    scored := sqlir.score(scorer, hits, asked.has_multi_term, threshold, threshold - walk.background);
  else
    scored := sqlir.bound_cosines(
      sqlir.score(scorer, hits, asked.has_multi_term, '-infinity', '-infinity'), norms[1], norms[2], scorer.norm_scale, threshold);
  end if;
  if not is_first and listed.ids is not null and scored.ids is not null then
    scored := sqlir.select_scored(scored, listed.ids, false);
  end if;
  return case when scored.ids is null then best else sqlir.keep_best(best, scored, top) end;
end
{% endfilter %};

-- Adds the segment at `place` to the best documents. It gives null if scoring every match would cost less: `postings`
-- is about how many that would read.
create function {{ ix }}._maxscore(
  q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, place int, postings float8, best sqlir.scored, top bigint, out better sqlir.scored,
  out is_pruned boolean
)
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_weights() }}
  mask constant varbit := q.masks[place];
  is_shallow constant boolean := top <= {{ few_champions * 3 // 2 }};
  seg {{ ix }}._lengths;
  norms bytea[];
  list record;
  n int := 0;
  probes {{ ix }}._probe[];
  bits varbit[];
  probed int[];  -- the probes' places among the query's terms
  probed_postings float8 := 0;
  clause_bits varbit[];
  overlap varbit;  -- the documents that hold two probes of one clause, for whose sum no impact answers
  clauses int[];
  ends int[];
  tfs float8[];
  lengths int[];
  walk sqlir.walk;
  listed sqlir.hits;
  candidates int[];
  is_first boolean := true;
  is_urgent boolean;
  is_sparse boolean;
  is_once boolean;
  docs int[];
  portion bigint;
begin
  is_pruned := false;
  select * into seg from {{ ix }}._lengths_of(q.segments[place]);
  if scorer.query_norm is not null then
    norms := {{ ix }}._norms_of(seg.segment, scorer.has_idf);
    if norms is null then
      return;
    end if;
  end if;
  for list in
    select t.*, asked.fields[t.clause] as field, p.df, p.repeated, {{ m.each(fields, "p.tf_@, p.impact_tf_@") }},
      p.bits, p.champions, p.shallow_impacts, p.impact_lengths
    from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause, generate_series(1, cardinality(asked.terms)) as place) t,
      {{ ix }}._large_postings_of(seg.segment, t.term) p
    where p.champions is not null and t.clause = any (scorer.clauses)
    order by p.df desc
  loop
    -- A row's vector has each term once, though two clauses may stand for it.
    continue when norms is not null and list.term = any (array(select asked.terms[unnest(probed)]));
    n := n + 1;
    probes[n] := row(list.clause, list.field, list.term, list.df, list.repeated, {{ m.each(fields, "list.tf_@") }})::{{ ix }}._probe;
    bits[n] := list.bits;
    probed[n] := list.place;
    probed_postings := probed_postings + list.df;
    clauses[n] := list.clause;
    candidates := candidates || list.champions[:case when is_shallow then {{ few_champions }} else {{ champions }} end];
    for i in case when is_shallow then 1 else list.shallow_impacts + 1 end
      .. case when is_shallow then list.shallow_impacts else cardinality(list.impact_lengths) end
    loop
      tfs := array_append(tfs, {{ r.tf("list.impact_tf_@[i]", "list.field") }});
      lengths := array_append(lengths, list.impact_lengths[i]);
    end loop;
    ends[n] := coalesce(cardinality(tfs), 0);
    if asked.has_multi_term then
      overlap := sqlir.unite(overlap, clause_bits[list.clause] & bits[n]);
      clause_bits[list.clause] := sqlir.unite(clause_bits[list.clause], bits[n]);
    end if;
    exit when n = {{ max_probes }};
  end loop;
  if n = 0 or (postings - probed_postings + coalesce(bit_count(overlap), 0)) * n > probed_postings * {{ probes_per_hit }} then
    return;
  end if;

  walk := case
    when norms is null
    then sqlir.plan_walk(scorer, clauses, ends, tfs, lengths, seg.min_bytes_per_token, {{ m.each(fields, "seg.lengths_@[1]", " + ") }})
    else sqlir.plan_cosine_walk(scorer, clauses)
  end;
  if n < cardinality(asked.terms) then
    listed := {{ ix }}._listed_hits(q, asked, scorer, array[place], probed);
  end if;
  if listed.ids is not null or overlap is not null then
    candidates := candidates || array(select {{ m.doc_of("unnest(listed.ids)") }}) || sqlir.to_docs(overlap);
  end if;
  {{ score_candidates }}
  is_first := false;
  candidates := null;

  -- Where the mask allows few documents, they are the one list to walk, as if of a probe past the last.
  is_sparse := coalesce(bit_count(mask) <= probed_postings / 16, false);
  lengths := null;
  for walked in reverse n + is_sparse::int..case when is_sparse then n + 1 else 1 end loop
    foreach is_once in array '{false,true}'::boolean[] loop
      exit when walk.reaches[walked] < best.threshold;
      if is_sparse then
        docs := case when not is_once then coalesce(q.lists[place].docs, sqlir.to_docs(mask)) end;
      else
        docs := {{ ix }}._walked_list(seg.segment, seg.main_field, probes[walked], is_once);
        if bit_count(mask) < seg.size * 0.7::float8 and docs is not null then
          docs := sqlir.in_bitmap(docs, mask);
        end if;
      end if;
      if is_once and docs is not null and lengths is null then
        for stretch in 0..{{ stretches - 1 }} loop
          lengths[stretch + 1] := {{ m.each(fields, "seg.lengths_@[width_bucket(stretch * (seg.size / " ~ stretches ~ " + 1), seg.starts)]", " + ") }};
        end loop;
      end if;
      portion := 6 * top;
      is_urgent := false;
      while docs <> '{}' loop
        if is_urgent or cardinality(candidates)::float8 * cardinality(docs) > {{ worth_scoring }} then
          {{ score_candidates }}
          candidates := null;
        end if;
        docs := case
          when norms is null then sqlir.weed(
            scorer, walk, bits, walked, docs, best.threshold,
            case when is_once then scorer.weights[seg.main_field] end, lengths, seg.size / {{ stretches }} + 1)
          else sqlir.weed_cosines(scorer, walk, bits, walked, docs, best.threshold, norms[1])
        end;
        -- Of many survivors the first are scored first. They raise the threshold, which then weeds the rest again.
        is_urgent := cardinality(docs) > 4 * portion;
        candidates := candidates || case when is_urgent then docs[:portion] else docs end;
        docs := case when is_urgent then docs[portion + 1:] end;
        portion := 4 * portion;
      end loop;
    end loop;
  end loop;
  if candidates <> '{}' then
    {{ score_candidates }}
  end if;
  better := best;
  is_pruned := true;
end
{% endfilter %};

-- One of a probe's two lists, as far as it is in the clause's field: a long `once`, or all the other documents.
create function {{ ix }}._walked_list(the_segment int, main_field int, probe {{ ix }}._probe, is_once boolean) returns int[]
language plpgsql stable as {% filter body %}
declare
  docs int[] := case when not is_once then probe.docs end;
begin
{% if fields | length > 1 %}
  if probe.field > 0 and not is_once then
    docs := array(
      select l.doc from (select unnest(docs) as doc, unnest(case probe.field {{ m.each(fields, "when @ then probe.tf_@", " ") }} end) as tf) l where l.tf > 0);
  end if;
{% endif %}
  if probe.field in (0, main_field) and is_once = (probe.df - coalesce(cardinality(probe.docs), 0) >= {{ long_list }}) then
    select docs || p.once into docs from {{ ix }}._large_postings_of(the_segment, probe.term) p;
  end if;
  return docs;
end
{% endfilter %};
