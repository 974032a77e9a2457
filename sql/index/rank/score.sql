{% import "index/rank/macros.sql" as r with context %}
{% set model = scoring.model %}
{% set parameters = model.parameters() %}
{% macro add_scores(hits) -%}
select ids || array_agg(s.id), scores || array_agg(s.score) into ids, scores
from (
  {{ r.sum_hits(hits) | indent(2) }}{{ "\n  offset 0" if scoring.is_smoothed else "" }}
) s
where s.score >= threshold
{%- endmacro %}
-- Documents and their scores, in no order: at least the best `top` and all that tie with the last of them.
create or replace function {{ ix }}._score_{{ model.name }}(
  q {{ ix }}._search, top bigint{% for name, p in parameters.items() %}, param_{{ name }} {{ p.sql_type }}{% endfor %},
  out ids bigint[], out scores float8[]
)
language plpgsql stable as {% filter body %}
declare
  {{ r.declare_factors() | indent(2) }}
  threshold float8 := '-infinity';  -- the score that `top` documents are known to reach
  unpruned int[] := q.segments;
begin
  ids := '{}';
  scores := '{}';
  {{ r.compute_factors() | indent(2) }}
  if top = 0 or known_clauses = '{}' and not q.matches_termless then
    return;
  end if;
{% if model.name == "tfidf" %}

  if top < q.documents and not q.matches_termless and {{ scoring.sql(scoring.vector.is_cosine) }} then
    {%+ filter indent(4) %}{% include "index/rank/cosine_top.sql" %}{% endfilter %}
    return;
  end if;
{% endif %}
{% if model.monotone %}

  if top < q.documents and not q.matches_termless
{%- if scoring.weights and fields | length == 1 %} and q.weights[1] > 0{% endif %}
{%- if scoring.is_smoothed %} and needed_clauses = '{}'{% endif %}
{%- if scoring.vector %} and not {{ scoring.sql(scoring.vector.is_cosine) }}{% endif %} then
    {%+ filter indent(4) %}{% include "index/rank/prune.sql" %}{% endfilter %}
  end if;
{% endif %}

  -- Whatever was not pruned is scored in full.
  if q.is_pooled or q.matches_termless then
    {{ add_scores("_pooled_hits(q, unpruned, '{}', true)") | indent(4) }};
  else
    if unpruned <> '{}' then
      {{ add_scores("_stored_hits(q, unpruned, '{}')") | indent(6) }};
    end if;
    if cardinality(q.buffered) > 0 then
      {{ add_scores("_buffered_hits(q)") | indent(6) }};
    end if;
  end if;
{% if scoring.vector %}

  if {{ scoring.sql(scoring.vector.is_cosine) }} then
    {%+ filter indent(4) %}{% include "index/rank/cosine.sql" %}{% endfilter %}
  end if;
{% endif %}
end
{% endfilter %};
