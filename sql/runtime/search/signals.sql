{% import "runtime/ranking/model_macros.sql" as models %}
{% set parameters = search.parameters() | list %}
-- The second stage of `search`, which reads the text of the best rows. The formulas are in sqlir/models/search.py.
-- Summands are rounded as a model's are, so rows with the same text get the same score.

-- What the query's terms give each row: its score with the fields judged together, as in the first stage, and apart;
-- and the signals of position, coverage and proximity.
create or replace function sqlir.term_signals(
  scorer sqlir.scorer, asked sqlir.parsed_query, stats sqlir.statistics, texts sqlir.texts,
  out together float8[], out apart float8[], out early float8[], out covered float8[], out near float8[],
  out query_importance float8
)
language plpgsql stable as $$
declare
  k1 constant float8 := (scorer.model).numbers[{{ parameters.index("k1") + 1 }}];
  b constant float8 := (scorer.model).numbers[{{ parameters.index("b") + 1 }}];
  rounding_unit constant float8 := scorer.rounding_unit;
  weights constant float8[] := scorer.weights;
  lengths constant int[] := texts.lengths;
  max_weight float8 := 0;
  avgdl float8 := 0;
  avg_lengths float8[];
  dls float8[];
  importances float8[];
  are_values float8[];
  clauses_of jsonb;  -- for each term
  clause_number int;
  -- A completion of an unfinished word that does not score has the signals of the commonest one's clause.
  begun text;
  begun_clause jsonb;
begin
  for field in 1..cardinality(weights) loop
    max_weight := greatest(max_weight, weights[field]);
    avgdl := avgdl + weights[field] * stats.tokens[field] / stats.documents;
    avg_lengths[field] := greatest(stats.tokens[field] / stats.documents, 1);
    for n in 1..cardinality(texts.terms) loop
      dls[n] := coalesce(dls[n], 0) + weights[field] * lengths[n][field];
    end loop;
  end loop;
  avgdl := coalesce(nullif(avgdl, 0), 1);
  query_importance := 0;
  foreach clause_number in array scorer.clauses loop
    importances[clause_number] := asked.boosts[clause_number]
      * {{ search.sql("importance", qtf="asked.qtf[clause_number]", df="stats.df[clause_number]", N="stats.documents") }};
    are_values[clause_number] := sqlir.is_value_clause(asked, clause_number)::int;
    query_importance := query_importance + (1 - are_values[clause_number]) * importances[clause_number];
    continue when begun is not null or importances[clause_number] = 0;
    begun := sqlir.unfinished_letters(asked.labels[clause_number]);
    begun_clause := jsonb_build_array(clause_number);
  end loop;
  select jsonb_object_agg(t.term, t.clauses) into clauses_of
  from (
    select t.term collate "C", array_agg(t.clause) as clauses
    from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t
    where importances[t.clause] > 0
    group by 1
  ) t;

{% set names = {
  "importance": "importances[h.clause]", "is_value": "are_values[h.clause]", "weight": "weights[h.field]", "max_weight": "max_weight",
  "dl": "coalesce(nullif(dls[h.n], 0), 1)", "avgdl": "avgdl", "tf": "h.tf", "total": "h.total",
  "field_length": "greatest(lengths[h.n][h.field], 1)", "avg_field_length": "avg_lengths[h.field]"} %}
  with hits as materialized (
    select *
    from (
      select t.n, t.field, t.place, clauses_of ? t.term as scores, jsonb_array_elements(coalesce(clauses_of -> t.term, begun_clause))::int as clause
      from (
        select f.n, f.field, unnest(f.terms) as term, generate_series(0, cardinality(f.terms) - 1) as place
        from (
          select f.n, f.field, sqlir.placed_terms(f.terms, {{ search.MAX_TOKENS }}) as terms from sqlir.fields_of(texts.terms) f
          where weights[f.field] > 0
          offset 0
        ) f
      ) t
      where clauses_of ? t.term or starts_with(t.term, begun)
    ) h
    where asked.fields[h.clause] in (0, h.field)
  ),
  by_field as materialized (
    select h.n, h.clause, h.field, count(*)::float8 as places, nullif(count(*) filter (where h.scores), 0)::float8 as tf, min(h.place) as first_place
    from hits h group by 1, 2, 3
  ),
  by_term as (
    select h.n, h.clause, sum(weights[h.field] * h.tf) as tf,
      sum({{ search.sql("normalised_tf", field_tf="h.tf", **names) }}) as total,
      max({{ search.sql("position", first_place="h.first_place", **names) }}) as early
    from by_field h
    group by 1, 2
  ),
  by_pair as (
    select h.n, least(h.clause, h.before) as clause, greatest(h.clause, h.before) as other,
      sum({{ search.sql("nearness", gap="h.gap", is_in_order="(h.clause = h.before + 1)::int", **names) }}) as total
    from (
      select h.*, lag(h.clause) over text as before, h.place - lag(h.place) over text as gap
      from hits h
      where cardinality(scorer.clauses) > 1 and are_values[h.clause] = 0
      window text as (partition by h.n, h.field order by h.place, h.clause)
    ) h
    where h.gap between 1 and {{ search.MAX_GAP }} and h.clause <> h.before
    group by 1, 2, 3
  )
  select array_agg(r.together), array_agg(r.apart), array_agg(r.early), array_agg(r.covered), array_agg(r.near)
  into together, apart, early, covered, near
  from (
    select sum(s.together) as together, sum(s.apart) as apart, sum(s.early) as early, max(s.covered) as covered, sum(s.near) as near
    from (
      select h.n, {% call models.rounded() %}{{ search.sql("row_score", **names) }}{% endcall %} as together,
        {%+ call models.rounded() %}{{ search.sql("field_score", **names) }}{% endcall %} as apart,
        {%+ call models.rounded() %}h.early{% endcall %} as early, 0 as covered, 0 as near
      from by_term h
      union all
      -- The clauses of a fuzzy word meet at the same places, and their boosts come to 1.
      select h.n, 0, 0, 0, {% call models.rounded() %}{{ search.sql("coverage", **dict(names,
        importance="sum(importances[h.clause])", field_tf="sum(h.places * least(asked.boosts[h.clause], 1))")) }}{% endcall %}, 0
      from by_field h
      where are_values[h.clause] = 0
      group by h.n, h.field
      union all
      select h.n, 0, 0, 0, 0, {% call models.rounded() %}{{ search.sql("proximity", other_importance="importances[h.other]", **names) }}{% endcall %}

      from by_pair h
      union all
      select generate_series(1, cardinality(texts.terms)), 0, 0, 0, 0, 0
    ) s
    group by s.n
    order by s.n
  ) r;
  if cardinality(weights) = 1 then
    apart := together;
  end if;
