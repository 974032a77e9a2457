{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% set columns = "term text, field text, qtf float8, tf float8, df bigint, length float8, share float8" %}
-- Why a row scored as it did. The row is scored as the one buffered document of a search, and then clause by clause.

create function {{ ix }}._explain(
  wanted {{ key_type }}, query text, model text, parameters jsonb, syntax text, operator text, the_scope {{ scope.argument_type }},
  filter jsonb, among {{ key_type }}[], boost jsonb
) returns table ({{ columns }})
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  ranking {{ ix }}._ranking := {{ ix }}._prepare(sqlir.find_model({{ index.name | literal }}, model, parameters), query, syntax, operator, the_scope);
  asked constant sqlir.parsed_query := ranking.asked;
  scorer constant sqlir.scorer := {{ ix }}._with_columns(ranking.scorer, boost, null);
  q {{ ix }}._search := ranking.q;
  hits sqlir.hits;
  scored sqlir.scored;
  scale float8 := 1;
begin
  q.buffered := {{ ix }}._by_key(q, wanted);
  q := {{ ix }}._admit(q, asked.program, filter);
  scored := {{ ix }}._score_all(q, asked, scorer, '{}', '-infinity');
  if scored.ids is null or among is not null and -1 <> all ({{ ix }}._ids_among(q.buffered, '{-1}', among)) then
    return;
  end if;
  hits := {{ ix }}._look_up(q.buffered, scorer, sqlir.add_hits({{ ix }}._buffered_hits(q, asked, scorer), {{ ix }}._termless_hits(q, scorer, '{}')));
  if scorer.query_norm is not null then
    scale := coalesce(({{ ix }}._cosines(q, scorer, scored, null)).scores[1] / nullif(scored.products[1], 0), 0);
  end if;
  return query
  select asked.labels[s.clause], ({{ v.field_names() }})[asked.fields[s.clause]],
    asked.qtf[s.clause] * asked.boosts[s.clause], s.tf, (ranking.stats).df[s.clause]::bigint, hits.lengths[1], s.share * scale
  from sqlir.shares(scorer, hits, cardinality(asked.qtf)) s
  where s.tf > 0 or not sqlir.is_value_clause(asked, s.clause);
{% if filters %}
  return query
  select 'boost', b.name, null::float8, null::float8, null::bigint, null::float8, ({{ ix }}._boosts_of(q, b, '{-1}'))[1] from unnest(scorer.boosts) b;
{% endif %}
  if (scorer.model).is_reranked then
    ranking.scorer := scorer;
    return query
    select s.signal, null, null::float8, null::float8, null::bigint, null::float8, s.share from {{ ix }}._signal_shares(ranking, wanted, filter, among) s;
  end if;
end
{% endfilter %};

-- In SQL, because PL/pgSQL would not let `length` name both a parameter and a column.
create or replace function {{ ix }}.explain(
  key {{ key_type }}, query text, model text default 'bm25', parameters jsonb default null,
{% for name, p in built_in_parameters.items() %}
  {{ name | ident }} {{ p.sql_type }} default null,
{% endfor %}
  syntax text default 'web', operator text default 'or'{{ m.scope_parameter() }}, {{ m.row_parameters() }},
  boost jsonb default null
) returns table ({{ columns }})
language sql stable as {% filter body %}
  select *
  from {{ ix }}._explain(
    key, query, model,
    sqlir.merge_parameters(parameters, jsonb_build_object(
      {%+ for name in built_in_parameters %}{{ name | literal }}, {{ name | ident }}{{ ", " if not loop.last }}{% endfor %})),
    syntax, operator, {{ m.scope_argument() }}, {{ "sqlir.with_language(filter, language)" if index.language_column else "filter" }}, among, boost)
{% endfilter %};
{{ m.describe("function", "explain", "the share that each query term, boost and signal has in a row's score") }}
