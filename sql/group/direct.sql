
-- The two rounds of sqlir.rank_federated, for a ranking with a `top` that needs no others and is the same for every member. Null for
-- any other. The runtime reaches members through requests and statements that are planned each time, which a short query feels.
create function {{ ix }}._rank_directly(federation sqlir.federation, model sqlir.model, asked sqlir.parsed_query, top bigint) returns sqlir.federated_hits
language plpgsql stable as {% filter body %}
declare
{% for member in members %}
  ranking_{{ loop.index }} record;
{% endfor %}
  scorer sqlir.scorer;
  reply sqlir.reply;
  hits sqlir.federated_hits;
begin
  if top is null or asked.matches_termless
    or model.name = 'search' or model.needs_vocabulary or num_nonnulls(model.index, model.weights, model.feedback_docs) > 0
{% for member in members %}
    or not sqlir.suits_fields(asked, federation.fields, federation.members[{{ loop.index }}].fields) or {{ member }}._is_restricted()
{% endfor %}
  then
    return null;
  end if;
{% set sum = namespace(stats="ranking_1.stats") %}
{% for member in members %}
  ranking_{{ loop.index }} := {{ member }}._own_statistics(federation.scope, asked, model);
{% set sum.stats = sum.stats if loop.first else "sqlir.add_statistics(" ~ sum.stats ~ ", ranking_" ~ loop.index ~ ".stats)" %}
{% endfor %}
  scorer := sqlir.weigh(
    model, {% for member in members %}(ranking_{{ loop.index }}.scorer).weights{{ " || " if not loop.last else "" }}{% endfor %}, asked, {{ sum.stats }});
  if scorer.has_idf then
    return null;
  end if;
{% for member in members %}

{% if not loop.first %}
  scorer.rivals := {{ "hits.scores" if loop.index == 2 else "sqlir.highest(hits.scores, top)" }};
{% endif %}
  reply := {{ member }}._own_best(ranking_{{ loop.index }}, scorer, top);
  hits := row(
    hits.members || array_fill({{ loop.index }}, array[coalesce(cardinality(reply.keys), 0)]), null, hits.keys || reply.keys, hits.scores || reply.scores, null, null, null
  )::sqlir.federated_hits;
{% endfor %}
  return hits;
end
{% endfilter %};
