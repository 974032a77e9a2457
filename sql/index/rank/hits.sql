{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% import "runtime/maxscore/macros.sql" as x with context %}
{% set stored_tf = x.stored_tf(fields) %}
-- From postings and buffered documents to hits, and from hits to scores.

-- Reads lists in full: the hits in the large segments at `places`, but for the query's terms at `skipped`.
create function {{ ix }}._listed_hits(q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, places int[], skipped int[])
returns sqlir.hits
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  terms constant text[] := asked.terms;
  hits sqlir.hits;
begin
  {{ x.into_hits("s.first_id + h.doc", "t.clause", x.weighted_tf(fields, stored_tf, "t.field"), r.length("h.doc")) }}
  from (
    select q.segments[s.place] as id, {{ m.first_id("q.segments[s.place]") }} as first_id, q.masks[s.place] as mask, q.lists[s.place].docs as list
    from (select unnest(places) as place) s
    offset 0
  ) s,
  {{ ix }}._lengths_of(s.id) seg,
  lateral (
    select terms[t.place] as term, asked.term_clauses[t.place] as clause, asked.fields[asked.term_clauses[t.place]] as field
    from (select generate_series(1, cardinality(terms)) as place, seg.size) t
    where t.place <> all (skipped)
    offset 0
  ) t,
  lateral (
    select p.repeated || '{}' as repeated, case when t.field in (0, seg.main_field) then p.once || '{}' end as once,
      {{ m.each(fields, "p.tf_@ || '{}' as tf_@") }}, s.list is not null and (s.mask is null or p.df > 4 * cardinality(s.list)) as is_searched
    from {{ ix }}._large_postings_of(s.id, t.term) p
    offset 0
  ) p,
  lateral (
    select unnest(p.repeated || p.once) as doc, {{ m.each(fields, "unnest(p.tf_@) as tf_@") }}
    where not p.is_searched
    union all
    -- Where a far shorter list of matches is at hand, each of those is searched for instead.
    select l.doc, {{ m.each(fields, "p.tf_@[l.place]") }}
    from (
      select l.doc, case p.repeated[width_bucket(l.doc, p.repeated)] when l.doc then width_bucket(l.doc, p.repeated) end as place
      from (select unnest(s.list) as doc where p.is_searched) l
      offset 0
    ) l
    where l.place is not null or p.once[width_bucket(l.doc, p.once)] = l.doc
  ) h
  where (s.mask is null or get_bit(s.mask, h.doc) = 1) and {{ x.is_in_field(fields, stored_tf, "t.field") }};
  return hits;
end
{% endfilter %};

-- The hits in the small segments at `places`. A segment's mask decides which count, or its list where that stands alone.
create function {{ ix }}._bucketed_hits(q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, places int[]) returns sqlir.hits
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  hits sqlir.hits;
begin
  {{ x.into_hits("s.first_id + h.doc", "h.clause", x.weighted_tf(fields, "h.tf_@", "asked.fields[h.clause]"), r.length("h.doc")) }}
  from (
    select s.*, {{ m.first_id("q.segments[s.place]") }} as first_id, q.masks[s.place] as mask, q.lists[s.place].docs as list
    from unnest(coalesce(q.small_hits, {{ ix }}._read_small_segments(q, asked))) s
    where s.place = any (places)
    offset 0
  ) s,
  {{ ix }}._lengths_of(q.segments[s.place]) seg,
  lateral (select unnest(s.docs) as doc, unnest(s.clauses) as clause, {{ m.each(fields, "unnest(s.tf_@) as tf_@") }}, seg.size) h
  where case when h.doc >= 0 then coalesce(get_bit(s.mask, h.doc) = 1, h.doc = any (s.list), true) end
    and {{ x.is_in_field(fields, "h.tf_@", "asked.fields[h.clause]") }};
  return hits;
end
{% endfilter %};

create function {{ ix }}._buffered_hits(q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer) returns sqlir.hits
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  hits sqlir.hits;
begin
  {{ x.into_hits("-c.place::bigint", "c.clause", x.weighted_tf(fields, "c.tf_@", "asked.fields[c.clause]"), m.each(fields, "weight_@ * c.length_@", " + ")) }}
  from {{ ix }}._buffered_counts(q, asked) c
  where {{ x.is_in_field(fields, "c.tf_@", "asked.fields[c.clause]") }};
  return hits;
end
{% endfilter %};

-- Every document that may match, as a hit of no clause, so that one without any term of the query gets a score too.
create function {{ ix }}._termless_hits(q {{ ix }}._search, scorer sqlir.scorer, places int[]) returns sqlir.hits
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  hits sqlir.hits;
begin
  select array_agg(h.id), array_agg(null::int), array_agg(0::float8), array_agg(h.length) into hits
  from (
    select {{ m.first_id("seg.segment") }} + d.doc as id, {{ r.length("d.doc") }} as length
    from unnest(places) s (place), {{ ix }}._lengths_of(q.segments[s.place]) seg,
      unnest(sqlir.to_docs(coalesce(q.masks[s.place], ~sqlir.no_bits(seg.size)))) d (doc)
    union all
    select -l.ordinality, {{ m.each(fields, "weight_@ * l.length_@", " + ") }} from unnest(q.buffered) with ordinality l
  ) h;
  return hits;
