{% import "index/macros.sql" as m with context %}
{% from "index/rank/prune_macros.sql" import bound with context %}
-- Loads the probes, bounds the frequent ones, and takes the first candidates.
for list in
  select l.*
  from (
    select t.term, t.clause, p.df, p.once, p.repeated, {{ m.each(fields, "p.tf_@") }},
      {{ m.stored_bits("p") }} as bits, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }}
    from (select unnest(plain_terms) as term, unnest(plain_clauses) as clause) t,
    lateral (select * from {{ ix }}._postings p where p.segment = q.segments[place] and p.term = t.term offset 0) p
    union all
    select null, p.* from {{ ix }}._pooled_postings(q, place) p where has_pools
  ) l
  order by l.champions is null, l.df desc
loop
  continue when q.df[list.clause] <= 0;
  probes := coalesce(probes + 1, 1);
  probed[probes] := list.clause;
  if list.bits is null then
    bits[probes] := sqlir.to_bits(list.repeated || list.once, seg.size);
    candidates := candidates || list.repeated || list.once;
  else
    bits[probes] := list.bits;
    frequent := probes;
    sizes[probes] := list.df;
    if list.term is null then
      pooled_once[probes] := row(list.once)::{{ ix }}._list;
    else
      probed_terms[probes] := list.term;
    end if;
    candidates := candidates || list.champions[:case when is_shallow then {{ few_champions }} else {{ champions }} end];
    bound := 0;
{% if scoring.lacks_idf %}
    usual_bound := 0;
{% endif %}
    for impact in case when is_shallow then 1 else list.shallow_impacts + 1 end
      .. case when is_shallow then list.shallow_impacts else cardinality(list.impact_lengths) end
    loop
{% set impact_tf = "(" ~ m.each(fields, "weight_@ * list.impact_tf_@[impact]", " + ") ~ ")" %}
      bound := greatest(bound, {{ bound("list.clause", impact_tf, "list.impact_lengths[impact]", "list.term is not null") }});
{% if scoring.lacks_idf %}
      usual_bound := greatest(usual_bound, {{ bound("list.clause", "least(" ~ impact_tf ~ ", usual_tf)", "list.impact_lengths[impact]", "list.term is not null") }});
{% endif %}
    end loop;
{% if scoring.lacks_idf %}
    -- A common term's bound is as high as a rare one's, and a few documents set it. Scoring those at once lowers it.
    if usual_bound < bound * 0.7::float8 then
      candidates := candidates || array(
        select h.doc from (select unnest(list.repeated) as doc, {{ m.each(fields, "unnest(list.tf_@) as tf_@") }}) h
        where {{ m.each(fields, "weight_@ * h.tf_@", " + ") }} > usual_tf);
      bound := usual_bound;
    end if;
{% endif %}
    exact_bounds[probes] := bound;
    unit := coalesce(unit, rounding_unit * 1e-15::float8) + bound / 1e6::float8;  -- The rounding of summands needs the first.
  end if;
  repeats[probes] := row(list.repeated || '{}'::int[], {{ m.each(fields, "list.tf_@ || '{}'::int[]") }})::{{ ix }}._repeated;
  exit when probes = {{ max_probes }};
end loop;
