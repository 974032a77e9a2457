{% import "runtime/maxscore/macros.sql" as x with context %}
{% import "runtime/maxscore/plain.sql" as plain with context %}
{% import "runtime/maxscore/walk.sql" as walk with context %}
{% for count in range(1, x.most_shared_fields + 1) %}
-- MaxScore for {{ count }} field{{ "s" if count > 1 }}.

{{ plain.functions(range(1, count + 1)) }}

{{ walk.functions(range(1, count + 1)) }}

{% endfor %}
