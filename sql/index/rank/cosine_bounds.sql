{% import "index/macros.sql" as m with context %}
{# `hits` has rows (doc, product). Keeps those that may reach the cut, with those of earlier rounds. #}
{% macro keep(hits) -%}
select array_agg(b.id), array_agg(b.product), array_agg(b.bound) into ids, products, bounds
from (
  select c.id, max(c.product) as product, max(c.bound) as bound
  from (
    select unnest(ids) as id, unnest(products) as product, unnest(bounds) as bound
    union all
    select first_id + h.doc, h.product, coalesce(
      h.product / nullif(scale * levels[get_byte(floors, h.doc)], 0) / levels[{{ 2 * norm_levels }} + get_byte(max_tfs, h.doc)], 'infinity')
    from (
      {{ hits | indent(6) }}
    ) h
  ) c
  where c.bound >= cut
  group by c.id
  order by bound desc
) b;
if is_guessing then
  cut := greatest(cut, slack * bounds[top + coalesce(cardinality(array_positions(bounds, 'infinity')), 0)]);
end if;
{%- endmacro %}
{# The summands of the frequent terms. Rounding is that of every other way to a score. #}
{% macro probe(docs) -%}
{% set at = "[width_bucket(c.doc, (repeats[j]).docs)]" %}
select c.doc, weights[j] * case (repeats[j]).docs{{ at }} when c.doc then {{ m.each(fields, "(repeats[j]).tf_@" ~ at, " + ") }} else 1 end + rounding_unit - rounding_unit as product
from (select unnest({{ docs }}) as doc, j from generate_series(1, probes) j) c
where get_bit(bits[j], c.doc) = 1
{%- endmacro %}
-- Upper bounds of cosines, from exact dot products and from the floors of norms that write/norms.sql describes.

-- The share of its floor that every tf-idf norm still reaches, with the pending entries and the present N.
create function {{ ix }}._norm_ratio(q {{ ix }}._search) returns float8
language plpgsql stable as {% filter body %}
declare
  reference record;
begin
  select * into reference from {{ ix }}._reference b where {{ m.in_scope("b", "q.scope") }};
  -- The ratio caps a term's stored df. What is left of its idf is concave in that idf, so for all the terms that few
  -- entries hold, the least and the greatest idf are the worst cases.
  return (
    with pending as (select v.term, v.df from {{ ix }}._buffered_vocabulary v where {{ m.in_scope("v", "q.scope") }} and v.df > 0)
    select greatest(min(ln(q.documents / (reference.most_documents * exp(-reference.ratio * t.idf) + t.added)) / t.idf), 0)
    from (
      select unnest(array[{{ least_idf }}, greatest(ln(reference.size), {{ least_idf }})]::float8[]) as idf,
        (select least(coalesce(max(p.df), 0), 2) from pending p) as added
      union all
      select {{ m.reference_idf(readable, "p.term", "(select o.df from " ~ ix ~ "._postings o where o.segment = reference.segment and o.term = p.term)") | indent(6) }}, p.df
      from pending p
      where p.df > 2
      offset 0
    ) t);
end
{% endfilter %};

-- Every match whose cosine may reach `cut`, highest bound first. A null cut is guessed, as a little below the bound in
-- place `top`. A clause adds `clause_weights` to the dot product for each occurrence, and has `shares` in the query's unit
-- vector. `ratio` is null for norms of tf alone.
create function {{ ix }}._cosine_bounds(
  q {{ ix }}._search, top bigint, clause_weights float8[], shares float8[], query_norm float8, rounding_unit float8, ratio float8,
  inout cut float8, out ids bigint[], out products float8[], out bounds float8[]
)
language plpgsql stable as {% filter body %}
declare
  is_guessing constant boolean := cut is null;
  scale constant float8 := query_norm * coalesce(ratio, 1) * (1 - 1e-9::float8);
  slack constant float8 := coalesce(ratio, 1) * 0.93::float8;
  levels constant float8[] := '[0:{{ 255 + 2 * norm_levels }}]={0{% for level in range(1, 256 + 2 * norm_levels) %},{{ "%.12g" | format(2 ** (level / norm_levels - 2)) }}{% endfor %}}';
  place int;
  first_id bigint;
  mask varbit;
  floors bytea;
  max_tfs bytea;
  floorless int[] := '{}';
  list record;
  -- The frequent terms, commonest first.
  probes int;
  probed int[];
  terms text[];
  weights float8[];
  bits varbit[];
  repeats {{ ix }}._repeated[];
  -- Of each term and all commoner ones: the sum of the weights, and the length of that part of the query's unit vector.
  weight_sums float8[];
  reaches float8[];
  champions int[];
  highest_level int;
  docs int[];
  rare_products float8[];
  are_clauses_apart boolean;
begin
  cut := coalesce(cut, 0);
  for place in select s.place from unnest(q.sizes) with ordinality s (size, place) where s.size > 0 order by s.size desc loop
    first_id := {{ m.first_id("q.segments[place]") }};
    mask := q.masks[place];
    continue when bit_count(mask) = 0;
    -- substring fetches each once.
    select substring(n.max_tf from 1), substring(case when ratio is null then n.tf else n.tfidf end from 1) into max_tfs, floors
    from {{ ix }}._norms n
    where n.segment = q.segments[place];
    if not found then
      floorless := array_append(floorless, q.segments[place]);
      continue;
    end if;

    probes := 0;
    probed := '{}';
    champions := '{}';
    bits := '{}';
    for list in
      select t.clause, t.term, {{ m.stored_bits("p") }} as present, p.champions[:{{ few_champions }}], p.repeated, {{ m.each(fields, "p.tf_@") }}
      from (select unnest(q.terms) as term, unnest(q.term_clauses) as clause) t,
      lateral (select * from {{ ix }}._postings p where p.segment = q.segments[place] and p.term = t.term offset 0) p
      where q.sizes[place] > {{ large_segment }} and p.champions is not null and q.df[t.clause] > 0 and q.fields[t.clause] = 0
        and (not q.is_pooled or cardinality(array_positions(q.term_clauses, t.clause)) = 1)
      order by p.df desc
      limit {{ max_probes }}
    loop
      -- A vector has each term once, though a word and a prefix may both stand for it.
      continue when list.term = any (terms[:probes]);
      probes := probes + 1;
      probed[probes] := list.clause;
      terms[probes] := list.term;
      weights[probes] := clause_weights[list.clause];
      bits[probes] := list.present;
      repeats[probes] := row(list.repeated || '{}'::int[], {{ m.each(fields, "list.tf_@ || '{}'::int[]") }})::{{ ix }}._repeated;
      weight_sums[probes] := coalesce(weight_sums[probes - 1], 0) + weights[probes] + rounding_unit * 1e-15::float8;
      reaches[probes] := sqrt(coalesce(reaches[probes - 1], 0) ^ 2 + shares[list.clause] ^ 2) + 1e-9::float8;
      champions := champions || list.champions;
    end loop;

    -- The documents of rare terms and the champions of frequent ones give a first cut.
    select array_agg(h.doc), array_agg(h.product) into docs, rare_products
    from (
      select h.doc, sum(h.product) as product
      from (
        select {{ m.doc_of("h.id") }} as doc, coalesce(clause_weights[h.clause] * sum(h.tf) + rounding_unit - rounding_unit, 0) as product
        from {{ ix }}._stored_hits(q, q.segments[place:place], probed) h
        group by h.id, h.clause
        union all
        select c.doc, 0 from (select unnest(champions) as doc) c where mask is null or get_bit(mask, c.doc) = 1
      ) h
      group by h.doc
    ) h;
    continue when docs is null and probes = 0;
    {{ keep("select s.doc, sum(s.product) as product\nfrom (\n  select unnest(docs) as doc, unnest(rare_products) as product\n  union all\n  " ~ probe("docs") | indent(2) ~ "\n) s\ngroup by s.doc") | indent(4) }}

    -- A document is met in the list of its rarest term, so only commoner terms can add to that.
    for driver in reverse probes..1 loop
      exit when reaches[driver] < cut;  -- Cauchy and Schwarz
      highest_level := coalesce(width_bucket(weight_sums[driver] / nullif(cut * scale, 0), levels) - 1, 255);
      select (repeats[driver]).docs || p.once into docs from {{ ix }}._postings p where p.segment = q.segments[place] and p.term = terms[driver];
      docs := array(
        select c.doc from (select unnest(docs) as doc) c
        where get_byte(floors, c.doc) <= highest_level and (mask is null or get_bit(mask, c.doc) = 1));
      if driver > 1 then
        docs := sqlir.cosine_survivors(docs, floors, levels, cut * scale - rounding_unit * 1e-13::float8, driver, weights, bits);
      end if;
      continue when docs = '{}';
      {{ keep("select s.doc, sum(s.product) as product\nfrom (\n  " ~ probe("docs") | indent(2) ~ "\n) s\ngroup by s.doc") | indent(6) }}
    end loop;
  end loop;

  -- Without a floor, a cosine is at most the length of the matched part of the query's unit vector, if no clauses overlap.
  if floorless <> '{}' or cardinality(q.buffered) > 0 then
    are_clauses_apart := not q.is_pooled and cardinality(q.terms) = (select count(distinct t.term) from unnest(q.terms) t (term));
    select array_agg(b.id), array_agg(b.product), array_agg(b.bound) into ids, products, bounds
    from (
      select unnest(ids) as id, unnest(products) as product, unnest(bounds) as bound
      union all
      select h.id, sum(clause_weights[h.clause] * h.tf + rounding_unit - rounding_unit),
        case when are_clauses_apart then sqrt(sum(shares[h.clause] * shares[h.clause])) + 1e-9::float8 else 'infinity' end
      from {{ ix }}._pooled_hits(q, floorless, '{}', true) h
      group by h.id
      order by bound desc
    ) b
    where b.bound >= cut;
  end if;
end
{% endfilter %};
