{% import "index/macros.sql" as m with context %}
-- Single documents, for explanations, feedback, similar rows and norms.

-- The row that has this key, as a list of one loose document or of none.
create function {{ ix }}._by_key(q {{ ix }}._search, wanted {{ key_type }}) returns {{ ix }}._loose[]
language plpgsql stable as {% filter body %}
begin
  return array(
    select row(0, 1, d.scope, {{ m.content("d") }})::{{ ix }}._loose
    from {{ ix }}._live_documents d
    where {{ m.has_key("d", "wanted") }} and {{ m.in_scope("d", "q.scope") }}
    limit 1);
end
{% endfilter %};

-- A measured search in which nothing may match but `documents`, as far as its program allows them.
create function {{ ix }}._only(q {{ ix }}._search, documents {{ ix }}._loose[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
begin
  q.loose := documents;
  q.masks := array(select sqlir.no_bits(s.size) from unnest(q.sizes) s (size));
  return {{ ix }}._restrict(q, null, null);
end
{% endfilter %};

-- Every term of the documents that a search knows by these ids. It is inlined.
create function {{ ix }}._vectors(q {{ ix }}._search, ids bigint[]) returns table (id bigint, term text, tf float8, df float8)
language sql stable as {% filter body %}
  with counts as (
    select d.id, t.term, t.tf
    from (
      select d.id, d.terms from {{ ix }}._open_documents d where d.id = any (ids)
      union all
      select -l.ordinality, l.terms from unnest((q).loose) with ordinality l where -l.ordinality in (select unnest(ids))
    ) d,
    lateral (select t.term, count(*) as tf from (select unnest(sqlir.tokens(d.terms)) as term) t group by t.term) t
  )
  select c.id, c.term, c.tf::float8, f.df::float8
  from counts c
  join (
    select f.term, sum(f.df) as df from {{ ix }}._frequencies(q, array(select distinct c.term from counts c)) f group by f.term
  ) f on f.term = c.term
{% endfilter %};
