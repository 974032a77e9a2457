-- Every search starts here. It fails if the index could give a stale answer.
create function {{ ix }}._start(the_scope {{ scope.argument_type }}) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  q {{ ix }}._search;
begin
{% if index.scope %}
  if the_scope is null then
    raise exception 'the index "%" has a scope: pass a value of % as scope => ...', {{ index.name | literal }}, {{ scope.name | literal }}
      using errcode = 'invalid_parameter_value';
  end if;
{% endif %}
  q.sees_all := {{ ix }}._verify();
{% if scope.is_narrow %}
  -- A value that the column would cut, round or refuse is no row's scope, and neither is null.
  begin
    q.scope := case when the_scope::{{ scope.type }} {{ scope.equals }} the_scope then the_scope end;
  exception when numeric_value_out_of_range then
    null;
  end;
{% else %}
  q.scope := the_scope;
{% endif %}
  return q;
end
{% endfilter %};
