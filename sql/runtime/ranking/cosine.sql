{% from "runtime/macros.sql" import each %}
{% import "runtime/ranking/model_macros.sql" as models %}
{% set tfidf = scorings.tfidf %}
{% set probes = range(1, max_probes + 1) %}
{# What each byte of a stored norm stands for: see norms.sql. #}
{% set levels %}'[0:{{ 255 + 2 * norm_levels }}]={0{% for level in range(1, 256 + 2 * norm_levels) %},{{ "%.12g" | format(2 ** (level / norm_levels - 2)) }}{% endfor %}}'{% endset %}
{% macro row_weight(tf, df) %}{{ tfidf.sql(tfidf.vector.row_weight, tf=tf, df=df, max_tf="1::float8") }}{% endmacro %}
{# A term whose df is unknown is guessed to be in this many of a thousand documents. #}
{% set guessed_df = 4 %}
{# A further sifting costs as much as this many look-ups of a term in a segment. #}
{% set look_ups_per_sifting = 600 %}
{# A sifting wants this many more terms for the root of its undecided documents. #}
{% set look_ups_per_root = 4 %}
-- Cosines. A row's norm moves with N and with the df of each of its terms, so it is computed for each search, at a
-- cost. Rankings therefore go by upper bounds first: the exact dot product over a stored lower bound of the norm.

create or replace function sqlir.norm_levels() returns float8[]
language sql immutable parallel safe as $$
  select {{ levels }}::float8[]
$$;

-- From dot products to upper bounds of cosines, for those documents of one segment that may reach the threshold.
create or replace function sqlir.bound_cosines(scored sqlir.scored, norms bytea, max_tfs bytea, scale float8, threshold float8)
returns sqlir.scored
language plpgsql stable as $$
declare
  levels constant float8[] := sqlir.norm_levels();
begin
  select array_agg(s.id), array_agg(s.bound), array_agg(s.product) into scored.ids, scored.scores, scored.products
  from (
    select s.id, s.product, coalesce(
      s.product / nullif(scale * levels[get_byte(norms, s.doc)], 0) / levels[{{ 2 * norm_levels }} + get_byte(max_tfs, s.doc)], 'infinity') as bound
    from (select unnest(scored.ids) as id, (unnest(scored.ids) & {{ 2 ** doc_bits - 1 }})::int as doc, unnest(scored.scores) as product) s
  ) s
  where s.bound >= threshold;
  return scored;
end
$$;

-- The same for documents whose norms have no stored bound. By Cauchy and Schwarz, a cosine is at most the length of
-- the matched part of the query's unit vector, provided that the clauses are different terms and that
-- the norm counts them, which it does not in the documents `unbounded`.
create or replace function sqlir.bound_cosines_by_shares(
  scorer sqlir.scorer, asked sqlir.parsed_query, scored sqlir.scored, hits sqlir.hits, unbounded bigint[]
) returns sqlir.scored
language plpgsql stable as $$
declare
  are_apart constant boolean := not asked.has_multi_term and cardinality(asked.terms) = (select count(distinct t.term) from unnest(asked.terms) t (term));
begin
  select array_agg(s.id), array_agg(s.bound), array_agg(s.product) into scored.ids, scored.scores, scored.products
  from (
    select s.id, max(s.product) as product,
      case when are_apart and s.id not in (select unnest(unbounded)) then coalesce(sqrt(sum(power(scorer.shares[s.clause], 2))), 0) + 1e-9::float8 else 'infinity' end as bound
    from (
      select unnest(scored.ids) as id, unnest(scored.scores) as product, null::int as clause
      union all
      select unnest(hits.ids), null, unnest(hits.clauses)
    ) s
    group by s.id
  ) s;
  return scored;
end
$$;

-- sqlir.plan_walk for cosines. The reach of a probe is again by Cauchy and Schwarz, up to the first term that two
-- clauses share.
create or replace function sqlir.plan_cosine_walk(scorer sqlir.scorer, clauses int[], terms text[]) returns sqlir.walk
language plpgsql immutable as $$
declare
  walk sqlir.walk;
  reaches float8[];
begin
  for probe in 1..cardinality(clauses) loop
    reaches[probe] := case
      when terms[probe] = any (terms[:probe - 1]) then 'infinity'
      else sqrt(coalesce(reaches[probe - 1], 0) ^ 2 + scorer.shares[clauses[probe]] ^ 2) + 1e-9::float8
    end;
  end loop;
  walk.clauses := clauses;
  walk.reaches := reaches;
  return walk;
end
$$;

-- sqlir.weed for cosines. The stored norms are divided by the row's max tf, so each term counts as if it had that tf.
-- Long queries spend their time here, so each number of terms has a statement of its own.
create or replace function sqlir.weed_cosines(
  scorer sqlir.scorer, walk sqlir.walk, bits varbit[], walked int, docs int[], threshold float8, norms bytea
) returns int[]
language plpgsql stable as $$
declare
  levels constant float8[] := sqlir.norm_levels();
  need constant float8 := greatest(threshold, 0) * scorer.norm_scale;
  gains float8[];
  own_gain float8;
  highest_level int;
begin
  for probe in 1..cardinality(walk.clauses) loop
    gains[probe] := scorer.occurrence_gains[walk.clauses[probe]] + scorer.rounding_unit * 1e-15::float8;
  end loop;
  own_gain := coalesce(gains[walked], 0);
  highest_level := coalesce(width_bucket(sqlir.total(gains[:walked]) / nullif(need, 0), levels) - 1, 255);
  docs := array(select d from (select unnest(docs) as d) list where get_byte(norms, d) <= highest_level);
  case walked - 1
  when 0 then
    return docs;
{% for count in probes %}
  when {{ count }} then
    return array(
      select d from (select unnest(docs) as d) list
      where {{ each(range(1, count + 1), "get_bit(bits[@], d) * gains[@]", " + ") }} + own_gain >= need * levels[get_byte(norms, d)]);
{% endfor %}
  end case;
end
$$;

-- The cosines of documents, from their dot products in `scores` and from all their terms. Summing in order makes equal
-- rows tie. The quotient can pass 1 where the product has what the norm lacks: a hidden token, or several terms as one.
create or replace function sqlir.cosines(scorer sqlir.scorer, scored sqlir.scored, ids bigint[], tfs float8[], dfs float8[])
returns sqlir.scored
language plpgsql stable as $$
declare
  {{ models.unpack_scorer(tfidf, [tfidf.vector.row_weight]) | indent(2) }}
begin
  select array_agg(c.id), array_agg(sqlir.printable(least(c.score, 1))), null into scored.ids, scored.scores, scored.products
  from (
    select w.id, coalesce(max(w.product) / nullif(sqrt(sum(w.weight * w.weight order by w.weight)) * scorer.query_norm, 0), 0) as score
    from (
      select unnest(scored.ids) as id, unnest(scored.scores) as product, null::float8 as weight
      union all
      select t.id, null, {{ row_weight("t.tf", "t.df") }}
      from (select unnest(ids) as id, unnest(tfs) as tf, unnest(dfs) as df) t
    ) w
    group by w.id
  ) c;
  return scored;
end
$$;

-- False only if a document whose squared weights add up to at least `squares` has a cosine below the threshold. It is inlined.
create or replace function sqlir.may_reach(query_norm float8, product float8, squares float8, threshold float8) returns boolean
language sql immutable parallel safe as $$
  select (threshold > 0 and product < threshold * query_norm * sqrt(squares) * (1 - 1e-9::float8)) is not true
$$;

-- The least that an occurrence weighs, if no term is in more than `most_df` documents besides the buffered ones.
create or replace function sqlir.least_weight(scorer sqlir.scorer, most_df float8, buffered_dfs jsonb) returns float8
language plpgsql stable as $$
declare
  {{ models.unpack_scorer(tfidf, [tfidf.vector.row_weight]) | indent(2) }}
  df constant float8 := greatest(most_df, 1) + (select greatest(max(b.value::int), 0) from jsonb_each(buffered_dfs) b);
begin
  return greatest({{ row_weight("1::float8", "df") }}, 0);
end
$$;

-- Drops the undecided documents that cannot reach the threshold, by the dfs that are `known`. Those that are likely to raise
-- it become ready. It wants their terms, and the commonest terms of the rest.
create or replace function sqlir.sift(
  scorer sqlir.scorer, sieve sqlir.sieve, known jsonb, least_weight float8, threshold float8, top bigint, segments int
) returns sqlir.sieve
language plpgsql stable as $$
declare
  {{ models.unpack_scorer(tfidf, [tfidf.vector.row_weight]) | indent(2) }}
  ready sqlir.scored;
  ready_texts text[];
begin
  if top is null or not scorer.has_idf or cardinality(sieve.ids) <= top + 2 and known = '{}' then
    ready.ids := sieve.ids;
    ready.scores := sieve.products;
    ready_texts := sieve.texts;
    sieve := null;
  else
    select array_agg(d.id) filter (where d.is_ready), array_agg(d.product) filter (where d.is_ready), array_agg(d.terms) filter (where d.is_ready),
      array_agg(d.id) filter (where not d.is_ready), array_agg(d.product) filter (where not d.is_ready), array_agg(d.terms) filter (where not d.is_ready)
    into ready.ids, ready.scores, ready_texts, sieve.ids, sieve.products, sieve.texts
    from (
      select d.*, d.unknown = 0 or row_number() over (order by d.product / sqrt(d.guess) desc) <= top + 2
        and sqlir.may_reach(scorer.query_norm, d.product, d.guess, threshold) as is_ready
      from (
        select d.*, n.unknown, n.squares + n.unknown * ln(1000 / {{ guessed_df }}::float8) ^ 2 + 1e-9::float8 as guess
        from (select unnest(sieve.ids) as id, unnest(sieve.products) as product, unnest(sieve.texts) as terms) d,
        lateral (
          select coalesce(sum({{ row_weight("t.tf", "t.df") }} ^ 2), 0) as squares, coalesce(sum(t.tf * t.tf) filter (where t.df is null), 0) as unknown
          from (select t.tf, (known -> t.term)::int::float8 as df from sqlir.term_counts(d.terms) t offset 0) t
        ) n
        where sqlir.may_reach(scorer.query_norm, d.product, n.squares + n.unknown * coalesce(least_weight * least_weight, 0), threshold)
      ) d
    ) d;
  end if;
  sieve.ready := ready;
  select array_agg(d.id), array_agg(t.term), array_agg(t.tf) into sieve.holders, sieve.terms, sieve.tfs
  from (select unnest(ready.ids) as id, unnest(ready_texts) as terms) d, sqlir.term_counts(d.terms) t;
  if scorer.has_idf then
    sieve.wanted := array(
      select t.term from (select unnest(sieve.terms) as term) t where not known ? t.term
      union
      (select t.term from (select unnest(sqlir.all_tokens(unnest(sieve.texts))) as term) t
       where threshold is not null and not sqlir.is_hidden(t.term) and not known ? t.term
       group by t.term
       order by count(*) desc, length(t.term) desc
       limit {{ look_ups_per_sifting }} / segments + {{ look_ups_per_root }} * sqrt(coalesce(cardinality(sieve.ids), 0))::int));
  end if;
  return sieve;
end
$$;

-- Adds the cosines of a sieve's ready documents to the best ones.
create or replace function sqlir.add_ready(scorer sqlir.scorer, best sqlir.scored, sieve sqlir.sieve, known jsonb, top bigint) returns sqlir.scored
language plpgsql stable as $$
declare
  scored constant sqlir.scored := sqlir.cosines(scorer, sieve.ready, sieve.holders, sieve.tfs, array(select (known -> unnest(sieve.terms))::int::float8));
begin
  return case when top is null then sqlir.add_scored(best, scored) else sqlir.keep_best(best, scored, top) end;
end
$$;
