{# The statement that adds the rows of the caller's block to `best`, which then has the best `top` documents and all that
   tie with the last of them, best first. A document that comes several times keeps its highest score. #}
{% macro add_to_best(columns) -%}
select {% for name in columns %}array_agg(b.{{ name }}){{ " filter (where b.product is not null)" if name == "product" }}{{ ", " if not loop.last }}{% endfor %}

into {% for name in columns %}best.{{ name }}s{{ ", " if not loop.last }}{% endfor %}

from (
  select * from (
    select distinct on (s.id) s.*
    from (
      {{ caller() | trim | indent(6) }}
      union all
      select {% for name in columns %}unnest(best.{{ name }}s){{ ", " if not loop.last }}{% endfor %}

    ) s
    order by s.id, s.score desc
  ) s
  order by s.score desc
  fetch first (top) rows with ties
) b;
{%- endmacro %}
