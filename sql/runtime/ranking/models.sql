{% import "runtime/ranking/model_macros.sql" as models %}
{# Calls a model's function: a built-in one by its name, and one of a user's own dynamically. #}
{% macro dispatch(step, arguments, type) -%}
case (scorer.model).name
{% for name in scorings %}
when '{{ name }}' then return sqlir.{{ step }}_{{ name }}({{ arguments | join(", ") }});
{% endfor %}
else
  declare
    result {{ type }};
  begin
    execute format('select * from %I.%I({% for _ in arguments %}${{ loop.index }}{{ ", " if not loop.last else "" }}{% endfor %})', (scorer.model).index, '_own_{{ step }}_' || (scorer.model).name)
    into result using {{ arguments | join(", ") }};
    return result;
  end;
end case;
{%- endmacro %}
-- All that the engine asks of a model, and the built-in models.

-- Makes a model ready for a query under the given statistics, which may be those of several indexes.
create or replace function sqlir.weigh(model sqlir.model, weights float8[], asked sqlir.parsed_query, stats sqlir.statistics)
returns sqlir.scorer
language plpgsql stable as $$
declare
  scorer sqlir.scorer;
  tokens float8 := 0;
  weighted_tokens float8 := 0;
begin
  scorer.model := model;
  scorer.weights := weights;
  scorer.has_multi_term := asked.has_multi_term;
  for field in 1..cardinality(weights) loop
    tokens := tokens + stats.tokens[field];
    weighted_tokens := weighted_tokens + weights[field] * stats.tokens[field];
  end loop;
  {{ dispatch("weigh", ["scorer", "asked", "stats", "tokens", "weighted_tokens"], "sqlir.scorer") | indent(2) }}
end
$$;

-- Upper bounds, from impacts: pairs of a weighted tf and an unweighted length. The impacts come in runs, which stop at
-- `ends` and each belong to one of `clauses`. For each run, this gives the most that its clause adds to a row which has
-- no higher tf and is no shorter than one of them. At place 0 it gives the most that a row gets for the clauses that
-- it lacks, if it has at least `shortest` terms.
create or replace function sqlir.bound(
  scorer sqlir.scorer, clauses int[], ends int[], tfs float8[], lengths int[], bytes_per_token float8, shortest int
) returns float8[]
language plpgsql stable as $$
begin
  {{ dispatch("bound", ["scorer", "clauses", "ends", "tfs", "lengths", "bytes_per_token", "shortest"], "float8[]") | indent(2) }}
end
$$;

-- The documents of `hits` that score at least `threshold`, in no order. Their hits must add at least `least_gains`.
create or replace function sqlir.score(scorer sqlir.scorer, hits sqlir.hits, threshold float8, least_gains float8)
returns sqlir.scored
language plpgsql stable as $$
begin
  {{ dispatch("score", ["scorer", "hits", "threshold", "least_gains"], "sqlir.scored") | indent(2) }}
end
$$;

-- The model that has this name, with the parameters in a jsonb object.
create or replace function sqlir.find_model(index text, name text, parameters jsonb) returns sqlir.model
language plpgsql stable as $$
declare
  built_in constant text[] := '{ {{- scorings | join(",") -}} }';
  maker constant regproc := to_regproc(case when name = any (built_in) then 'sqlir.model_' || name else format('%I.%I', index, '_own_model_' || name) end);
  known text[];
  arguments text;
  model sqlir.model;
begin
  if maker is null then
    perform sqlir.refuse_parameter('model', name, 'one of ' || (
      select string_agg(m.name, ', ' order by m.name collate "C")
      from (select unnest(built_in) union all select jsonb_object_keys(sqlir.own_models(index))) m (name)));
  end if;
  select coalesce(array_agg(a.name), '{}'),
    string_agg(format('%I => ($1 ->> %L)::%s', a.name, a.name, a.type::regtype), ', ') filter (where parameters ->> a.name is not null)
  into known, arguments
  from pg_catalog.pg_proc p, unnest(p.proargnames, p.proargtypes::oid[]) a (name, type)
  where p.oid = maker;
  perform sqlir.refuse_other_parameters(name, parameters, known);
  execute format('select * from %s(%s)', maker, arguments) into model using parameters;
  return model;
end
$$;
{% for name, scoring in scorings.items() %}

-- {{ name }}: {{ scoring.model.summary() }}

{{ models.functions(scoring, "sqlir.") }}
{% endfor %}

{% set bm25 = scorings.bm25 %}
-- BM25's summand in two parts, for runtime/maxscore/plain.sql. The first depends on the row alone. Both are inlined.
create or replace function sqlir.bm25_row_part(dl float8, bm25 float8[]) returns float8
language sql immutable parallel safe as $$
  select {{ bm25.row_parts({"dl": "dl", ":k1": "bm25[1]", ":b": "bm25[2]", "avgdl": "bm25[3]"}) | first }}
$$;

create or replace function sqlir.bm25_summand(tf float8, factor float8, row_part float8, rounding_unit float8) returns float8
language sql immutable parallel safe as $$
  select {% call models.rounded() %}{{ bm25.summand_of_parts("tf", ["factor"], ["row_part"]) }}{% endcall %}

$$;
