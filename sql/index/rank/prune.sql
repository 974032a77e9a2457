{% import "index/macros.sql" as m with context %}
{% import "index/rank/macros.sql" as r with context %}
{% set probes = range(1, max_probes + 1) %}
{# The least that a row of `length` terms can measure, in each way. #}
{% macro shortest(length, tf) -%}
{{ caller({"dl": "(" ~ length ~ " * lightest)", "bytes": "(" ~ length ~ " * seg.min_bytes_per_token)", "max_tf": "greatest(" ~ tf ~ ", 1)"}) }}
{%- endmacro %}
{# The most that the list's term adds to a row with at most this tf and at least this length. #}
{% macro bound(tf, length) -%}
{% call(row) shortest(length, tf) %}case when {{ tf }} > 0 then {{ scoring.score("list.slot", tf, row) }}{% endcall %}
{%- if scoring.is_smoothed %}{% call(row) shortest("least_length", "0") %} - {{ r.absent("list.slot", row) }}{% endcall %}{% endif %} end
{%- endmacro %}
{% macro score_candidates(count) -%}
{% set slots = range(1, count + 1) %}
{% set run = "width_bucket(c.doc, seg.starts)" %}
with scored as (
  select unnest(ids) as id, unnest(scores) as score
  union all
  select first_id + c.doc, c.score
  from (
    select c.doc, c.gains{{ " + " ~ r.background("c") if scoring.is_smoothed else "" }} as score
    from (
      select c.*, coalesce(c.rare_gains, 0)
{% for j in slots %}
        + case when c.tf_{{ j }} > 0 then {{ r.gain("probed[" ~ j ~ "]", "c.tf_" ~ j, "c") }} else 0 end
{% endfor %}
        as gains
      from (
        select c.doc,
          case rare.docs[width_bucket(c.doc, rare.docs)] when c.doc then rare.gains[width_bucket(c.doc, rare.docs)] end as rare_gains,
{% for j in slots %}
{% set at = "[width_bucket(c.doc, repeated_" ~ j ~ ".docs)]" %}
          case get_bit(bits_{{ j }}, c.doc) when 1 then case repeated_{{ j }}.docs{{ at }} when c.doc
            then {{ m.each(fields, "weight_@ * repeated_" ~ j ~ ".tf_@" ~ at, " + ") }} else once_tf end end as tf_{{ j }}{{ "," if not loop.last else "" }}
{%- if loop.last %}{{ r.row_columns("(first_id + c.doc)", "(" ~ m.each(fields, "weight_@ * seg.lengths_@[" ~ run ~ "]", " + ") ~ ")") | indent(10) }}{% endif %}

{% endfor %}
        from (select unnest(candidates) as doc) c
        where mask is null or get_bit(mask, c.doc) = 1
        offset 0
      ) c
      where not is_listing or coalesce(c.rare_gains, {{ m.each(slots, "c.tf_@") }}) is not null
      offset 0
    ) c
    where c.gains >= threshold - best_background
{% if scoring.is_smoothed %}
    offset 0
{% endif %}
  ) c
{% if scoring.is_smoothed %}
  where c.score >= threshold
{% endif %}
)
select array_agg(b.id), array_agg(b.score) into ids, scores
from (
  -- A document may be scored twice. DISTINCT ON shares the sort, where UNION would build a hash table.
  select * from (select distinct on (s.score, s.id) s.id, s.score from scored s order by s.score desc, s.id) s
  order by s.score desc
  fetch first (top) rows with ties
) b;
{%- endmacro %}
-- MaxScore, in each large segment. The documents of rare terms and the champions of frequent ones give a first
-- threshold. Then lists are walked, those that lower the bounds most for their length first, until no document that is
-- left could reach the threshold.
declare
  {{ m.each(fields, "weight_@ constant float8 := q.weights[@];", "\n  ") }}
  lightest constant float8 := least({{ m.each(fields, "weight_@") }});
  all_postings constant float8 := sqlir.total(q.df);
{% if scoring.lacks_idf %}
  usual_tf constant float8 := 6 * greatest({{ m.each(fields, "weight_@") }});
{% endif %}
  seg record;
  first_id bigint;
  mask varbit;
  walk_mask varbit;
  allowed bigint;
  once_tf float8;
  least_length float8;
  best_background float8 := 0;
  list record;
  -- The frequent terms, commonest first.
  probes int;
  probed int[];
  probed_terms text[];
  postings bigint;
  repeats int[];
  singles int[];
  bound float8;
  repeated_bounds float8[];
  once_bounds float8[];
{% for j in probes %}
  bits_{{ j }} varbit; repeated_{{ j }} {{ ix }}._repeated;
{% endfor %}
  rare sqlir.partial_scores;
  candidates int[];
  is_listing boolean;
  -- The walk, in whole multiples of `unit`.
  unit float8;
  bounds int[];
  remaining int;
  driver int;
  driver_bound int;
  next_once int;
  next_repeated int;
  takes_repeated boolean;
  is_done boolean;
  docs int[];
  portion bigint;
begin
  for place in 1..cardinality(q.segments) loop
    mask := q.masks[place];
    allowed := coalesce(bit_count(mask), q.sizes[place]);
    -- Pruning has a fixed cost, which short lists do not repay.
    continue when allowed > 0 and (q.sizes[place] <= {{ large_segment }} or all_postings * q.sizes[place] / q.documents < 250 + 80 * cardinality(known_slots));
    unpruned := array_remove(unpruned, q.segments[place]);
    continue when allowed = 0;
    walk_mask := case when allowed < q.sizes[place] * 0.75::float8 then mask end;
    first_id := {{ m.first_id("q.segments[place]") }};
    select s.main_field, s.min_bytes_per_token, s.starts || '{}' as starts, {{ m.each(fields, "s.lengths_@ || '{}' as lengths_@") }}
    into seg
    from {{ ix }}._open_segments s
    where s.id = q.segments[place];
    once_tf := q.weights[seg.main_field];
{% if scoring.is_smoothed %}
    least_length := {{ m.each(fields, "seg.lengths_@[1]", " + ") }};
    best_background := {% call(row) shortest("least_length", "0") %}{{ r.background(row) }}{% endcall %};
{% endif %}

    probes := 0;
    probed := '{}';
    postings := 0;
    candidates := '{}';
    unit := 0;
    if bits_1 is not null then
      {{ m.each(probes, "bits_@ := null;", " ") }}
    end if;
    for list in
      select t.slot, t.term, p.df, p.present, p.champions, p.once_length, p.peak_lengths, p.repeated,
        {{ m.each(fields, "p.tf_@, p.peak_tf_@") }}
      from (select unnest(q.terms) as term, unnest(q.term_slots) as slot) t,
      lateral (select * from {{ ix }}._open_postings p where p.segment = q.segments[place] and p.term = t.term offset 0) p
      where p.present is not null and q.df[t.slot] > 0 and q.fields[t.slot] = 0
        and (not q.is_pooled or cardinality(array_positions(q.term_slots, t.slot)) = 1)
      order by p.df desc
      limit {{ max_probes }}
    loop
      probes := probes + 1;
      -- A variable can keep a TOAST pointer and fetch its value for every use. These expressions fetch it once.
      case probes
{% for j in probes %}
      when {{ j }} then bits_{{ j }} := substring(list.present from 1); repeated_{{ j }} := row(list.repeated || '{}'::int[], {{ m.each(fields, "list.tf_@ || '{}'::int[]") }});
        repeats[{{ j }}] := cardinality(repeated_{{ j }}.docs);
{% endfor %}
      end case;
      probed[probes] := list.slot;
      probed_terms[probes] := list.term;
      singles[probes] := greatest(list.df - repeats[probes], 1);
      postings := postings + list.df;
      candidates := candidates || list.champions;
      once_bounds[probes] := greatest(case when list.once_length is not null then {{ bound("once_tf", "list.once_length") }} end, 0);
      bound := 0;
      for peak in 1..coalesce(cardinality(list.peak_lengths), 0) loop
        bound := greatest(bound, {{ bound("(" ~ m.each(fields, "weight_@ * list.peak_tf_@[peak]", " + ") ~ ")", "list.peak_lengths[peak]") }});
      end loop;
      repeated_bounds[probes] := bound;
{% if scoring.lacks_idf %}
      -- A common term's bound is as high as a rare one's, and a few documents set it. Scoring those at once lowers it.
      bound := greatest(case when bound > 0 then {{ bound("usual_tf", "list.peak_lengths[1]") }} end, 0);
      if bound < repeated_bounds[probes] * 0.7::float8 then
        candidates := candidates || array(
          select h.doc from (select unnest(list.repeated) as doc, {{ m.each(fields, "unnest(list.tf_@) as tf_@") }}) h
          where {{ m.each(fields, "weight_@ * h.tf_@", " + ") }} > usual_tf);
        repeated_bounds[probes] := bound;
      end if;
      bound := repeated_bounds[probes];
{% endif %}
      unit := unit + greatest(bound, once_bounds[probes]) / 1e6::float8;
    end loop;
    if probes = 0 then
      unpruned := array_append(unpruned, q.segments[place]);
      continue;
    end if;

    rare := row('{}', '{}');
    if probes < cardinality(known_slots) then
{% for hits in ("_pooled_hits(q, q.segments[place:place], probed, false)", "_stored_hits(q, q.segments[place:place], probed)") %}
      {{ "if q.is_pooled then" if loop.first else "else" }}
        select coalesce(array_agg({{ m.doc_of("s.id") }}), '{}'), array_agg(s.score) into rare
        from (
          {{ r.sum_hits(hits, false) | indent(10) }}
          order by r.id
        ) s;
{% endfor %}
      end if;
    end if;
    -- Where the mask allows few documents, scoring them all costs less than any walk.
    is_listing := mask is not null and allowed <= postings / 24;
    candidates := case when is_listing then sqlir.to_docs(mask) else candidates || rare.docs end;

    -- The last term covers the rounding of each summand.
    unit := unit + grain * 1e-15::float8;
    remaining := 0;
    for j in 1..probes loop
      bounds[j] := ceil(greatest(repeated_bounds[j], once_bounds[j]) / unit) + 1;
      remaining := remaining + bounds[j];
    end loop;
    next_once := probes;
    next_repeated := probes;
    docs := null;
    loop
      -- `docs` is what is left of the list that is being walked.
      if docs is null then
        is_done := is_listing or next_once = 0 or remaining * unit < threshold - best_background;
        -- Walking a term's `repeated` list lowers its bound to that of `once`; walking that too takes the term out.
        takes_repeated := next_repeated > 0 and (next_repeated = next_once
          or (repeated_bounds[next_repeated] - once_bounds[next_repeated]) * singles[next_once] > once_bounds[next_once] * repeats[next_repeated]);
      end if;

      -- Starting the statement costs as much as a short walk, so a few candidates wait for more.
      if cardinality(candidates) > 0 and (is_done or docs is not null or threshold = '-infinity'
        or cardinality(candidates) * case when takes_repeated then repeats[next_repeated] else singles[next_once] end::float8 > 100000)
      then
{% for count in (1, 2, 3, 4, 6, 8, 11, max_probes) %}
        {{ "if" if loop.first else "elsif" }} probes <= {{ count }} then
          {{ score_candidates(count) | indent(10) }}
{% endfor %}
        end if;
        threshold := coalesce(scores[top], threshold);
        candidates := '{}';
        continue;
      end if;
      exit when is_done;

      if docs is null then
        if takes_repeated then
          driver := next_repeated;
          next_repeated := next_repeated - 1;
          driver_bound := ceil(repeated_bounds[driver] / unit) + 1;
        else
          driver := next_once;
          next_once := next_once - 1;
          driver_bound := bounds[driver];
        end if;
        remaining := remaining - bounds[driver];
        bounds[driver] := 0;
        portion := 6 * top;
        if (remaining + driver_bound) * unit < threshold - best_background then
          null;
        elsif takes_repeated then
          docs := case driver {{ m.each(probes, "when @ then repeated_@.docs", " ") }} end;
        else
          select p.once into docs from {{ ix }}._open_postings p where p.segment = q.segments[place] and p.term = probed_terms[driver];
        end if;
      end if;
      if docs is not null then
        docs := sqlir.survivors(
          docs, walk_mask, floor(greatest((threshold - best_background) / unit - driver_bound, 0))::int, next_once, bounds,
          {{ m.each(probes, "bits_@") }});
        -- Of many survivors the shortest go first. They raise the threshold, which then weeds the rest again.
        if cardinality(docs) > 4 * portion then
          candidates := candidates || docs[:portion];
          docs := docs[portion + 1:];
          portion := 4 * portion;
          continue;
        end if;
        candidates := candidates || docs;
        docs := null;
      end if;
      if takes_repeated then
        bounds[driver] := ceil(once_bounds[driver] / unit) + 1;
        remaining := remaining + bounds[driver];
      end if;
    end loop;
  end loop;
end;
