{% import "index/access/token_macros.sql" as passes with context %}
{% if has_passes %}
-- An owner under FORCE ROW LEVEL SECURITY sees the rows of its own policies, which are not the caller's.
create function {{ ix }}._honours(pass bytea, the_scope {{ scope.argument_type }}) returns boolean
language plpgsql stable as {% filter body %}
begin
  return (
    select not {{ ix }}._is_restricted() and sha256(pass) = sha256({{ passes.pass("k", "the_scope") }})
    from {{ store }}.access_token k
    where k.id);
end
{% endfilter %};
{% endif %}
