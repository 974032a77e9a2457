{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% set key_list = m.each(keys, "h.@") %}
{% set scope_value = "request.scope::" ~ scope.argument_type if index.scope else "true" %}
-- The index as one of several that are searched together: see sql/runtime/scatter.

{% include "index/features/description.sql" %}

-- The first round of a ranking. The scorer has only the index's field weights.
create function {{ ix }}._own_statistics(the_scope text, asked sqlir.parsed_query, model sqlir.model, counts_terms boolean default true)
returns {{ ix }}._ranking
language plpgsql stable as {% filter body %}
declare
  collected constant record := {{ ix }}._collect_statistics({{ ix }}._start({{ scope_value | replace("request.scope", "the_scope") }}), asked, counts_terms);
  scorer sqlir.scorer;
begin
  scorer.weights := case when model.has_weights then {{ ix }}._field_weights(model.weights) else '{ {{- m.each(fields, "1", ",") -}} }' end;
  return row(collected.q, asked, collected.stats, scorer)::{{ ix }}._ranking;
end
{% endfilter %};

-- The second round, under the scorer of all members.
create function {{ ix }}._own_best(
  ranking {{ ix }}._ranking, scorer sqlir.scorer, top bigint,
  filter jsonb default null, among {{ key_type }}[] default null, boost jsonb default null, collapse text default null
) returns sqlir.reply
language plpgsql stable as {% filter body %}
declare
  reply sqlir.reply;
begin
  scorer.weights := (ranking.scorer).weights;
  ranking.scorer := scorer;
  select array_agg({{ k.as_json("h") }}), array_agg(h.score) into reply.keys, reply.scores
  from {{ ix }}._best_hits(ranking, top, filter, among, boost, collapse) h ({{ m.each(keys, "@") }}, score);
  return reply;
end
{% endfilter %};

create function {{ ix }}._reply(request sqlir.request) returns sqlir.reply
language plpgsql stable as {% filter body %}
declare
  answer {{ ix }}._answer;
  q {{ ix }}._search;
  ranking {{ ix }}._ranking;
  among {{ key_type }}[];
  matches record;
  ids bigint[];
  texts sqlir.texts;
  reply sqlir.reply;
