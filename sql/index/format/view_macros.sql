{% import "index/macros.sql" as m with context %}
{# The rows of a table of the store, or of a view of format/views.sql. Those views run as their caller, or else a member
   of pg_read_all_data could read hidden rows through them. So an access view cannot use them, and repeats their query. #}
{% macro rows_of(name) -%}
{% if name == "documents" %}
select {{ m.present_id("f", stored) }} as id, f.* from {{ store }}.forward f
{%- elif name == "valid_low_water" %}
select * from {{ store }}.low_water w where w.xmin = w.stamp
{%- elif name == "reference" %}
select * from {{ store }}.surveys r
where cardinality(r.surveyed) = (select count(*) from {{ store }}.segments s where s.id = any (r.surveyed))
{%- else %}
select * from {{ store }}.{{ name }}
{%- endif %}
{%- endmacro %}
