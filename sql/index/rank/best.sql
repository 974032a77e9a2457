{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
-- Scored documents under their keys, best first. These functions are inlined. `buffered` should be a variable, whose
-- elements PL/pgSQL finds without stepping over those before.

create function {{ ix }}._best(buffered {{ ix }}._buffered[], ids bigint[], scores float8[], top bigint) returns setof {{ ix }}.hit
language sql stable as {% filter body %}
  select {{ m.each(keys, "coalesce(d.@, (buffered[-b.id]).@) as @") }}, b.score
  from (
    select unnest(ids) as id, unnest(scores) as score
    order by 2 desc
    fetch first (coalesce(top, {{ 2 ** 62 }})) rows with ties
  ) b
  left join lateral ({{ k.key_of(m.segment_of("b.id"), m.doc_of("b.id")) }} offset 0) d on true
  order by score desc, {{ m.each(keys, "@") }}
  limit top
{% endfilter %};

-- The same for all of many documents, whose keys are found a segment at a time.
create function {{ ix }}._all_by_score(buffered {{ ix }}._buffered[], ids bigint[], scores float8[]) returns setof {{ ix }}.hit
language sql stable as {% filter body %}
  select {{ m.each(keys, "h.@") }}, h.score
  from (
    select {{ m.segment_of("b.id") }} as segment, array_agg({{ m.doc_of("b.id") }}) as docs, array_agg(b.score) as scores
    from (select unnest(ids) as id, unnest(scores) as score) b
    group by 1
  ) g,
  lateral (
    {{ k.keys_of("g.segment", "g.docs", {"score": "g.scores"}, "buffered") | indent(4) }}
  ) h
  order by h.score desc, {{ m.each(keys, "h.@") }}
{% endfilter %};
