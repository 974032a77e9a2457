{% import "index/macros.sql" as m with context %}
-- For the commonest clauses that are no plain term, such as a prefix or a term in one field: the row that _postings
-- would have for them, in the segment at `place`. Pruning then treats them like any term.
create function {{ ix }}._pooled_postings(q {{ ix }}._search, place int)
returns table (
  clause int, df int, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }},
  bits varbit, champions int[], shallow_impacts int, impact_lengths int[], {{ m.each(fields, "impact_tf_@ int[]") }}
)
language plpgsql stable as {% filter body %}
declare
  seg {{ ix }}._segments;
begin
  select * into seg from {{ ix }}._segments s where s.id = q.segments[place];
  return query
  select pool.clause, list.*, {{ m.stored_bits("summary") }}, summary.champions, summary.shallow_impacts, summary.impact_lengths,
    {{ m.each(fields, "summary.impact_tf_@") }}
  from (
    select t.clause, q.fields[t.clause] as field, array_agg(t.term) as terms
    from (select unnest(q.terms) as term, unnest(q.term_clauses) as clause) t
    group by t.clause
    having count(*) > 1 or q.fields[t.clause] > 0
    order by q.df[t.clause] desc
    limit {{ max_probes }}
  ) pool
  cross join lateral (
    select count(*)::int as df, array_agg(h.doc) filter (where h.is_once) as once, array_agg(h.doc) filter (where not h.is_once) as repeated,
      {{ m.each(fields, "array_agg(h.tf_@) filter (where not h.is_once) as tf_@") }}
    from (
      select h.*, {{ m.each(fields, "h.tf_@ = (seg.main_field = @)::int", " and ") }} as is_once
      from (
        select h.doc,
          {{ m.each(fields, "case when pool.field in (0, @) then sum(coalesce(h.tf_@, (seg.main_field = @)::int))::int else 0 end as tf_@", ",\n          ") }}
        from (select unnest(pool.terms) as term) t,
        lateral (
          select unnest(p.repeated || p.once) as doc, {{ m.each(fields, "unnest(p.tf_@) as tf_@") }}
          from {{ ix }}._postings p
          where p.segment = seg.id and p.term = t.term
        ) h
        group by h.doc
        order by h.doc
        offset 0
      ) h
      where {{ m.each(fields, "h.tf_@", " + ") }} > 0
    ) h
  ) list
  left join lateral (
    select * from {{ ix }}._summarize(seg, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }})
    where list.df > {{ frequent_df }}
    offset 0
  ) summary on true;
end
{% endfilter %};
