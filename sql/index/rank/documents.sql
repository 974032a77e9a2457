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

-- The stored terms of the documents that a search knows by these ids. It is inlined.
create function {{ ix }}._terms_of(q {{ ix }}._search, ids bigint[]) returns table (id bigint, terms text)
language sql stable as {% filter body %}
  select d.id, d.terms from {{ ix }}._documents_of(ids) d
  union all
  select -l.ordinality, l.terms from unnest((q).buffered) with ordinality l where (-l.ordinality in (select unnest(ids))) is true
{% endfilter %};

-- What the buffered documents add to each term's df, as an object. It is inlined.
create function {{ ix }}._buffered_dfs(the_scope {{ scope.type }}) returns table (dfs jsonb)
language sql stable as {% filter body %}
  select jsonb_object_agg(v.term, v.df) from {{ ix }}._buffered_vocabulary v where {{ m.in_scope("v", "the_scope") }}
{% endfilter %};

-- The df of each of some distinct terms, as an object, given _buffered_dfs. It is inlined.
create function {{ ix }}._dfs_of(segments int[], buffered jsonb, terms text[]) returns table (dfs jsonb)
language sql stable as {% filter body %}
  select jsonb_object_agg(c.term, c.df + coalesce((buffered -> c.term)::int, 0))
  from (
    select c.term, sum(c.df::int) as df
    from (select unnest(terms) as term, 0 as df union all select * from {{ ix }}._counted_dfs(segments, terms)) c
    group by c.term
  ) c
{% endfilter %};

-- Every term of the documents that a search knows by these ids, in aligned arrays.
create function {{ ix }}._vectors(q {{ ix }}._search, wanted bigint[], out ids bigint[], out terms text[], out tfs float8[], out dfs float8[])
language plpgsql stable as {% filter body %}
declare
  known jsonb;
begin
  select array_agg(d.id), array_agg(t.term), array_agg(t.tf) into ids, terms, tfs from {{ ix }}._terms_of(q, wanted) d, sqlir.term_counts(d.terms) t;
  select c.dfs into known
  from (select array(select distinct unnest(terms)) as terms offset 0) t, {{ ix }}._buffered_dfs(q.scope) b, {{ ix }}._dfs_of(q.segments, b.dfs, t.terms) c;
  dfs := array(select (known -> unnest(terms))::int);
end
{% endfilter %};
