{% import "index/macros.sql" as m with context %}
create function {{ ix }}.rebuild() returns void
language sql as {% filter body %}
  select sqlir.rebuild_index({{ index.name | literal }})
{% endfilter %};
{{ m.describe("function", "rebuild", "reads the whole table again, and puts missing triggers back") }}