end
$$;

-- `scores` are the rows' from the first stage, best first. The planner expects millions of terms here, and would clear
-- hash tables as large as work_mem allows.
create or replace function sqlir.signals(scorer sqlir.scorer, asked sqlir.parsed_query, stats sqlir.statistics, texts sqlir.texts, scores float8[])
returns sqlir.signals
language plpgsql stable set work_mem = '512kB' as $$
declare
  rounding_unit constant float8 := scorer.rounding_unit;
  of_terms constant record := sqlir.term_signals(scorer, asked, stats, texts);
  own float8[];  -- by a row's text alone, so without the caller's boost
  best_coverage float8 := 0;
  fields float8[];
  feedback float8[];
  totals float8[];
  lowest float8 := 'infinity';
  signals sqlir.signals;
begin
  for n in 1..cardinality(scores) loop
    own[n] := of_terms.apart[n] + of_terms.early[n] + of_terms.covered[n] + of_terms.near[n];
    best_coverage := greatest(best_coverage, of_terms.covered[n] / nullif(of_terms.query_importance, 0));
  end loop;
  -- Who begins or mistypes a name wants that row, as much as who types it whole.
  feedback := sqlir.feedback(texts, own, case when sqlir.has_guessed_value(asked, scorer.clauses) then 1 else best_coverage end);
  for n in 1..cardinality(scores) loop
    fields[n] := of_terms.apart[n] - of_terms.together[n];
    feedback[n] := {% call models.rounded() %}feedback[n]{% endcall %};
    totals[n] := scores[n] - of_terms.together[n] + own[n] + feedback[n];
    lowest := least(lowest, totals[n]);
  end loop;
  -- A score can fall when the fields are judged apart. The rows that were read must stay ahead of those that were not.
  signals.lift := greatest(scores[{{ search.DEPTH }}] - lowest, 0);
  for n in 1..cardinality(scores) loop
    -- A boost leaves scores rounded for printing, and those of these rows must compare with the others'.
    totals[n] := case when scorer.boosts is null then totals[n] + signals.lift else sqlir.printable(totals[n] + signals.lift) end;
  end loop;
  return row(fields, of_terms.early, of_terms.covered, of_terms.near, feedback, signals.lift, totals)::sqlir.signals;
end
$$;

-- The signals that add to the score of the row at `place`.
create or replace function sqlir.signal_shares(signals sqlir.signals, place int) returns table (signal text, share float8)
language sql immutable as $$
  select *
  from (values
{% for name in ["fields", "position", "coverage", "proximity", "feedback"] %}
    ('({{ name }})', signals.{{ name }}[place]),
{% endfor %}
    ('(lift)', case when place is not null then signals.lift end)
  ) s (signal, share)
  where s.share <> 0
$$;

-- The same documents, for a search in which `others` further buffered documents stand before theirs.
create or replace function sqlir.after_buffered(scored sqlir.scored, others int) returns sqlir.scored
language plpgsql immutable as $$
begin
  scored.ids := array(select case when id < 0 then id - others else id end from unnest(scored.ids) id);
  return scored;
end
$$;
