{% if role.lower() == "public" %}
revoke usage on schema {{ name | ident }} from public;
{% else %}
do {% filter body %}
begin
  if to_regrole({{ role | ident | literal }}) is not null then
    revoke usage on schema {{ name | ident }} from {{ role | ident }};
  end if;
end
{% endfilter %};
{% endif %}
