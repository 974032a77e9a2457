{# Fragments by which a caller under row-level security searches a whole scope. access/token_views.sql says when. #}

{# Good for one scope, session, statement and snapshot. #}
{% macro pass(merger, value) -%}
sha256(convert_to(
      concat_ws(' ', {{ value }}, pg_backend_pid(), extract(epoch from statement_timestamp()), pg_current_snapshot(), {{ merger }}.token), 'UTF8'))
{%- endmacro %}

{# The function that runs `call` as the index's owner, for the holder of a pass. Null if it will not. #}
{% macro on_behalf(name, parameters, type, call) -%}
{% if has_passes %}
create function {{ ix }}._on_behalf_{{ name }}(
  _pass bytea, {{ parameters }}
) returns {{ type }}
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
as {% filter body %}
begin
  if {{ ix }}._honours(_pass, scope) then
    return {{ call }};
  end if;
  return null;
end
{% endfilter %};
{% endif %}
{%- endmacro %}

{# Ends a search with `finish` if the owner gives its `_answer`. It must come first: a statement that ran under both
   the caller's search_path and the owner's would be planned anew each time. #}
{% macro try_on_behalf(name, arguments, type, finish) -%}
{% if has_passes %}
if {{ ix }}._is_restricted() then
  declare
    _answer constant {{ type }} := (
      select {{ ix }}._on_behalf_{{ name }}(_p._pass, {{ arguments }})
      from (select _s._pass from {{ ix }}._passes _s where _s._scope {{ scope.equals }} scope limit 1) _p
      where _p._pass is not null);
  begin
    if _answer is not null then
      {{ finish }}
    end if;
  end;
end if;
{% endif %}
{%- endmacro %}