begin
  if (request.segments).ids is not null then
    q.scope := {{ scope_value }};
    q.sees_all := true;
    q.segments := (request.segments).ids;
    q.sizes := (request.segments).sizes;
    q.masks := (request.segments).masks;
    q.buffered := '{}';
  elsif {{ ix }}._is_restricted() and sqlir.suits_owner(request) then
    answer := {{ ix }}._ask_owner('_reply_to', {{ "request.scope" if index.scope else "'true'" }}, sqlir.costly_statistics((request.scorer).model.name),
      jsonb_build_object('message', request::text));
    if answer.counts is not null then
      return cast(answer.labels[1] as sqlir.reply);
    end if;
  end if;
  if request.among is not null then
    among := {{ ix }}._typed_keys(request.among);
  end if;
  if request.step = 'expansions' then
    reply.expansions := {{ ix }}._expand(({{ ix }}._start({{ scope_value }})).scope, request.patterns);
    return reply;
  elsif request.step = 'terms' then
    q := {{ ix }}._matches(request.asked::text, 'resolved', 'or', request.filter, among, {{ scope_value }});
    reply.labels := request.terms;
    reply.counts := array(
      select {{ ix }}._count_documents(q, array[t.term]) + (select count(*) from unnest(b.texts) l (terms) where strpos(l.terms, ' ' || t.term || ' ') > 0)
      from (select array(select sqlir.as_indexed(l.terms) from unnest(q.buffered) l) as texts offset 0) b, unnest(request.terms) t (term));
    return reply;
  elsif request.step = 'values' then
    reply.labels := {{ ix }}._values_like(({{ ix }}._start({{ scope_value }})).scope, jsonb_populate_record(null::sqlir.typed_value, request.options));
    return reply;
  end if;
  if q.segments is null then
    ranking := {{ ix }}._own_statistics(request.scope, request.asked, case when request.step = 'statistics' then (request.scorer).model end, request.stats is null);
    q := ranking.q;
    request.stats := case when request.stats is null then ranking.stats else request.stats end;
  end if;
  if request.step = 'statistics' then
    reply.stats := request.stats;
    reply.weights := (ranking.scorer).weights;
    if q.sees_all and cardinality(q.buffered) = 0 and q.scope is not null and not sqlir.is_masked() then
      reply.segments := row(q.segments, q.sizes, q.masks)::sqlir.segments;
    end if;
    return reply;
  end if;

  ranking := row(q, request.asked, request.stats, request.scorer);
  if request.step = 'hits' then
    return {{ ix }}._own_best(ranking, request.scorer, request.top, request.filter, among, request.boost, request.collapse);
  end if;

  if request.step = 'texts' then
    ranking.scorer := {{ ix }}._with_columns(request.scorer, request.boost, null);
    matches := {{ ix }}._best_matches(ranking, {{ search.DEPTH }}, request.filter, among);
    select array_agg({{ k.as_json("h") }}), array_agg(sqlir.printable(h.score)), array_agg(h.id) filter (where h.id is not null),
      array_agg(h.score) filter (where h.id is not null), array_agg(h.place) filter (where h.id is not null)
    into reply.keys, reply.scores, ids, reply.counts, reply.places
    from (
      select distinct on ({{ key_list }}) h.*, dense_rank() over (order by {{ key_list }}) as place
      from (
        (select * from {{ ix }}._with_keys(matches.buffered, (matches.best).ids, (matches.best).scores) h order by h.score desc, {{ key_list }} limit {{ search.DEPTH }})
        union all
        select null, r.* from {{ ix }}._best_hits(ranking, request.top, request.filter, among, null, request.collapse) r
        where request.collapse is not null or (request.top <= {{ search.DEPTH }}) is not true
      ) h
      order by {{ key_list }}, h.id
    ) h;
    texts := {{ ix }}._texts_of(matches.buffered, ids);
    reply.labels := texts.terms;
    reply.lengths := texts.lengths;
    return reply;
  end if;

  -- Feedback takes rows that score above 0. Cosines take all, by key, which decides the ties of scores that are yet to come.
  matches := {{ ix }}._best_matches(ranking, request.top, request.filter, among);
  q.buffered := matches.buffered;
  select array_agg({{ k.as_json("h") }}), array_agg(h.score), array_agg(h.id) into reply.keys, reply.scores, ids
  from (
    select * from {{ ix }}._with_keys(q.buffered, (matches.best).ids, (matches.best).scores) h
    where h.score > 0 or request.top is null
    order by case when request.top is not null then h.score end desc, {{ key_list }}
    limit request.top
  ) h;
  select array_agg((p.places -> d.id::text)::bigint), array_agg(v.term), array_agg(v.tf) into reply.places, reply.labels, reply.counts
  from (select jsonb_object_agg(d.id, d.place) as places from unnest(ids) with ordinality d (id, place)) p,
    {{ ix }}._terms_of(q, ids) d, sqlir.term_counts(d.terms) v;
  return reply;
end
{% endfilter %};

-- What the owner runs for a caller under row-level security, who may have written any request: see access/tokens.sql.
create function {{ ix }}._reply_to(message text{{ m.scope_parameter() }}) returns text
language plpgsql stable set array_nulls = on as {% filter body %}
declare
  request sqlir.request := cast(message as sqlir.request);
begin
  request.scope := {{ m.scope_argument() }};
  request.segments := null;
  -- Bounds cover hidden rows too, and a made-up scorer would show them in its errors or in what it skips.
  request.scorer.can_prune := (request.scorer).can_prune and not sqlir.is_masked();
  if sqlir.suits_owner(request) is not true then
    perform sqlir.decline();
  end if;
  return {{ ix }}._reply(request)::text;
end
{% endfilter %};
{% if filters %}

-- For each of `keys`, its values of the request's columns.
create function {{ ix }}._cells(request sqlir.request, keys jsonb[]) returns text[]
language plpgsql stable as {% filter body %}
declare
  q constant {{ ix }}._search := {{ ix }}._start({{ scope_value }});
begin
  return array(
    select (array[{{ m.each(filters, "d.@::text") }}])[array_position({{ f.names() }}, unnest(request.columns))]
    from (select (({{ ix }}._by_key(q, unnest({{ ix }}._typed_keys(keys))))[1]) as document offset 0) k, lateral (select (k.document).*) d);
end
{% endfilter %};
{% endif %}
