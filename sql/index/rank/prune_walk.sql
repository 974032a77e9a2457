{% import "index/macros.sql" as m with context %}
{% from "index/rank/prune_macros.sql" import bound, score_candidates with context %}
-- Walks lists and scores their survivors in turns, until no document that is left could reach the threshold.
loop
  is_done := docs is null and once is null and (unwalked = 0 or remaining * unit < goal);
  -- Starting the statement costs as much as a short walk, so a few candidates wait for more.
  if candidates <> '{}' and (is_done or docs is not null or coalesce(cardinality(once), sizes[unwalked])::float8
    * case when goal = '-infinity' then 4000 else cardinality(candidates) end > 5e5::float8)
  then
{% for count in (2, 3, 4, 6, 9, 12, max_probes) %}
    {{ "if" if loop.first else "elsif" }} probes <= {{ count }} then
      {{ score_candidates(count) | indent(10) }}
{% endfor %}
    end if;
    threshold := coalesce(scores[top], threshold);
    goal := threshold{{ " - best_background" if scoring.is_smoothed else "" }};
    candidates := null;
    continue;
  end if;
  exit when is_done;

  if docs is null then
    portion := 6 * top;
    if is_listing then
      docs := coalesce(q.lists[place].docs, sqlir.to_docs(mask));
      own_bounds := array_fill(0, '{ {{- stretches -}} }', '{0}');
    elsif once is null then
      walked_clause := probed[unwalked];
      docs := repeats[unwalked].docs;
      if probed_terms[unwalked] is null then
        once := pooled_once[unwalked].docs;
      else
        select p.once into once from {{ ix }}._postings p
        where p.segment = q.segments[place] and p.term = probed_terms[unwalked];
      end if;
      own_bounds := array_fill(bounds[unwalked], '{ {{- stretches -}} }', '{0}');
      remaining := remaining - bounds[unwalked];
      unwalked := unwalked - 1;
      if cardinality(once) < 1000 then
        docs := docs || once;
        once := null;
      end if;
    else
      -- In `once`, the term's bound falls with the length, and long documents may be out of reach.
      docs := once;
      once := null;
      for stretch in 0..{{ stretches - 1 }} loop
{% set length = "greatest(" ~ m.each(fields, "seg.lengths_@[width_bucket(stretch * seg.stride, seg.starts)]", " + ") ~ ", 1)" %}
        own_bounds[stretch] := least(own_bounds[stretch], ceil(greatest({{ bound("walked_clause", "once_tf", length) }}, 0) / unit) + 1);
        continue when (own_bounds[stretch] + remaining) * unit >= goal;
        docs := docs[:width_bucket(stretch * seg.stride - 1, docs)];
        exit;
      end loop;
    end if;
    if allowed < seg.size * 0.7::float8 and not is_listing then
      docs := sqlir.in_bitmap(docs, mask);
    end if;
  end if;

  -- A listed document needs some term.
  docs := sqlir.survivors(
    docs, floor(least(greatest(goal / unit, is_listing::int), 2e9::float8))::int, own_bounds, seg.stride,
    unwalked, bounds, bits);
  -- Of many survivors the first go first. They raise the threshold, which then weeds the rest again.
  if cardinality(docs) > 4 * portion then
    candidates := candidates || docs[:portion];
    docs := docs[portion + 1:];
    portion := 4 * portion;
  else
    candidates := candidates || docs;
    docs := null;
    unwalked := case when is_listing then 0 else unwalked end;
  end if;
end loop;
