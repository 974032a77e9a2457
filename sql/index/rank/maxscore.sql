{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{# Reading and scoring a posting costs as much as this many look-ups in a bitmap. #}
{% set probes_per_hit = 7 %}
{# Scoring has a fixed cost, so candidates wait until their number times the length of the next list is this much. #}
{% set worth_scoring = "3e4::float8" %}
{# Making or loading a bitmap costs as much as searching lists for this many documents, or as fetching a list that has
   one document in so many. #}
{% set searches_per_bitmap, listed_share = 250, 100 %}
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
{% set score_candidates %}
if is_plain then
  best := {{ ix }}._score_plain(scorer, seg, probes, bits, deciding, reaches, mask, candidates, best, top);
else
  best := {{ ix }}._score_candidates(scorer, walk, norms, seg, probes, bits, mask, candidates, listed, best, top);
end if;
candidates := null;
{%- endset %}
-- MaxScore (Turtle and Flood, 1995) in one large segment.
--
-- A term is frequent if the segment stores a bitmap, champions and impacts for it (write/summarize.sql), and else rare.
-- The query's terms are loaded as probes: bitmaps in which any document can be looked up. If there are more than {{ max_probes }},
-- or whole values among them, only the commonest frequent ones are, and the lists of the others are read in full.
-- 1. The first round scores all that has no bound: the documents of terms that are rare or no probes, those with two
--    terms of one clause, and the champions. That gives a threshold: the score in place `top`.
-- 2. A frequent term's impacts bound what it adds to any other document.
-- 3. The frequent terms' lists are walked, rarest first. A document gets its chance in the list of its rarest term, so
--    only commoner ones can add to it. It is scored only if the bounds of those that it holds reach the threshold.
--
-- Bounds only choose the candidates. Each is then scored in full, with every probe, so one that comes up again in
-- another list does no harm. The threshold never falls, and carries over from segment to segment.

-- Adds `candidates` to the best documents. `listed` has their hits of the terms that are no probes.
create function {{ ix }}._score_candidates(
  scorer sqlir.scorer, walk sqlir.walk, norms bytea[], seg {{ ix }}._lengths, probes {{ ix }}._probe[], bits varbit[],
  mask varbit, candidates int[], listed sqlir.hits, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  threshold constant float8 := coalesce(best.threshold, '-infinity');
  hits sqlir.hits := {{ ix }}._probed_hits(scorer.weights, seg, probes, bits, mask, candidates, best.ids);
  scored sqlir.scored;
begin
  if listed.ids is not null then
    hits := sqlir.add_hits(hits, listed);
  end if;
  if scorer.needs_bytes or scorer.needs_max_tf then
    hits := {{ ix }}._look_up(null, scorer, hits);
  end if;
  if norms is null then
    scored := sqlir.score(scorer, hits, threshold, threshold - walk.background);
  else
    scored := sqlir.bound_cosines(sqlir.score(scorer, hits, '-infinity', '-infinity'), norms[1], norms[2], scorer.norm_scale, threshold);
  end if;
  return case when scored.ids is null then best else sqlir.keep_best(best, scored, top) end;
end
{% endfilter %};

-- Adds the segment at `place` to the best documents. It gives null if scoring every match would cost less: `postings`
-- is about how many that would read. Otherwise the result's `ids` are never null.
create function {{ ix }}._maxscore(
  q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, place int, postings float8, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_weights("scorer.weights") }}
  mask varbit := q.masks[place];
  is_shallow constant boolean := top <= {{ few_champions * 3 // 2 }};
  -- Terms that are no probes, such as whole values, matter only to the first round. So the walk can be plain all the same.
  has_listed constant boolean := cardinality(asked.terms) > {{ max_probes }} or (scorer.model).name = 'search';
  walks_plain constant boolean := scorer.bm25 is not null and not scorer.has_multi_term
    {{ "and 0 = all (asked.fields) " if fields | length > 1 else "" }}and 0 < all (scorer.weights);
  is_plain boolean := walks_plain and not has_listed;
  weeds_first constant boolean := is_plain and best.threshold is not null and cardinality(asked.terms) > 1;
  seg {{ ix }}._lengths;
  norms bytea[];
  lists refcursor;
  list record;
  is_listed boolean;  -- its lists stand in for its bitmap
  n int := 0;
  probes {{ ix }}._probe[];  -- the frequent ones first, commonest first
  bits varbit[];
  probed int[];  -- their places among the query's terms
  clauses int[];
  clause_bits varbit[];
  overlap varbit;  -- the documents that hold two frequent terms of one clause: no impact bounds the sum of their tfs
  overlapping bigint;
  -- Of the frequent probes, with their impacts as sqlir.bound takes them:
  frequent_postings float8 := 0;
  ends int[];
  tfs float8[];
  lengths int[];
  walk sqlir.walk;
  reaches float8[];  -- the walk's, once the champions are scored
  listed sqlir.hits;
  candidates int[];
  deciding int;  -- the rarest probe from whose list they come
  has_many_survivors boolean;
  is_sparse boolean;
  is_once boolean;
  docs int[];
  stretch_lengths int[];
  portion bigint;
begin
  select * into seg from {{ ix }}._lengths_of(q.segments[place]);
  if scorer.query_norm is not null then
    norms := {{ ix }}._norms_of(seg.segment, scorer.has_idf);
    if norms is null then
      return null;
    end if;
  end if;
  -- The walk comes back to these rows for the lists that it needs.
  open lists scroll for
    select t.*, asked.fields[t.clause] as field, p.df, p.once, p.repeated, {{ m.each(fields, "p.tf_@, p.impact_tf_@") }},
      p.bits, p.champions, p.shallow_impacts, p.impact_lengths
    from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause, generate_series(1, cardinality(asked.terms)) as place) t,
      {{ ix }}._large_postings_of(seg.segment, t.term) p
    where t.clause = any (scorer.clauses) and (not has_listed or p.champions is not null and not sqlir.is_value_term(t.term))
    order by p.champions is null, p.df desc
    limit {{ max_probes }};
  loop
    fetch lists into list;
    exit when not found;
    n := n + 1;
    -- No list is weeded by a rare term or by the rarest one, so few documents are looked up in those.
    is_listed := is_plain and not weeds_first and case
      when list.champions is null then postings - frequent_postings + {{ few_champions }} * n < {{ searches_per_bitmap }}
      else n = cardinality(scorer.clauses) and n > 1 and mask is null and list.df < seg.size / {{ listed_share }}
    end;
    probes[n] := row(
      scorer.factors[array_length(scorer.factors, 1)][list.clause], list.clause, list.field, list.repeated, case when is_listed then coalesce(list.once, '{}') end,
      {{ m.each(fields, "list.tf_@") }}, list.term)::{{ ix }}._probe;
    probed[n] := list.place;
    clauses[n] := list.clause;
    -- Candidates from the list of a query's only term all hold it, and need no bitmap.
    bits[n] := case
      when not is_listed and (cardinality(asked.terms) > 1 or mask is not null)
      then coalesce(list.bits, sqlir.to_bits(list.repeated || list.once, seg.size))
    end;
    if list.champions is null then
      candidates := candidates || list.repeated || list.once;
      continue;
    end if;
    frequent_postings := frequent_postings + list.df;
    candidates := candidates || list.champions[:case when is_shallow then {{ few_champions }} else {{ champions }} end];
    for i in case when is_shallow then 1 else list.shallow_impacts + 1 end
      .. case when is_shallow then list.shallow_impacts else cardinality(list.impact_lengths) end
    loop
      tfs := array_append(tfs, {{ r.tf("list.impact_tf_@[i]", "list.field") }});
      lengths := array_append(lengths, list.impact_lengths[i]);
    end loop;
    ends[n] := coalesce(cardinality(tfs), 0);
    if scorer.has_multi_term then
      overlap := sqlir.unite(overlap, clause_bits[list.clause] & bits[n]);
      clause_bits[list.clause] := sqlir.unite(clause_bits[list.clause], bits[n]);
    end if;
  end loop;
  -- Give up if the look-ups of the first round cost more than the postings that the walk can spare.
  overlapping := coalesce(bit_count(overlap), 0);
  if (postings - frequent_postings + overlapping) * n >= (frequent_postings - 2 * overlapping) * {{ probes_per_hit }} or ends is null then
    close lists;
    return null;
  end if;

  if norms is null then
    walk := sqlir.plan_walk(scorer, clauses[:cardinality(ends)], ends, tfs, lengths, seg.min_bytes_per_token, {{ m.each(fields, "seg.lengths_@[1]", " + ") }});
  else
    walk := sqlir.plan_cosine_walk(scorer, clauses[:cardinality(ends)], array(select p.term from unnest(probes) p));
  end if;
  if has_listed or overlap is not null then
    listed := {{ ix }}._listed_hits(q, asked, scorer, array[place], probed);
    docs := array(select {{ m.doc_of("unnest(listed.ids)") }}) || sqlir.to_docs(overlap);
    candidates := candidates || docs;
  end if;
  -- Bounds from norms and max tfs do not hold for hidden tokens.
  if norms is not null or scorer.needs_max_tf then
    candidates := candidates || array(
      select {{ m.doc_of("d.id") }} from unnest({{ ix }}._ids_with_hidden_hits(q, asked.terms, array[place])) d (id) where d.id > 0);
  end if;
  if weeds_first then
    candidates := sqlir.weed_saturated(scorer, walk, clauses, bits, candidates, best.threshold);
  end if;
  deciding := n;
  {{ score_candidates | indent(2) }}
  reaches := walk.reaches;
  is_plain := walks_plain;
  -- The walk would score these documents again without their listed hits, so the mask now hides them.
  if docs <> '{}' then
    mask := sqlir.without(mask, docs, seg.size);
    listed := null;
  end if;

  -- Where the mask allows few documents, they are the one list to walk, as if of a term past the last.
  n := cardinality(ends);
  is_sparse := coalesce(bit_count(mask) <= frequent_postings / {{ sparse_mask }}, false);
  for walked in reverse n + is_sparse::int..case when is_sparse then n + 1 else 1 end loop
    -- First the list `repeated`, then a long list `once`, which has tighter bounds. A short one goes with the first.
    foreach is_once in array '{false,true}'::boolean[] loop
      exit when walk.reaches[walked] < best.threshold;
      if is_sparse then
        docs := case when not is_once then coalesce(q.lists[place].docs, sqlir.to_docs(mask)) end;
      else
        fetch absolute walked from lists into list;
        docs := case when not is_once then {{ "probes[walked].docs" if fields | length == 1 else ix ~ "._repeated_in_field(probes[walked])" }} end;
        -- No bitmap weeds a term whose own bound reaches the threshold. With several fields that bound is often loose.
        if is_plain and cardinality(docs) > {{ worth_sifting }} and walk.bounds[walked] * walk.unit >= best.threshold
          and coalesce(reaches[walked - 1], 0) < best.threshold
        then
          docs := {{ ix }}._gaining(scorer, seg, probes[walked], best.threshold - coalesce(reaches[walked - 1], 0) - walk.unit);
        end if;
        if is_once = (list.df - coalesce(cardinality(probes[walked].docs), 0) >= {{ long_list }})
{%- if fields | length > 1 %} and probes[walked].field in (0, seg.main_field){% endif %} then
          docs := docs || list.once;
        end if;
        if bit_count(mask) < seg.size * {{ selective_mask }} and docs is not null then
          docs := sqlir.in_bitmap(docs, mask);
        end if;
      end if;
      if is_once and docs is not null and stretch_lengths is null then
        for stretch in 0..{{ stretches - 1 }} loop
          stretch_lengths[stretch + 1] := {{ m.each(fields, "seg.lengths_@[width_bucket(stretch * (seg.size / " ~ stretches ~ " + 1), seg.starts)]", " + ") }};
        end loop;
      end if;
      portion := {{ first_portion }} * top;
      while docs <> '{}' loop
        if has_many_survivors or cardinality(candidates)::float8 * cardinality(docs) > {{ worth_scoring }} then
          {{ score_candidates | indent(10) }}
        end if;
        if norms is null then
          docs := sqlir.weed(
            scorer, walk, bits, walked, docs, best.threshold,
            case when is_once then scorer.weights[seg.main_field] end, stretch_lengths, seg.size / {{ stretches }} + 1);
        else
          docs := sqlir.weed_cosines(scorer, walk, bits, walked, docs, best.threshold, norms[1]);
        end if;
        if mask is not null and cardinality(docs) > portion then
          docs := sqlir.in_bitmap(docs, mask);
        end if;
        -- Of many survivors the first are scored first. They raise the threshold, which then weeds the rest again.
        has_many_survivors := cardinality(docs) > {{ portion_growth }} * portion;
        deciding := case when cardinality(candidates) > 0 then deciding else least(walked, n) end;
        candidates := candidates || case when has_many_survivors then docs[:portion] else docs end;
        exit when not has_many_survivors;
        docs := docs[portion + 1:];
        portion := {{ portion_growth }} * portion;
      end loop;
    end loop;
  end loop;
  close lists;
  if candidates <> '{}' then
    {{ score_candidates | indent(4) }}
  end if;
  best.ids := coalesce(best.ids, '{}');
  return best;
end
{% endfilter %};
{% if fields | length > 1 %}

create function {{ ix }}._repeated_in_field(probe {{ ix }}._probe) returns int[]
language plpgsql immutable as {% filter body %}
begin
  if probe.field = 0 then
    return probe.docs;
  end if;
  return array(
    select l.doc
    from (select unnest(probe.docs) as doc, unnest(case probe.field {{ m.each(fields, "when @ then probe.tf_@", " ") }} end) as tf) l
    where l.tf > 0);
end
{% endfilter %};
{% endif %}
