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

-- The same for many, in no order.
create function {{ ix }}._with_many_keys(buffered {{ ix }}._buffered[], ids bigint[], scores float8[])
returns setof {{ ix }}._keyed
language sql stable as {% filter body %}
{% if key_block %}
  select g.id, coalesce(g.keys[{{ m.doc_of("g.id") }} % {{ key_block }} + 1], (buffered[-g.id]).key_1), g.score
  from (
    select unnest(g.ids) as id, unnest(g.scores) as score, k.keys
    from (
      select {{ m.segment_of("b.id") }} as segment, {{ m.doc_of("b.id") }} / {{ key_block }} as block, array_agg(b.id) as ids, array_agg(b.score) as scores
      from (select unnest(ids) as id, unnest(scores) as score) b
      group by 1, 2
    ) g
    left join lateral (select k.keys from {{ ix }}._keys k where k.segment = g.segment and k.block = g.block offset 0) k on true
  ) g
{% else %}
  select * from {{ ix }}._with_keys(buffered, ids, scores)
{% endif %}
{% endfilter %};
