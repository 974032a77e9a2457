{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set max_terms = 1000 %}
-- Rows like a given row: BM25 of a query that is made of its most telling terms.

-- `q` must be as it started.
create function {{ ix }}._query_of(q {{ ix }}._search, wanted {{ key_type }}, term_count int) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  measured {{ ix }}._search := {{ ix }}._collect_statistics(q);
  chosen record;
begin
  measured.buffered := {{ ix }}._by_key(q, wanted);
  select array_agg(v.term) as terms, array_agg(v.tf) as tfs into chosen
  from (
    select v.term, v.tf
    from {{ ix }}._vectors(measured, '{-1}') v
    where v.df > 1  -- Any other term is this row's alone.
    order by v.tf * ln(1 + (measured.documents - v.df + 0.5::float8) / (v.df + 0.5::float8)) desc, v.term collate "C"
    limit term_count
  ) v;
  return {{ ix }}._collect_statistics({{ ix }}._add_terms(q, chosen.terms, chosen.tfs));
end
{% endfilter %};

create or replace function {{ ix }}.similar_to(
  key {{ key_type }}, top bigint default null, terms int default 25,
  {{ r.declare_parameters(bm25_parameters) | indent(2) }}
  filter jsonb default null, among {{ key_type }}[] default null{{ m.scope_parameter() }}
) returns setof {{ ix }}.hit {{ m.few_rows() }}
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
#variable_conflict use_variable
declare
  q {{ ix }}._search := {{ ix }}._start({{ m.scope_argument() }});
  depth constant bigint := case when top < {{ 2 ** 62 }} then top + 1 end;  -- The row itself is among the best.
  scored record;
  buffered {{ ix }}._buffered[];
begin
  {{ r.check_top() | indent(2) }}
  if (terms between 1 and {{ max_terms }}) is not true then
    perform sqlir.refuse_parameter('terms', terms::text, 'a whole number from 1 to {{ max_terms }}');
  end if;
  {{ r.check_parameters(bm25_parameters) | indent(2) }}
  q.weights := {{ ix }}._field_weights(weights);
  q := {{ ix }}._restrict({{ ix }}._query_of(q, key, terms), filter, among);
  scored := {{ ix }}._score_bm25(q, depth, {{ bm25_parameters | join(", ") }});
  buffered := q.buffered;
  return query
  select * from {{ ix }}._best(buffered, scored.ids, scored.scores, depth) _hit ({{ m.each(keys, "@") }}, score)
  where not ({{ m.has_key("_hit", "key") }})
  limit top;
end
{% endfilter %};
{{ m.describe("function", "similar_to", "the other rows that share a row's most telling terms") }}
