{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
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

-- A range of a segment's ordinals, outside which no value adds `amount`.
create function {{ ix }}._boosted_ordinals(sample anyarray, the_segment int, boost sqlir.boost, amount float8) returns int4range
language plpgsql stable as {% filter body %}
declare
  root constant record := {{ ix }}._filter_page(sample, the_segment, boost.filter, 0);
  page record := root;
  bound float8;
  ends int[];
begin
  foreach bound in array sqlir.boosted_range(boost, amount) loop
    if root.page_ends is not null then
      page := {{ ix }}._filter_page(sample, the_segment, boost.filter, root.page_ends[greatest(sqlir.count_below(root.page_values, bound), 1)]);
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
      {%+ filter indent(4) %}{% call(name) f.for_column("boost.filter") %}ordinals := {{ ix }}._boosted_ordinals({{ f.sample(name) }}, q.segments[place], boost, needed){% endcall %}{% endfilter %}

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
{% endif %}