end
{% endfilter %};

-- Adds the statistics of rows that postings lack.
create function {{ ix }}._look_up(buffered {{ ix }}._buffered[], scorer sqlir.scorer, hits sqlir.hits) returns sqlir.hits
language plpgsql stable as {% filter body %}
declare
  ids constant bigint[] := array(select distinct unnest(hits.ids) order by 1);
begin
  hits.documents := ids;
  if scorer.needs_bytes then
    hits.bytes := array(
      select coalesce(d.bytes, (buffered[-h.id]).bytes)
      from (select unnest(ids) as id) h left join lateral (select d.bytes from {{ ix }}._documents_of(array[h.id]) d offset 0) d on true);
  end if;
  if scorer.needs_max_tf then
    hits.max_tfs := array(
      select greatest(case when h.id > 0 then (select * from {{ ix }}._max_tf_of(h.id)) else {{ m.max_tf("(buffered[-h.id]).terms") | indent(8) }} end, 1)
      from (select unnest(ids) as id) h);
  end if;
  return hits;
end
{% endfilter %};

-- The documents that hold one of the `wanted` terms as a stop word or a joined form, in the segments at `places` or buffered.
-- Norms and max tfs leave those out, so no bound that rests on them holds for such a document.
create function {{ ix }}._ids_with_hidden_hits(q {{ ix }}._search, wanted text[], places int[]) returns bigint[]
language plpgsql stable as {% filter body %}
begin
  return array(
    select {{ m.first_id("q.segments[s.place]") }} + h.doc
    from unnest(places) s (place), unnest(wanted) t (term), {{ ix }}._postings_of(q.segments[s.place], t.term) p,
    lateral (
      select unnest(p.repeated || case when sqlir.is_hidden(t.term) then p.once end) as doc, {{ m.each(fields, "unnest(p.joined_@) as joined_@") }}
      where sqlir.is_hidden(t.term) or num_nonnulls({{ m.each(fields, "p.joined_@") }}) > 0
    ) h
    where sqlir.is_hidden(t.term) or greatest({{ m.each(fields, "h.joined_@") }}) > 0
    union all
    select -l.ordinality from unnest(q.buffered) with ordinality l
    where exists (select from unnest(sqlir.all_tokens(l.terms)) t (token) where sqlir.is_hidden(t.token) and sqlir.as_indexed(t.token) = any (wanted)));
end
{% endfilter %};

-- Scores every match in the segments at `places`, and the buffered ones. It keeps those that reach the threshold.
-- Cosines get upper bounds.
create function {{ ix }}._score_all(q {{ ix }}._search, asked sqlir.parsed_query, scorer sqlir.scorer, places int[], threshold float8)
returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  place int;
  large int[];
  hits sqlir.hits;
  norms bytea[];
begin
  foreach place in array places loop
    continue when {{ m.is_small("q.segments[place]") }};
    large := array_append(large, place);
  end loop;
  if large is not null then
    hits := {{ ix }}._listed_hits(q, asked, scorer, large, '{}');
  end if;
  if coalesce(large, '{}') <> places and cardinality(q.small_hits) is distinct from 0 then
    hits := sqlir.add_hits(hits, {{ ix }}._bucketed_hits(q, asked, scorer, places));
  end if;
  if cardinality(q.buffered) > 0 then
    hits := sqlir.add_hits(hits, {{ ix }}._buffered_hits(q, asked, scorer));
  end if;
  if asked.matches_termless then
    hits := sqlir.add_hits(hits, {{ ix }}._termless_hits(q, scorer, places));
  end if;
  if hits.ids is null then
    return null;
  elsif scorer.needs_bytes or scorer.needs_max_tf then
    hits := {{ ix }}._look_up(q.buffered, scorer, hits);
  end if;
  if scorer.query_norm is null then
    return sqlir.score(scorer, hits, threshold, '-infinity');
  elsif scorer.norm_scale is not null and cardinality(places) = 1 and cardinality(q.buffered) = 0 then
    norms := {{ ix }}._norms_of(q.segments[places[1]], scorer.has_idf);
  end if;
  if norms is not null then
    return sqlir.bound_cosines(sqlir.score(scorer, hits, '-infinity', '-infinity'), norms[1], norms[2], scorer.norm_scale, threshold);
  end if;
  return sqlir.bound_cosines_by_shares(
    scorer, asked, sqlir.score(scorer, hits, '-infinity', '-infinity'), hits, {{ ix }}._ids_with_hidden_hits(q, asked.terms, places));
end
{% endfilter %};
