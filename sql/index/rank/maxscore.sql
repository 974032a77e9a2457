{% import "index/macros.sql" as m with context %}
{% import "runtime/maxscore/macros.sql" as x with context %}
{% import "runtime/maxscore/plain.sql" as plain with context %}
{% import "runtime/maxscore/walk.sql" as walk with context %}
{# Whether runtime/maxscore/plain.sql can score the walk's candidates. It knows only probes, but the first round is done with
   the documents of all other terms, such as whole values. #}
{% set walks_plain %}scorer.bm25 is not null and not scorer.has_multi_term {{ "and 0 = all (asked.fields) " if fields | length > 1 }}and 0 < all (scorer.weights){% endset %}
-- MaxScore (Turtle and Flood, 1995) in one large segment.
--
-- A term is frequent if the segment stores a bitmap, champions and impacts for it (write/summarize.sql), and else rare.
-- The query's terms are loaded as probes: bitmaps in which any document can be looked up. If there are more than {{ max_probes }},
-- or whole values among them, only the commonest frequent ones are. The others are unprobed: their lists are read in full.
-- 1. The first round scores all that has no bound: the documents of terms that are rare or unprobed, those with two
--    terms of one clause, and the champions. That gives a threshold: the score in place `top`.
-- 2. A frequent term's impacts bound what it adds to any other document.
-- 3. The frequent terms' lists are walked, rarest first. A document gets its chance in the list of its rarest term, so
--    only commoner ones can add to it. It is scored only if the bounds of those that it holds reach the threshold.
--
-- Bounds only choose the candidates, and at its chance each is scored in full. It may come up again in a commoner list, and
-- be scored there without its rarer terms. That does no harm: the lower score loses to the full one, or is below the threshold
-- if that was. The threshold never falls, and carries over from segment to segment. runtime/maxscore has all that reads no table.
{% if fields | length > x.most_shared_fields %}

{{ x.list_type(fields) }}

{{ plain.functions(fields) }}

{{ walk.functions(fields) }}
{% endif %}

-- Adds the segment at `place` to the best documents. It gives null if scoring every match would cost less: `postings`
-- is about how many that would read. Otherwise the result's `ids` are never null.
create function {{ ix }}._maxscore(
  q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, place int, postings float8, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  has_unprobed constant boolean := cardinality(asked.terms) > {{ max_probes }} or (scorer.model).name = 'search';
  seg sqlir.lengths;
  lists refcursor;
begin
  select s.segment, s.size, s.main_field, s.min_bytes_per_token, s.starts, s.lengths into seg from {{ ix }}._lengths_of(q.segments[place]) s;
  -- The probes: the frequent ones first, commonest first. The walk comes back to these rows for the lists that it needs.
  open lists scroll for
    select t.place, t.clause, p.df, p.once, p.repeated, {{ m.each(fields, "p.tf_@") }},
      p.bits, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }}
    from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause, generate_series(1, cardinality(asked.terms)) as place) t,
      {{ ix }}._large_postings_of(seg.segment, t.term) p
    where t.clause = any (scorer.clauses) and (not has_unprobed or p.champions is not null and not sqlir.is_value_term(t.term))
    order by p.champions is null, p.df desc, t.term, t.place
    limit {{ max_probes }};
  if not has_unprobed and {{ walks_plain }} then
    best := {{ x.named("maxscore_plain", fields) }}(scorer, seg, lists, q.masks[place], q.lists[place].docs, postings, best, top);
  else
    best := {{ ix }}._maxscore_any(q, asked, scorer, place, seg, lists, has_unprobed, postings, best, top);
  end if;
  close lists;
  return best;
end
{% endfilter %};

