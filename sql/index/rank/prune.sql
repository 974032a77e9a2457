{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% import "index/rank/candidates.sql" as candidates with context %}
{% set stretches = 16 %}
{# The least that a row of `length` terms can measure, in each way. #}
{% macro shortest(length, tf) -%}
{{ caller({"dl": "(" ~ length ~ " * lightest)", "bytes": "(" ~ length ~ " * seg.min_bytes_per_token)", "max_tf": "greatest(" ~ tf ~ ", 1)"}) }}
{%- endmacro %}
{# The most that a slot adds to a row with at most this tf and at least this length. Null if that is nothing. #}
{% macro bound(slot, tf, length) -%}
{% call(row) shortest(length, tf) %}case when {{ tf }} > 0 then {{ scoring.score(slot, tf, row) }}{% endcall %}
{%- if scoring.is_smoothed %}{% call(row) shortest("least_length", "0") %} - {{ r.absent(slot, row) }}{% endcall %}{% endif %} end
{%- endmacro %}
-- MaxScore, in each large segment. The documents of rare terms and the champions of frequent ones give a first
-- threshold. Then the frequent terms' lists are walked, rarest first, each probing the bitmaps of the commoner ones,
-- until those that are left cannot reach the threshold together.
declare
  {{ m.each(fields, "weight_@ constant float8 := q.weights[@];", "\n  ") }}
  lightest constant float8 := least({{ m.each(fields, "weight_@") }});
  all_postings constant float8 := sqlir.total(q.df);
  -- The slots that are one term in any field.
  plain_terms text[] := q.terms;
  plain_slots int[] := q.term_slots;
  has_pools constant boolean := q.is_pooled or 0 < any (q.fields);
  is_shallow constant boolean := top <= {{ few_champions * 3 // 2 }};
{% if scoring.lacks_idf %}
  usual_tf constant float8 := 6 * greatest({{ m.each(fields, "weight_@") }});
  usual_bound float8;
{% endif %}
  seg record;
  first_id bigint;
  mask varbit;
  allowed bigint;
  once_tf float8;
{% if scoring.is_smoothed %}
  least_length float8;
  best_background float8;
{% endif %}
  goal float8;  -- what a document's terms must add for it to reach the threshold
  -- The probes: slots, commonest first. The first `frequent` of them have bounds.
  list record;
  probes int;
  frequent int;
  probed int[];
  probed_terms text[];
  pooled_once {{ ix }}._list[];  -- for those that have no stored row
  sizes int[];
  bound float8;
  exact_bounds float8[];
  bits varbit[];
  repeats {{ ix }}._repeated[];
  others sqlir.partial_scores;  -- from the slots that are too many to be probes
  candidates int[];
  -- The walk. Its bounds are whole multiples of `unit`.
  unit float8;
  bounds int[];
  unwalked int;  -- how many terms, and the sum of their bounds
  remaining int;
  walked_slot int;
  own_bounds int[];  -- of the walked term, for each `stride` documents
  stride int;
  docs int[];  -- the list that is being walked
  once int[];  -- the one that follows it
  is_listing boolean;
  is_done boolean;
  portion bigint;
begin
  if has_pools then
    select array_agg(t.term), array_agg(t.slot) into plain_terms, plain_slots
    from (
      select min(t.term) as term, t.slot from (select unnest(q.terms) as term, unnest(q.term_slots) as slot) t
      group by t.slot
      having count(*) = 1 and q.fields[t.slot] = 0
    ) t;
  end if;
  for place in 1..cardinality(q.segments) loop
    mask := q.masks[place];
    allowed := coalesce(bit_count(mask), q.sizes[place]);
    -- Pruning has a fixed cost, which short lists do not repay.
    continue when allowed > 0
      and (q.sizes[place] <= {{ large_segment }} or coalesce(cardinality(q.lists[place].docs) <= {{ few_matches }}, false)
        or all_postings * q.sizes[place] / q.documents < 130 + 60 * cardinality(known_slots));
    unpruned := array_remove(unpruned, q.segments[place]);
    continue when allowed = 0;
    select {{ m.first_id("s.id") }} as first_id, s.size, q.weights[s.main_field] as once_tf, s.min_bytes_per_token,
      s.starts || '{}' as starts, {{ m.each(fields, "s.lengths_@ || '{}' as lengths_@") }}
    into seg
    from {{ ix }}._open_segments s
    where s.id = q.segments[place];
    first_id := seg.first_id;
    once_tf := seg.once_tf;
{% if scoring.is_smoothed %}
    least_length := {{ m.each(fields, "seg.lengths_@[1]", " + ") }};
    best_background := {% call(row) shortest("least_length", "0") %}{{ r.background(row) }}{% endcall %};
{% endif %}

    probes := 0;
    frequent := 0;
    bits := null;
    candidates := '{}';
    -- The rounding of each summand needs this much room.
    unit := grain * 1e-15::float8;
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
      probes := probes + 1;
      probed[probes] := list.slot;
      if list.bits is null then
        docs := list.repeated || list.once;
        bits[probes] := sqlir.to_bits(docs, seg.size);
        candidates := candidates || docs;
      else
        bits[probes] := list.bits;
        frequent := probes;
        probed_terms[probes] := list.term;
        sizes[probes] := list.df;
        if list.term is null then
          pooled_once[probes] := row(list.once)::{{ ix }}._list;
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
          bound := greatest(bound, {{ bound("list.slot", peak_tf, "list.peak_lengths[peak]") }});
{% if scoring.lacks_idf %}
          usual_bound := greatest(usual_bound, {{ bound("list.slot", "least(" ~ peak_tf ~ ", usual_tf)", "list.peak_lengths[peak]") }});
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
        unit := unit + bound / 1e6::float8;
      end if;
      repeats[probes] := row(list.repeated || '{}'::int[], {{ m.each(fields, "list.tf_@ || '{}'::int[]") }})::{{ ix }}._repeated;
      exit when probes = {{ max_probes }};
    end loop;
    if probes = 0 then
      unpruned := array_append(unpruned, q.segments[place]);
      continue;
    end if;

    others := null;
    if probes = {{ max_probes }} then
      select array_agg({{ m.doc_of("s.id") }}), array_agg(s.score) into others
      from (
        {{ r.sum_hits("_pooled_hits(q, q.segments[place:place], probed[:probes], false)", false) | indent(8) }}
        order by r.id
      ) s;
      candidates := candidates || others.docs;
    end if;

    remaining := 0;
    for j in 1..frequent loop
      bounds[j] := ceil(exact_bounds[j] / unit) + 1;
      remaining := remaining + bounds[j];
    end loop;
    unwalked := frequent;
    goal := threshold{{ " - best_background" if scoring.is_smoothed else "" }};
    docs := null;
    -- Where the mask allows few documents, they are the one list to walk.
    is_listing := false;
    if mask is not null and frequent > 0 then
      is_listing := allowed <= sqlir.total(sizes[:frequent]) / 16;
      sizes[frequent] := case when is_listing then allowed else sizes[frequent] end;
    end if;

    loop
      is_done := docs is null and once is null and (unwalked = 0 or remaining * unit < goal);
      -- Starting the statement costs as much as a short walk, so a few candidates wait for more.
      if candidates <> '{}' and (is_done or docs is not null or coalesce(cardinality(once), sizes[unwalked])::float8
        * case when goal = '-infinity' then 4000 else cardinality(candidates) end > 5e5::float8)
      then
{% for count in (1, 2, 3, 4, 5, 7, 9, 12, max_probes) %}
        {{ "if" if loop.first else "elsif" }} probes <= {{ count }} then
          {{ candidates.score(count) | indent(10) }}
{% endfor %}
        end if;
        threshold := coalesce(scores[top], threshold);
        goal := threshold{{ " - best_background" if scoring.is_smoothed else "" }};
        candidates := '{}';
        continue;
      end if;
      exit when is_done;

      if docs is null then
        portion := 6 * top;
        stride := seg.size;
        if is_listing then
          docs := coalesce(q.lists[place].docs, sqlir.to_docs(mask));
          own_bounds := '[0:0]={0}';
        elsif once is null then
          walked_slot := probed[unwalked];
          docs := repeats[unwalked].docs;
          if probed_terms[unwalked] is null then
            once := pooled_once[unwalked].docs;
          else
            select p.once into once from {{ ix }}._open_postings p
            where p.segment = q.segments[place] and p.term = probed_terms[unwalked];
          end if;
          own_bounds := array_fill(bounds[unwalked], '{1}', '{0}');
          remaining := remaining - bounds[unwalked];
          unwalked := unwalked - 1;
          if cardinality(once) < 1000 then
            docs := docs || once;
            once := null;
          end if;
        else
          -- In `once`, the term's bound falls with the length, and long documents may be out of reach.
          docs := once;
          once := null;
          stride := seg.size / {{ stretches }} + 1;
          for stretch in 0..{{ stretches - 1 }} loop
{% set length = "(" ~ m.each(fields, "seg.lengths_@[width_bucket(stretch * stride, seg.starts)]", " + ") ~ ")" %}
            own_bounds[stretch] := least(own_bounds[0], ceil(greatest({{ bound("walked_slot", "once_tf", length) }}, 0) / unit) + 1);
            continue when (own_bounds[stretch] + remaining) * unit >= goal;
            docs := docs[:width_bucket(stretch * stride - 1, docs)];
            exit;
          end loop;
        end if;
        if allowed < seg.size * 0.7::float8 and not is_listing then
          docs := sqlir.in_bitmap(docs, mask);
        end if;
      end if;

      -- A listed document needs some term.
      docs := sqlir.survivors(
        docs, floor(least(greatest(goal / unit, is_listing::int), 2e9::float8))::int, own_bounds, stride, unwalked, bounds, bits);
      -- Of many survivors the first go first. They raise the threshold, which then weeds the rest again.
      if cardinality(docs) > 4 * portion then
        candidates := candidates || docs[:portion];
        docs := docs[portion + 1:];
        portion := 4 * portion;
      else
        candidates := candidates || docs;
        docs := null;
        unwalked := case when is_listing then 0 else unwalked end;
      end if;
    end loop;
  end loop;
end;
