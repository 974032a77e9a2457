{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{# Fragments of prune.sql, which declares their variables. #}

{% set may_ignore_fields = scoring.weights and fields | length > 1 %}

{# The least that a row of `length` terms can measure, in each way. #}
{% macro shortest(length, dl=none, max_tf="1::float8") -%}
{{ caller({"dl": dl or "(" ~ length ~ " * lightest)", "bytes": "(" ~ length ~ " * seg.min_bytes_per_token)", "max_tf": max_tf}) }}
{%- endmacro %}

{# The most that a clause adds to a row with at most this tf and at least this length, which is not 0. Null if that is
   nothing. Only the unweighted tf of one term is sure not to exceed the row's max_tf. #}
{% macro bound(clause, tf, length, is_one_term="false") -%}
{% set dl = "greatest(" ~ length ~ " * lightest, least_tf)" if may_ignore_fields else none %}
{% set max_tf = "1::float8" if scoring.weights else "(case when " ~ is_one_term ~ " then " ~ tf ~ " else 1 end)" %}
{% call(row) shortest(length, dl, max_tf) %}case when {{ tf }} > 0 then {{ scoring.score(clause, tf, row) }}{% endcall %}
{%- if scoring.is_smoothed %}{% call(row) shortest("least_length") %} - {{ r.absent(clause, row) }}{% endcall %}{% endif %} end
{%- endmacro %}

{# The tf of probe `j` in a document that holds it. #}
{% macro tf(j) -%}
{% set at = "[width_bucket(c.doc, p.docs_" ~ j ~ ")]" %}
case p.docs_{{ j }}{{ at }} when c.doc then {{ m.each(fields, "weight_@ * p.tf_" ~ j ~ "_@" ~ at, " + ") }} else once_tf end
{%- endmacro %}

{# Scores `candidates` against the first `count` probes, and keeps the best of them and of `ids`. #}
{% macro score_candidates(count) -%}
{% set probes = range(1, count + 1) %}
{% set length = "(" ~ m.each(fields, "weight_@ * seg.lengths_@[width_bucket(c.doc, seg.starts)]", " + ") ~ ")" %}
select array_agg(b.id), array_agg(b.score) into ids, scores
from (
  -- A document may be scored twice. DISTINCT ON shares the sort, where UNION would build a hash table.
  select * from (
    select distinct on (s.score, s.id) s.id, s.score
    from (
      select unnest(ids) as id, unnest(scores) as score
      union all
      select first_id + c.doc, c.gains{{ " + " ~ r.background("c") if scoring.is_smoothed else "" }}
      from (
        select
{% for j in probes %}
          bits[{{ j }}] as bits_{{ j }}, repeats[{{ j }}].docs as docs_{{ j }}, {{ m.each(fields, "repeats[" ~ j ~ "].tf_@ as tf_" ~ j ~ "_@") }}
{%- for name in scoring.per_term("clause") %}, {{ name }}[probed[{{ j }}]] as {{ name }}_{{ j }}{% endfor %}{{ "," if not loop.last else "" }}
{% endfor %}
        offset 0
      ) p,
      lateral (
        select c.*,
          case when others.docs is not null and others.docs[width_bucket(c.doc, others.docs)] = c.doc
            then others.gains[width_bucket(c.doc, others.docs)] else 0 end
{% for j in probes %}
          + case when get_bit(p.bits_{{ j }}, c.doc) = 1{{ " and (lightest > 0 or " ~ tf(j) ~ " > 0)" if may_ignore_fields else "" }}
            then {{ r.gain(j, tf(j), "c") }} else 0 end
{% endfor %}
          as gains
        from (
          select c.doc{{ r.row_columns("(first_id + c.doc)", length) | indent(12) }}
          from (select unnest(candidates) as doc) c
          where mask is null or get_bit(mask, c.doc) = 1
          offset 0
        ) c
        offset 0
      ) c
      where c.gains >= goal
    ) s
    order by s.score desc, s.id
  ) s
  order by s.score desc
  fetch first (top) rows with ties
) b;
{%- endmacro %}
