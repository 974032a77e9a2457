{% import "index/macros.sql" as m with context %}
{% import "runtime/ranking/model_macros.sql" as models %}
{% set max_terms = 1000 %}
-- Rows like a given row: BM25 of a query that is made of its most telling terms.

-- `q` must be as it started.
create function {{ ix }}._query_of(q {{ ix }}._search, wanted {{ key_type }}, term_count int) returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  collected constant record := {{ ix }}._collect_statistics(q, sqlir.empty_query());
  documents constant float8 := (collected.stats).documents;
  chosen record;
begin
  q := collected.q;
  q.buffered := {{ ix }}._by_key(q, wanted);
  select array_agg(v.term) as terms, array_agg(v.tf) as tfs into chosen
  from (
    select v.term, v.tf
    from {{ ix }}._vectors(q, '{-1}') a, unnest(a.terms, a.tfs, a.dfs) v (term, tf, df)
    where v.df > 1  -- Any other term is this row's alone.
    order by v.tf * ln(1 + (documents - v.df + 0.5::float8) / (v.df + 0.5::float8)) desc, v.term collate "C"
    limit term_count
  ) v;
  return sqlir.add_terms(sqlir.empty_query(), chosen.terms, chosen.tfs);
end
{% endfilter %};

create function {{ ix }}._without_key(q {{ ix }}._search, unwanted {{ key_type }}) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  ids constant bigint[] := array(select id from {{ ix }}._ids_of(array[unwanted]));
  part record;
begin
  for part in select * from sqlir.by_segment(ids, q.segments) loop
    q := {{ ix }}._narrow(q, part.place, ~sqlir.to_bits(part.docs, q.sizes[part.place]), null);
  end loop;
  q.buffered := array(select l from unnest(q.buffered) l where ({{ m.has_key("l", "unwanted") }}) is not true);
  return q;
end
{% endfilter %};

create or replace function {{ ix }}.similar_to(
  key {{ key_type }}, top bigint default null, terms int default 25,
  {{ models.declare_parameters(bm25_parameters) }},
  filter jsonb default null, among {{ key_type }}[] default null{{ m.scope_parameter() }}, boost jsonb default null, collapse text default null
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
#variable_conflict use_variable
declare
  q {{ ix }}._search := {{ ix }}._start({{ m.scope_argument() }});
  ranking {{ ix }}._ranking;
begin
  if (terms between 1 and {{ max_terms }}) is not true then
    perform sqlir.refuse_parameter('terms', terms::text, 'a whole number from 1 to {{ max_terms }}');
  end if;
  ranking := {{ ix }}._weigh(q, {{ ix }}._query_of(q, key, terms), sqlir.model_bm25({{ bm25_parameters | join(", ") }}));
  ranking.q := {{ ix }}._without_key(ranking.q, key);
  return query select * from {{ ix }}._best_hits(ranking, top, filter, among, boost, collapse);
end
{% endfilter %};
{{ m.describe("function", "similar_to", "the other rows that share a row's most telling terms") }}
