{% import "index/macros.sql" as m with context %}
{# The lower bound that the byte in `column` of `f` stands for. #}
{% macro bound(column) -%}
(1 - 1e-9::float8) * 2 ^ ((f.max_tf + f.{{ column }}) / {{ norm_levels }}::float8 - 2)
{%- endmacro %}
-- The documents for which a lower bound of write/norms.sql is too high, so that `tfidf` could skip them wrongly.
create function {{ store }}.count_wrong_norm_bounds() returns bigint
language sql stable set enable_nestloop = off as {% filter body %}
  -- A deletion in another segment can leave a term no df among the surveyed ones. They then set no limit to its idf.
  with idfs as (
    select s.scope, p.term, ln(greatest(max(b.most_documents), 1) / greatest(sum(p.counted_df), 1e-9::float8)) as idf
    from {{ store }}.segments s
    cross join {{ store }}.lists_of(s.id) p
    join {{ store }}.reference b on s.id = any (b.surveyed)
    group by s.scope, p.term
  ),
  norms as (
    select o.id, max(o.tf) as max_tf, sqrt(sum(o.tf * o.tf)) as tf, sqrt(sum(o.tf * o.tf * i.idf * i.idf)) as tfidf
    from (
      select s.scope, d.id, t.term, t.tf
      from {{ store }}.segments s
      join {{ store }}.documents d on {{ m.segment_of("d.id") }} = s.id,
      lateral (select t.term, count(*)::float8 as tf from (select unnest(sqlir.tokens(d.terms)) as term) t group by t.term) t
    ) o
    left join idfs i on {{ m.in_scope("i", "o.scope") }} and i.term = o.term
    group by o.id
  ),
  -- substring fetches each list of bytes once.
  stored as (
    select s.id, s.size, b.ratio, substring(n.max_tf from 1) as max_tf, substring(n.tf from 1) as tf, substring(n.tfidf from 1) as tfidf,
      (s.size = all (array[length(n.max_tf), length(n.tf), length(n.tfidf)])) is true as is_whole
    from {{ store }}.segments s
    join {{ store }}.norms n on n.segment = s.id
    left join {{ store }}.reference b on {{ m.in_scope("b", "s.scope") }}
    offset 0
  ),
  bounds as materialized (
    select {{ m.first_id("s.id") }} + doc as id, s.ratio, s.is_whole,
      {{ m.each(["max_tf", "tf", "tfidf"], "case when s.is_whole then get_byte(s.@, doc) end as @", ",\n      ") }}
    from stored s, generate_series(0, s.size - 1) doc
  )
  select count(*)
  from bounds f join norms n on n.id = f.id
  where not f.is_whole
    or f.max_tf < 255 and n.max_tf > (1 + 1e-9::float8) * 2 ^ (f.max_tf / {{ norm_levels }}::float8)
    or f.tf > 0 and n.tf < {{ bound("tf") }}
    or f.tfidf > 0 and n.tfidf < f.ratio * {{ bound("tfidf") }}
{% endfilter %};
