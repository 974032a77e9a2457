{% import "index/related/macros.sql" as r with context %}
{# Conditions for the access views. #}
{% set source = index.source | literal ~ "::regclass" %}
{# For a function that holds the access token or hidden rows. Any role can have plans printed, with the values in them. #}
{% set as_owner = "language plpgsql stable security definer set search_path = pg_catalog, pg_temp set debug_print_plan = off" %}

{# The names of the columns of _source that decide which rows the caller sees. #}
{% macro deciding_columns() -%}
{% set arguments = source ~ ", " ~ (ix ~ "._source") | literal %}
sqlir.deciding_columns(sqlir.planned_policies({{ arguments }}), {{ arguments }})
{%- endmacro %}

{# Under policies that read no column, whoever sees one row sees them all. Without row-level security the planner drops
   that half. #}
{% macro sees_all() -%}
(not row_security_active({{ source }}) or sqlir.planned_row_security({{ source }}) and (
  select {{ deciding_columns() }} = '{}' and exists (select from {{ ix }}._source)))
{%- endmacro %}

{# True, or an error if the caller may not read the source's indexed columns, or all that related tables add. #}
{% macro may_read() -%}
not exists (select from {{ ix }}._source{{ ", " ~ ix ~ "._related" if index.links }} where false){{ r.none_hidden() }}
{%- endmacro %}