-- The same under any model, and for any clauses. With `has_unprobed`, some terms may be no probes.
create function {{ ix }}._maxscore_any(
  q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, place int, seg sqlir.lengths, lists refcursor, has_unprobed boolean,
  postings float8, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  mask varbit := q.masks[place];
  is_shallow constant boolean := {{ x.is_shallow() }};
  norms bytea[];
  list {{ x.named("probed_list", fields) }};
  n int := 0;
  probes sqlir.probe[];
  bits varbit[];
  probed int[];  -- their places among the query's terms
  clause_bits varbit[];
  overlap varbit;  -- the documents that hold two frequent terms of one clause: no impact bounds the sum of their tfs
  overlapping bigint;
  -- Of the frequent probes, with their impacts as sqlir.bound takes them:
  frequent_postings float8 := 0;
  clauses int[];
  has_twin boolean[];  -- the next one is the same term, in another clause
  ends int[];
  tfs float8[];
  lengths int[];
  walk sqlir.walk;
  unprobed sqlir.hits;
  candidates int[];
  docs int[];  -- those with unprobed hits, and those of `overlap`
begin
  if scorer.query_norm is not null then
    norms := {{ ix }}._norms_of(seg.segment, scorer.has_idf);
    if norms is null or scorer.norm_scale is null then
      return null;
    end if;
  end if;
  loop
    fetch lists into list;
    exit when not found;
    n := n + 1;
    probes[n] := {{ x.probe_of_list(fields, "asked.fields[list.clause]") }};
    probed[n] := list.place;
    -- Candidates from the list of a query's only term all hold it, and need no bitmap.
    bits[n] := case when cardinality(asked.terms) > 1 or mask is not null then coalesce(list.bits, sqlir.to_bits(list.repeated || list.once, seg.size)) end;
    candidates := candidates || coalesce({{ x.champions_of_list() }}, list.repeated || list.once);
    continue when list.champions is null;
    frequent_postings := frequent_postings + list.df;
    clauses[n] := list.clause;
    has_twin[n - 1] := asked.terms[probed[n - 1]] = asked.terms[list.place] and asked.fields[clauses[n - 1]] = asked.fields[list.clause];
    for i in {{ x.impacts_of_list() }}
    loop
      tfs := array_append(tfs, {{ x.weighted_tf(fields, "list.impact_tf_@[i]", "asked.fields[list.clause]") }});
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
  if (postings - frequent_postings + overlapping) * n >= (frequent_postings - 2 * overlapping) * {{ x.probes_per_hit }} or ends is null then
    return null;
  end if;

  if norms is null then
    walk := sqlir.plan_walk(scorer, clauses, has_twin, ends, tfs, lengths, seg.min_bytes_per_token, {{ m.each(fields, "seg.lengths[@][1]", " + ") }});
  else
    walk := sqlir.plan_cosine_walk(scorer, clauses, array(select asked.terms[p.place] from unnest(probed) p (place)));
  end if;
  walk.index := {{ index.name | literal }};
  walk.is_plain := {{ walks_plain }};
  walk.postings := frequent_postings;
  if has_unprobed then
    unprobed := {{ ix }}._listed_hits(q, asked, scorer, array[place], probed);
    docs := array(select {{ m.doc_of("unnest(unprobed.ids)") }});
  end if;
  docs := docs || sqlir.to_docs(overlap);
  candidates := candidates || docs;
  -- Bounds from norms and max tfs do not hold for hidden tokens.
  if norms is not null or scorer.needs_max_tf then
    candidates := candidates || array(
      select {{ m.doc_of("d.id") }} from unnest({{ ix }}._ids_with_hidden_hits(q, asked.terms, array[place])) d (id) where d.id > 0);
  end if;
  best := {{ x.named("score_candidates", fields) }}(scorer, walk, norms, seg, probes, bits, mask, candidates, unprobed, best, top);
  -- The walk would score these documents again without their unprobed hits, so the mask now hides them.
  if docs <> '{}' then
    mask := sqlir.without(mask, docs, seg.size);
  end if;
  return {{ x.named("walk", fields) }}(scorer, walk, seg, lists, probes, bits, mask, q.lists[place].docs, norms, best, top);
end
{% endfilter %};
