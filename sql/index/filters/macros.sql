{# The values of the filter column `name` in `row`, as a relation with the column `value`. Beside an untyped null,
   a domain turns into its base type, whose values need not meet its constraints. #}
{% macro values_of(row, name) -%}
(select coalesce(v.value, null) as value from sqlir.column_values({{ row }}.{{ name }}) v (value))
{%- endmacro %}

{# Whether `value` passes the condition `c`, which sqlir.read_condition made. #}
{% macro passes(value) -%}
case when {{ value }} is null then c.passes_null else
  (c.wanted is null or array[{{ value }}] in (select array[unnest(c.wanted)]))
  and (c.unwanted is null or array[{{ value }}] not in (select array[unnest(c.unwanted)]))
  and (c.low is null or case when c.includes_low then array[{{ value }}] >= c.low else array[{{ value }}] > c.low end)
  and (c.high is null or case when c.includes_high then array[{{ value }}] <= c.high else array[{{ value }}] < c.high end)
end
{%- endmacro %}
