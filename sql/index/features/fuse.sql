{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set rankings = ["first", "second", "third", "fourth"] %}
-- Reciprocal rank fusion. It reads no table: a ranking is any list of keys.
create or replace function {{ ix }}.fuse(
  first {{ key_type }}[], second {{ key_type }}[], {{ m.each(rankings[2:], "@ " ~ key_type ~ "[] default null") }},
  top bigint default null, k float8 default 60, weights float8[] default null
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable as {% filter body %}
#variable_conflict use_variable
begin
  {{ r.check_top() | indent(2) }}
  -- A key that a ranking has twice counts where it is first.
  return query
  with ranked as (
    select
{% for name, key in keys.items() %}
      {% if composite_key %}(_l.key).{{ key_names[name] }}{% else %}_l.key{% endif %}::{{ key.declaration }} as {{ name }},
{% endfor %}
      max(_l.share) as share
    from sqlir.reciprocal_ranks({{ rankings | join(", ") }}, k, weights) _l
    where _l.key is not null
    group by {{ range(1, keys | length + 1) | join(", ") }}, _l.ranking
  )
  select {{ m.each(keys, "_r.@") }}, sum(_r.share order by _r.share)
  from ranked _r
  group by {{ m.each(keys, "_r.@") }}
  order by {{ keys | length + 1 }} desc, {{ m.each(keys, "_r.@") }}
  limit top;
end
{% endfilter %};
{{ m.describe("function", "fuse", "one ranking from several lists of keys, by reciprocal rank") }}
