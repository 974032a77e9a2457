{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% from "index/rank/prune_macros.sql" import may_ignore_fields, shortest with context %}
-- MaxScore, in each large segment. The documents of rare terms and the champions of frequent ones give a first
-- threshold. Then the frequent terms' lists are walked, rarest first, each probing the bitmaps of the commoner ones,
-- until those that are left cannot reach the threshold together.
declare
  {{ m.each(fields, "weight_@ constant float8 := q.weights[@];", "\n  ") }}
  lightest constant float8 := least({{ m.each(fields, "weight_@") }});
{% if may_ignore_fields %}
  least_tf constant float8 := least({{ m.each(fields, "nullif(weight_@, 0)") }});  -- of a row where a term counts
{% endif %}
  all_postings constant float8 := sqlir.total(q.df);
  plain_terms text[] := q.terms;  -- of the clauses that are one term in any field
  plain_clauses int[] := q.term_clauses;
  has_pools constant boolean := q.is_pooled or 0 < any (q.fields);
  is_shallow constant boolean := top <= {{ few_champions * 3 // 2 }};
{% if scoring.lacks_idf %}
  usual_tf constant float8 := 6 * greatest({{ m.each(fields, "weight_@") }});
{% endif %}
  mask varbit;
  allowed bigint;
begin
  if has_pools then
    select array_agg(t.term), array_agg(t.clause) into plain_terms, plain_clauses
    from (
      select min(t.term) as term, t.clause from (select unnest(q.terms) as term, unnest(q.term_clauses) as clause) t
      group by t.clause
      having count(*) = 1 and q.fields[t.clause] = 0
    ) t;
  end if;
  for place in 1..cardinality(q.segments) loop
    mask := q.masks[place];
    allowed := coalesce(bit_count(mask), q.sizes[place]);
    -- Pruning has a fixed cost, which short lists do not repay.
    continue when allowed > 0
      and (q.sizes[place] <= {{ large_segment }} or coalesce(cardinality(q.lists[place].docs) <= {{ few_matches }}, false)
        or all_postings * q.sizes[place] / q.documents < 130 + 60 * cardinality(known_clauses));
    unpruned := array_remove(unpruned, q.segments[place]);
    continue when allowed = 0;

    declare
      seg record;
      first_id bigint;
      once_tf float8;
{% if scoring.is_smoothed %}
      least_length float8;
      best_background float8;
{% endif %}
      goal float8;  -- what a document's terms must add for it to reach the threshold
      candidates int[];
      -- The probes: clauses, commonest first. The first `frequent` of them have bounds.
      list record;
      probes int;
      frequent int := 0;
      probed int[];
      probed_terms text[];
      pooled_once {{ ix }}._list[];  -- for those that have no stored row
      bits varbit[];
      repeats {{ ix }}._repeated[];
      sizes int[];
      bound float8;
{% if scoring.lacks_idf %}
      usual_bound float8;
{% endif %}
      exact_bounds float8[];
      others sqlir.partial_scores;  -- from the clauses that are too many to be probes
      -- The walk. Its bounds are whole multiples of `unit`.
      unit float8;
      bounds int[];
      unwalked int;  -- how many terms are left
      remaining int := 0;  -- the sum of their bounds
      walked_clause int;
      own_bounds int[];  -- of the walked term, for each stretch of `seg.stride` documents
      docs int[];  -- the list that is being walked
      once int[];  -- the one that follows it
      is_listing boolean := false;
      is_done boolean;
      portion bigint;
    begin
      select q.weights[s.main_field] as once_tf, s.size, s.size / {{ stretches }} + 1 as stride, s.min_bytes_per_token,
        s.starts || '{}' as starts, {{ m.each(fields, "s.lengths_@ || '{}' as lengths_@") }}
      into seg
      from {{ ix }}._segments s
      where s.id = q.segments[place];
      first_id := {{ m.first_id("q.segments[place]") }};
      once_tf := seg.once_tf;
{% if scoring.is_smoothed %}
      least_length := {{ m.each(fields, "seg.lengths_@[1]", " + ") }};
      best_background := {% call(row) shortest("least_length") %}{{ r.background(row) }}{% endcall %};
{% endif %}

      {%+ filter indent(6) %}{% include "index/rank/prune_load.sql" %}{% endfilter %}
      if probes = {{ max_probes }} then
        select array_agg({{ m.doc_of("s.id") }}), array_agg(s.score) into others
        from (
          {{ r.sum_hits("_pooled_hits(q, q.segments[place:place], probed, false)", false) | indent(10) }}
          order by r.id
        ) s;
        candidates := candidates || others.docs;
      end if;

      for j in 1..frequent loop
        bounds[j] := ceil(exact_bounds[j] / unit) + 1;
        remaining := remaining + bounds[j];
      end loop;
      unwalked := frequent;
      goal := threshold{{ " - best_background" if scoring.is_smoothed else "" }};
      -- Where the mask allows few documents, they are the one list to walk.
      if mask is not null and frequent > 0 then
        is_listing := allowed <= sqlir.total(sizes) / 16;
        sizes[frequent] := case when is_listing then allowed else sizes[frequent] end;
      end if;

      {%+ filter indent(6) %}{% include "index/rank/prune_walk.sql" %}{% endfilter %}
    end;
  end loop;
end;
