{% import "index/macros.sql" as m with context %}
{% import "index/related/macros.sql" as r with context %}
{# Marks the rows in the caller's block, which come from read_link_N. #}
{% macro mark(number) -%}
{% set columns = r.mark_columns(number) if number else m.each(keys, "@") %}
insert into {{ store }}.marks (id, link, {{ columns }})
select {{ store }}.next_entry(), {{ number or "null" }}, e.*
from (
  select distinct {{ columns }}
  from {{ caller() | trim | indent(2) }}
) e
where num_nulls({{ columns }}) = 0;
{%- endmacro %}
{# Of the signed versions in the caller's block, those that differ in what the index reads. #}
{% macro changed() -%}
(select e.*, sum(e.sign) over (partition by e.version collate "C") as net
 from ({{ caller() | trim | indent(3) }}) e) e
where e.net <> 0
{%- endmacro %}
{% macro mark_writes(number) -%}
{% set read = store ~ ".read_link_" ~ number %}
if tg_level = 'ROW' then
  {% filter indent(2) %}{% call mark(number) %}{% call changed() %}
select -1 as sign, * from {{ read }}(old) where tg_op <> 'INSERT' union all select 1, * from {{ read }}(new) where tg_op <> 'DELETE'
{% endcall %}{% endcall %}{% endfilter %}

elsif tg_op = 'INSERT' then
  {% filter indent(2) %}{% call mark(number) %}(select e.* from new_rows r, {{ read }}(r.*) e) e{% endcall %}{% endfilter %}

elsif tg_op = 'DELETE' then
  {% filter indent(2) %}{% call mark(number) %}(select e.* from old_rows r, {{ read }}(r.*) e) e{% endcall %}{% endfilter %}

else
  {% filter indent(2) %}{% call mark(number) %}{% call changed() %}
select -1 as sign, e.* from old_rows r, {{ read }}(r.*) e union all select 1, e.* from new_rows r, {{ read }}(r.*) e
{% endcall %}{% endcall %}{% endfilter %}

end if;
{%- endmacro %}
{# Defines a trigger function for these links. The trigger's argument is the link's number. #}
{% macro handler(name, numbers) -%}
create or replace function {{ store }}.{{ name }}() returns trigger
language plpgsql security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off set extra_float_digits = 1
as {% filter body %}
declare
  number constant int := coalesce(tg_argv[0], '0');
begin
  -- Whoever may execute this function could put it on a table of their own.
  if tg_relid is distinct from ({{ store }}.linked_tables())[number + 1] then
    return null;
  elsif tg_op = 'TRUNCATE' then
    -- Truncating the store instead would stop the writers of the other tables.
    insert into {{ store }}.marks (id, link) values ({{ store }}.next_entry(), 0);
{% for number in numbers %}
  elsif number = {{ number }} then
    {{ mark_writes(number) | indent(4) }}
{% endfor %}
  end if;
  if found then
    insert into {{ store }}.requests (id, cost, scopes) values ({{ store }}.next_entry(), {{ request_cost }}, '{}');
  end if;
  return null;
end
{% endfilter %};
{%- endmacro %}
-- A writer only appends marks. It reads no other row, so it waits for nobody and is in nobody's way: see related/marks.sql.

{{ handler("on_write", [0]) }}

{{ handler("on_related_write", range(1, index.links | length + 1)) }}
