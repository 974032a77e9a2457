{% from "runtime/macros.sql" import each %}
{% import "runtime/maxscore/macros.sql" as x with context %}
{% import "runtime/ranking/score_macros.sql" as scores %}
{# Making or loading a bitmap costs as much as searching lists for this many documents, or as fetching a list that has
   one document in so many. #}
{% set searches_per_bitmap, listed_share = 250, 100 %}
{# A statement scores by so many probes, or fewer. #}
{% set statement_sizes = [1, 2, 3, 4, 5, 6, 8, 10, 12, max_probes] %}
{# `run` is the place of a document's lengths in `seg`. #}
{% macro row_part(fields, run) -%}
sqlir.bm25_row_part({{ x.scored_length(each(fields, "weight_@ * seg.lengths[@][" ~ run ~ "]", " + ")) }}, scorer.bm25)
{%- endmacro %}

{% macro functions(fields) -%}
{% set is_single = fields | length == 1 %}
-- MaxScore for BM25 where each clause is a plain term, as in nearly all searches. Setting expressions up takes most of a
-- short query's time, so this does only what that case needs. It gives what index/rank/maxscore.sql would.
create or replace function {{ x.named("maxscore_plain", fields) }}(
  scorer sqlir.scorer, seg sqlir.lengths, lists refcursor, mask varbit, allowed int[], postings float8, best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
  is_shallow constant boolean := {{ x.is_shallow() }};
  -- Whatever its tf, a term adds less than its factor.
  unit constant float8 := sqlir.bound_unit(scorer.rounding_unit, sqlir.total(scorer.factors));
  list {{ x.named("probed_list", fields) }};
  is_listed boolean;  -- its lists stand in for its bitmap
  n int := 0;
  probes sqlir.probe[];
  bits varbit[];
  candidates int[];
  frequent_postings float8 := 0;
  bound float8;
  totals int[] := '[0:0]={0}';
  reaches float8[];
begin
  loop
    fetch lists into list;
    exit when not found;
    n := n + 1;
    -- No list is weeded by the rarest term, so few documents are looked up in that.
    is_listed := n = cardinality(scorer.clauses) and n > 1 and best.threshold is null and case
      when list.champions is null then postings - frequent_postings + {{ few_champions }} * n < {{ searches_per_bitmap }}
      else mask is null and list.df < seg.size / {{ listed_share }}
    end;
    probes[n] := {{ x.probe_of_list(fields, 0, "case when is_listed then coalesce(list.once, '{}') end") }};
    -- Candidates from the list of a query's only term all hold it, and need no bitmap.
    bits[n] := case
      when not is_listed and (cardinality(scorer.clauses) > 1 or mask is not null)
      then coalesce(list.bits, sqlir.to_bits(list.repeated || list.once, seg.size))
    end;
    candidates := candidates || coalesce({{ x.champions_of_list() }}, list.repeated || list.once);
    continue when list.champions is null;
    frequent_postings := frequent_postings + list.df;
    bound := 0;
    for i in {{ x.impacts_of_list() }}
    loop
      bound := greatest(bound, sqlir.bm25_summand({{ each(fields, "weight_@ * list.impact_tf_@[i]", " + ") }}, scorer.factors[1][list.clause],
        sqlir.bm25_row_part({{ "weight_1" if is_single else "least(" ~ each(fields, "weight_@") ~ ")" }} * list.impact_lengths[i], scorer.bm25), 0));
    end loop;
    totals[n] := totals[n - 1] + sqlir.in_units(bound, unit);
    reaches[n] := totals[n] * unit;
  end loop;
  if (postings - frequent_postings) * n >= frequent_postings * {{ x.probes_per_hit }} or reaches is null then
    return null;
  elsif best.threshold is not null and n > 1 then
    candidates := sqlir.weed_saturated(probes, bits, candidates, best.threshold, unit);
  end if;
  return {{ x.named("walk", fields) }}(
    scorer, sqlir.plain_walk(frequent_postings, unit, totals, reaches), seg, lists, probes, bits, mask, allowed, null,
    {{ x.named("score_plain", fields) }}(scorer, seg, probes, bits, n, mask, candidates, best, top), top);
end
{% endfilter %};

-- What a probe adds to a document of its bitmap. `place` is where its list `repeated` would have that document.
-- A null probe adds nothing. It is inlined.
create or replace function {{ x.named("gain", fields) }}(
  probe sqlir.probe, doc int, place int, row_part float8, {{ each(fields, "weight_@ float8") }}, once_tf float8, rounding_unit float8
) returns float8
language sql immutable parallel safe as {% filter body %}
  select coalesce(sqlir.bm25_summand(
    case when (probe).repeated[place] = doc then {{ each(fields, "weight_@ * (probe).tfs[@][place]", " + ") }} else once_tf end,
    (probe).factor, row_part, rounding_unit), 0)
{% endfilter %};

-- Adds `candidates` to the best documents, by the first `deciding` probes. One that holds a later probe has had its
-- chance with that, and keeps the higher score. `deciding` is at most {{ max_probes }}.
-- Only the last of these probes may have a list in place of its bitmap.
-- A statement pays to set up each probe that it names, so there is one for each of several numbers of them.
create or replace function {{ x.named("score_plain", fields) }}(
  scorer sqlir.scorer, seg sqlir.lengths, probes sqlir.probe[], bits varbit[], deciding int, mask varbit, candidates int[],
  best sqlir.scored, top bigint
) returns sqlir.scored
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
{% if not is_single %}
  once_tf constant float8 := scorer.weights[seg.main_field];
{% endif %}
begin
  if mask is not null then
    candidates := sqlir.in_bitmap(candidates, mask);
  end if;
{% set once_tf = "weight_1" if is_single else "once_tf" %}
{# Several fields use a place several times, so an inner query finds it. For one, that would cost more than it saves. #}
{% macro lacks(n) %}get_bit(p.bits_{{ n }}, c.doc) = 0{% endmacro %}
{% macro place(n) %}width_bucket(c.doc, (p.probe_{{ n }}).repeated){% endmacro %}
{% macro gain(n, tf) -%}
case when {{ lacks(n) if is_single else "c.place_%d < 0" % n }} then 0 else {{ x.named("gain", fields) }}(
      p.probe_{{ n }}, c.doc, {{ place(n) if is_single else "c.place_%d" % n }}, c.row_part, {{ each(fields, "weight_@") }}, {{ tf }}, scorer.rounding_unit) end
{%- endmacro %}
{% for count in statement_sizes %}
  {{ "if" if loop.first else "elsif" }} deciding <= {{ count }} then
    {% filter indent(4) %}{% call scores.add_to_best(["id", "score"]) %}
select s.* from (
  select bits[deciding] as bits_0, probes[deciding] as probe_0
  {%- for n in range(1, count) %},
    bits[deciding - {{ n }}] as bits_{{ n }}, probes[deciding - {{ n }}] as probe_{{ n }}
  {%- endfor %}

  offset 0
) p,
lateral (
  select (seg.segment::bigint << {{ doc_bits }}) + c.doc as id,
    {{ gain(0, "case when (p.probe_0).once is null or (p.probe_0).once[width_bucket(c.doc, (p.probe_0).once)] = c.doc then " ~ once_tf ~ " end") }}
{% for n in range(1, count) %}
    + {{ gain(n, once_tf) }}
{% endfor %}
    as score
  from (
    select c.doc, {{ row_part(fields, "c.run") }} as row_part
    {%- for n in range(count) if not is_single %},
      case when {{ lacks(n) }} then -1 else {{ place(n) }} end as place_{{ n }}
    {%- endfor %}

    from (select c.doc, width_bucket(c.doc, seg.starts) as run from (select unnest(candidates) as doc) c{{ " offset 0" if not is_single }}) c
    offset 0
  ) c
  offset 0
) s
where (s.score < best.threshold) is not true
    {% endcall %}{% endfilter %}

{% endfor %}
  end if;
  best.threshold := best.scores[top];
  return best;
end
{% endfilter %};

-- The documents of a probe's list `repeated` to which it adds at least `least_gain`. That takes no search of the list.
create or replace function {{ x.named("gaining", fields) }}(scorer sqlir.scorer, seg sqlir.lengths, probe sqlir.probe, least_gain float8)
returns int[]
language plpgsql stable as {% filter body %}
declare
  {{ x.declare_weights(fields) }}
begin
  return array(
    select l.doc
    from (
      select l.*, width_bucket(l.doc, seg.starts) as run
      from (select unnest(probe.repeated) as doc, {{ each(fields, "unnest(probe.tfs[@:@]) as tf_@") }}) l
      offset 0
    ) l
    where sqlir.bm25_summand({{ each(fields, "weight_@ * l.tf_@", " + ") }}, probe.factor, {{ row_part(fields, "l.run") }}, scorer.rounding_unit) >= least_gain);
end
{% endfilter %};
{%- endmacro %}
