-- Ranks one topic and measures the result.
-- $1 query, $2 depth, $3 judged documents, $4 their grades, $5 measures; the model's settings follow.
with hits as (
  select array_agg({{ document }}) as documents, array_agg(hit.score::float8) as scores
  from {{ index | ident }}.{{ function | ident }}(
    query => $1::text, top => $2::{{ types["top"] }}
{% for name in settings %}
    , {{ name | ident }} => ${{ loop.index + 5 }}::text::{{ types[name] }}
{% endfor %}
  ) hit ({% for key in keys %}key_{{ loop.index }}, {% endfor %}score)
{% if source %}
  join {{ source }} source on {% for key in keys %}{{ "and " if not loop.first }}source.{{ key.name | ident }} {{ key.equals }} hit.key_{{ loop.index }} {% endfor +%}
{% endif %}
)
select sqlir.measure_topic(documents, scores, $3::text[], $4::int[], $5::text[]),
{% if keep_results %}
       array(select document from sqlir.trec_order(documents, scores) order by rank),
       array(select score from sqlir.trec_order(documents, scores) order by rank)
{% else %}
       '{}'::text[], '{}'::float8[]
{% endif %}
from hits
