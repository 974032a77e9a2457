-- Gives an existing index another definition. It is built again only if what it stores has changed.

select sqlir.check_owner({{ index.name | literal }});
select sqlir.hold_index({{ index.name | literal }});
{% include "index/lifecycle/checks.sql" %}

do {% filter body %}
declare
  old constant jsonb := (select definition from {{ store }}.state);
  new constant jsonb := {{ index.to_json() | literal }};
begin
  if sqlir.stored_part(old) = sqlir.stored_part(new)
    and sqlir.source_of({{ index.name | literal }}) = {{ index.source | literal }}::regclass
    and sqlir.present_columns({{ index.name | literal }}) = array[{{ index.columns | map("literal") | join(", ") }}]
  then
    execute format('alter table %s.state alter definition set default %L', {{ store | literal }}, new);
    return;
  end if;

  perform sqlir.suspend_index({{ index.name | literal }});
  drop table {{ store }}.state;
  -- The key and the scope are part of every public signature.
  if old -> 'keys' <> new -> 'keys' or old -> 'scope' <> new -> 'scope' then
    perform sqlir.drop_parts({{ index.name | literal }}, false, '{}');
    execute {{ public_types | body }};
  end if;
  execute {{ storage | body }};
end
{% endfilter %};

{{ functions }}
do {% filter body %}
begin
  if not (select is_ready from {{ store }}.state) then
    execute {{ build | body }};
  end if;
end
{% endfilter %};
