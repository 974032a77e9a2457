select sqlir.check_intact('?');
select sqlir.check_source({{ index.source | literal }}, array[{{ index.keys | map(attribute="name") | map("literal") | join(", ") }}]);
select sqlir.check_stored({{ index.source | literal }}, array[{{ index.columns | map("literal") | join(", ") }}]);
{% for field in index.fields if not (field.expression or field.path) %}
select sqlir.check_field_column({{ index.source | literal }}, {{ field.name | literal }});
{% endfor %}
{% for column in index.filters if column not in index.computed_filters %}
select sqlir.check_filter_column({{ index.source | literal }}, {{ column.name | literal }});
{% endfor %}
{% if index.links %}
{% include "index/related/checks.sql" %}
{% endif %}
select sqlir.check_visible({{ index.source | literal }});
select sqlir.analyzer_fingerprint({{ analyzer }});  -- Refuses an unknown analyzer.
