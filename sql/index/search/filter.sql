{% import "index/macros.sql" as m with context %}
{% if not filters %}
create function {{ ix }}._apply_filter(q {{ ix }}._search, filter jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
begin
  if filter not in ('{}', 'null') then
    raise exception 'the index "%" has no filter columns: create it with --filter, or use among', {{ index.name | literal }}
      using errcode = 'invalid_parameter_value';
  end if;
  return q;
end
{% endfilter %};
{% endif %}
