{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
-- The keys of a few documents, beside their scores. It is inlined. `buffered` should be a variable, whose elements
-- PL/pgSQL finds without stepping over those before.
create function {{ ix }}._with_keys(buffered {{ ix }}._buffered[], ids bigint[], scores float8[])
returns setof {{ ix }}._keyed
language sql stable as {% filter body %}
  select b.id, {{ m.each(keys, "coalesce(d.@, (buffered[-b.id]).@)") }}, b.score
  from (select unnest(ids) as id, unnest(scores) as score) b
  left join lateral ({{ k.key_of(m.segment_of("b.id"), m.doc_of("b.id")) }} offset 0) d on true
{% endfilter %};
