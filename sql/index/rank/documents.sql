{% import "index/macros.sql" as m with context %}
-- Single documents, for explanations, feedback, similar rows and norms.

-- The row that has this key, as a list of one buffered document or of none.
create function {{ ix }}._by_key(q {{ ix }}._search, wanted {{ key_type }}) returns {{ ix }}._buffered[]
language plpgsql stable as {% filter body %}
begin
  return array(
    select row(0, 1, d.scope, {{ m.content("d") }})::{{ ix }}._buffered
    from {{ ix }}._live_documents d
    where {{ m.has_key("d", "wanted") }} and {{ m.in_scope("d", "q.scope") }}
    limit 1);
end
{% endfilter %};

-- Every term of the documents that a search knows by these ids. It is inlined. `has_small` is for _counted_df.
create function {{ ix }}._vectors(q {{ ix }}._search, ids bigint[], has_small boolean default true)
returns table (id bigint, term text, tf float8, df float8)
language sql stable as {% filter body %}
  -- Grouping does the work of joins, for which a cached plan could choose nested loops.
  select unnest(t.ids), t.term, unnest(t.tfs), t.df
  from (
    select c.term, array_agg(c.id) filter (where c.tf > 0) as ids, array_agg(c.tf) filter (where c.tf > 0) as tfs,
      sum(c.df) + (select p.df from {{ ix }}._counted_df((q).segments, c.term, has_small) p) as df
    from (
      select o.term, o.id, count(*)::float8 as tf, 0 as df
      from (
        select d.id, unnest(sqlir.all_tokens(d.terms)) as term from {{ ix }}._documents_of(ids) d
        union all
        select -l.ordinality, unnest(sqlir.all_tokens(l.terms))
        from unnest((q).buffered) with ordinality l
        where (-l.ordinality in (select unnest(ids))) is true
      ) o
      where not sqlir.is_hidden(o.term)
      group by o.term, o.id
      union all
      select v.term, null, 0, v.df::int from {{ ix }}._buffered_vocabulary v where {{ m.in_scope("v", "(q).scope") }}
    ) c
    group by c.term
    having max(c.tf) > 0
  ) t
{% endfilter %};
