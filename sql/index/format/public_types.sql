{% import "index/macros.sql" as m with context %}
{% set columns %}
{% for name, key in keys.items() %}{{ key_names[name] }} {{ key.declaration }}{{ ", " if not loop.last else "" }}{% endfor %}
{% endset %}
create type {{ ix }}.key as ({{ columns }});
{{ m.describe("type", "key", "the key of a row") }}
create type {{ ix }}.hit as ({{ columns }}, score float8);
{{ m.describe("type", "hit", "a row of a ranking") }}
