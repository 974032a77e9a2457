{% import "index/macros.sql" as m with context %}
{% from "index/rank/prune_macros.sql" import bound with context %}
-- Loads the probes, bounds the frequent ones, and takes the first candidates.
for list in
  select l.*
  from (
    select t.term, t.slot, p.df, p.once, p.repeated, {{ m.each(fields, "p.tf_@") }},
      {{ m.stored_bits("p") }} as bits, p.champions, p.shallow_peaks, p.peak_lengths, {{ m.each(fields, "p.peak_tf_@") }}
    from (select unnest(plain_terms) as term, unnest(plain_slots) as slot) t,
    lateral (select * from {{ ix }}._open_postings p where p.segment = q.segments[place] and p.term = t.term offset 0) p
    union all
    select null, p.* from {{ ix }}._pooled_postings(q, place) p where has_pools
  ) l
  order by l.champions is null, l.df desc
loop
  continue when q.df[list.slot] <= 0;
  probes := coalesce(probes + 1, 1);
  probed[probes] := list.slot;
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
    for peak in case when is_shallow then 1 else list.shallow_peaks + 1 end
      .. case when is_shallow then list.shallow_peaks else cardinality(list.peak_lengths) end
    loop
{% set peak_tf = "(" ~ m.each(fields, "weight_@ * list.peak_tf_@[peak]", " + ") ~ ")" %}
      bound := greatest(bound, {{ bound("list.slot", peak_tf, "list.peak_lengths[peak]", "list.term is not null") }});
{% if scoring.lacks_idf %}
      usual_bound := greatest(usual_bound, {{ bound("list.slot", "least(" ~ peak_tf ~ ", usual_tf)", "list.peak_lengths[peak]", "list.term is not null") }});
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
    unit := coalesce(unit, grain * 1e-15::float8) + bound / 1e6::float8;  -- The rounding of summands needs the first.
  end if;
  repeats[probes] := row(list.repeated || '{}'::int[], {{ m.each(fields, "list.tf_@ || '{}'::int[]") }})::{{ ix }}._repeated;
  exit when probes = {{ max_probes }};
end loop;
