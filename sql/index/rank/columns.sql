{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{# With `collapse` or several boosts, a first round takes this many rows for each place of the top, as many will drop out. #}
{% set rows_per_place = 4 %}
-- What filter columns do to a ranking: `boost` and `collapse`.

create function {{ ix }}._with_columns(scorer sqlir.scorer, boost jsonb, collapse text) returns sqlir.scorer
language plpgsql stable as {% filter body %}
declare
  names constant text[] := {{ f.names() }};
  kinds constant sqlir.filter_kind[] := {{ f.kinds() }};
begin
  if boost <> 'null' then
    scorer.boosts := sqlir.read_boosts({{ index.name | literal }}, boost, names, kinds,
      array[{% for name in filters %}pg_typeof(({{ f.sample(name) }})[1]){{ ", " if not loop.last else "" }}{% endfor %}]::regtype[]);
  end if;
  if collapse is not null then
    scorer.collapse := sqlir.single_valued_filter('collapse', collapse, {{ index.name | literal }}, names, kinds);
  end if;
  return scorer;
end
{% endfilter %};
{% if filters %}

-- What a boost adds to each of the sorted `ids`.
create function {{ ix }}._boosts_of(q {{ ix }}._search, boost sqlir.boost, ids bigint[]) returns float8[]
language plpgsql stable as {% filter body %}
begin
  {%+ call(name) f.for_column("boost.filter") %}return sqlir.boosts_of(boost, {{ ix }}._values_of_ids({{ f.sample(name) }}, q, boost.filter, ids)){% endcall %}

end
{% endfilter %};

-- Adds the boosts to the scores, and the most that they can add to the threshold.
create function {{ ix }}._boosted(q {{ ix }}._search, boosts sqlir.boost[], scored sqlir.scored) returns sqlir.scored
language plpgsql stable as {% filter body %}
begin
  if boosts is null then
    return scored;
  end if;
  scored := sqlir.sort_by_id(scored);
  for place in 1..cardinality(boosts) loop
    exit when scored.ids is null;
    scored.scores := array(select unnest(scored.scores) + unnest({{ ix }}._boosts_of(q, boosts[place], scored.ids)));
  end loop;
  scored.scores := array(select sqlir.printable(s.score) from (select unnest(scored.scores) as score) s);
  scored.threshold := scored.threshold + sqlir.highest_boost(boosts) + (abs(scored.threshold) + sqlir.highest_boost(boosts)) * 1e-12::float8;
  return scored;
end
{% endfilter %};

-- The best `top` and their ties, with only the best document for each value of the column `the_filter`, if that is given.
create function {{ ix }}._collapsed(q {{ ix }}._search, the_filter int, scored sqlir.scored, top bigint) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  buffered constant {{ ix }}._buffered[] := q.buffered;
  groups int[];
begin
  if the_filter is not null and scored.ids is not null then
    scored := sqlir.sort_by_id(scored);
    {%+ filter indent(2) %}{% call(name) f.for_column("the_filter") %}groups := {{ ix }}._rank_by_value({{ f.sample(name) }}, q, the_filter, false, scored.ids, null){% endcall %}{% endfilter %}

    -- Keys are looked up only where a group's best documents tie.
    select array_agg(case when cardinality(g.ids) = 1 then g.ids[1] else (
        select k.id from {{ ix }}._with_keys(buffered, g.ids, null) k order by {{ m.each(keys, "k.@") }} limit 1) end),
      array_agg(g.score)
    into scored.ids, scored.scores
    from sqlir.best_of_groups(scored, groups) g;
  end if;
  return case when top is null then scored else sqlir.keep_best(null, scored, top) end;
end
{% endfilter %};

-- A segment's ordinals whose values, as numbers, are from bounds[1] up to bounds[2], or to the end.
create function {{ ix }}._ordinals_between(sample anyarray, the_segment int, the_filter int, bounds float8[]) returns int4range
language plpgsql stable as {% filter body %}
declare
  root constant record := {{ ix }}._filter_page(sample, the_segment, the_filter, 0);
  page record := root;
  bound float8;
  ends int[];
begin
  foreach bound in array bounds loop
    if root.page_ends is not null then
      page := {{ ix }}._filter_page(sample, the_segment, the_filter, root.page_ends[greatest(sqlir.count_below(root.page_values, bound), 1)]);
    end if;
    ends := ends || (coalesce(page.last_ordinal - cardinality(page.page_values), 0) + sqlir.count_below(page.page_values, bound) + 1);
  end loop;
  return int4range(ends[1], ends[2]);
end
{% endfilter %};

-- Rules out documents that a deeper round need not look at. `seen` is what this round gave, with its boosts, and `bar` is
-- the score to beat, if there is one yet.
create function {{ ix }}._narrow_by_columns(q {{ ix }}._search, scorer sqlir.scorer, seen sqlir.scored, bar float8) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  boost sqlir.boost;
  needed float8;
  ordinals int4range;
  part record;
begin
  -- A document that was not seen falls short of the bar unless each column adds nearly as much as it can.
  foreach boost in array coalesce(scorer.boosts, '{}') loop
    needed := boost.weight - (seen.threshold - bar);
    continue when (needed > 0) is not true;
    for place in 1..cardinality(q.segments) loop
      continue when q.sizes[place] = 0 or bit_count(q.masks[place]) = 0;
      {%+ filter indent(4) %}{% call(name) f.for_column("boost.filter") %}ordinals := {{ ix }}._ordinals_between({{ f.sample(name) }}, q.segments[place], boost.filter, sqlir.boosted_range(boost, needed)){% endcall %}{% endfilter %}

      q := {{ ix }}._narrow(q, place, ({{ ix }}._documents_with(q.segments[place], q.sizes[place], boost.filter, int4multirange(ordinals))).bits, null);
    end loop;
  end loop;
  -- A value has had its best row once any of its rows reaches the threshold.
  for part in
    select g.place, sqlir.to_multirange(array(select e.ordinal from {{ ix }}._entries_of(s.segment, s.filter, s.block_size, g.docs) e)) as ordinals
    from sqlir.by_segment((sqlir.at_least(seen, seen.threshold)).ids, q.segments) g,
    lateral (select * from {{ ix }}._filter_summaries s where s.segment = q.segments[g.place] and s.filter = scorer.collapse offset 0) s
    where scorer.collapse is not null
  loop
    q := {{ ix }}._narrow(q, part.place, ~({{ ix }}._documents_with(q.segments[part.place], q.sizes[part.place], scorer.collapse, part.ordinals)).bits, null);
  end loop;
  return q;
end
{% endfilter %};

-- Some stored matches, among which are the `top` of each segment to which a boost adds most. If it demotes, any `top`.
create function {{ ix }}._most_boosted(sample anyarray, q {{ ix }}._search, boost sqlir.boost, top bigint) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  ids bigint[] := '{}';
  docs int[];
  origin int;  -- the first ordinal from the origin on
  above varbit;  -- the matches whose values lie beyond the origin
  below varbit;
begin
  for place in 1..cardinality(q.segments) loop
    below := q.masks[place];
    continue when bit_count(below) = 0;
    docs := '{}';
    if boost.weight > 0 and boost.origin is not null then
      origin := lower({{ ix }}._ordinals_between(sample, q.segments[place], boost.filter, array[boost.origin]));
      above := below & ({{ ix }}._documents_with(q.segments[place], q.sizes[place], boost.filter, int4multirange(int4range(origin, null)))).bits;
      below := below # above;
      docs := ({{ ix }}._first_by_value(q.segments[place], q.sizes[place], boost.filter, above, false, top, origin)).docs;
    end if;
    docs := docs || case
      when boost.weight > 0 then ({{ ix }}._first_by_value(q.segments[place], q.sizes[place], boost.filter, below, true, top, origin - 1)).docs
      else sqlir.first_docs(below, top)
    end;
    ids := ids || {{ m.ids_of("q.segments[place]", "docs") }};
  end loop;
  return ids;
end
{% endfilter %};

-- The best `top` matches and their ties, where words give every match the score 0, as under `*`. `q` has exactly the
-- matches.
--
-- Rounds take some likely rows, each time of values of `collapse` that have none yet, until there are `top`. Without a
-- boost those are the first by key, and the result. With one, the last of them sets a bar that few other rows can reach.
create function {{ ix }}._best_by_columns(q {{ ix }}._search, scorer sqlir.scorer, top bigint) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  buffered constant bigint[] := array(select generate_series(-cardinality(q.buffered), -1));
  unseen {{ ix }}._search := q;
  depth bigint := case when scorer.collapse is null and (cardinality(scorer.boosts) > 1) is not true then top else {{ rows_per_place }} * top end;
  boost sqlir.boost;
  seen sqlir.scored;
  kept sqlir.scored;
  ids bigint[];
begin
  while top is not null loop
    if scorer.boosts is null then
      ids := array(select h.id from {{ ix }}._first_keyed(q, buffered || {{ ix }}._first_by_key(unseen, depth), null, depth) h);
    else
      ids := buffered;
      foreach boost in array scorer.boosts loop
        {%+ filter indent(6) %}{% call(name) f.for_column("boost.filter") %}ids := ids || {{ ix }}._most_boosted({{ f.sample(name) }}, unseen, boost, depth){% endcall %}{% endfilter %}

      end loop;
    end if;
    seen := {{ ix }}._boosted(q, scorer.boosts, sqlir.scored_zero(ids));
    kept := {{ ix }}._collapsed(q, scorer.collapse, sqlir.unite_scored(kept, seen), top);
    -- Fewer than `depth` are all that were left.
    exit when kept.threshold is not null or cardinality(ids) < depth;
    seen.threshold := '-infinity';
    unseen := {{ ix }}._narrow_by_columns(unseen, scorer, seen, null);
    depth := 2 * depth;
  end loop;
  if top is not null and (scorer.boosts is null or kept.ids is null) then
    return kept;
  elsif top is not null then
    seen := row(null, null, null, sqlir.highest_boost(scorer.boosts) * (1 + 1e-12::float8))::sqlir.scored;
    q := {{ ix }}._narrow_by_columns(q, scorer, seen, kept.scores[cardinality(kept.scores)]);
  end if;
  seen := {{ ix }}._boosted(q, scorer.boosts, sqlir.scored_zero(buffered || {{ ix }}._first_by_key(q, null)));
  return {{ ix }}._collapsed(q, scorer.collapse, seen, top);
end
{% endfilter %};
{% endif %}
