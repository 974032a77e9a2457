{% import "index/macros.sql" as m with context %}
{# `weight` and `value` have an @ for the field's number. #}
{% macro weighted(weight, value, field) -%}
{% if fields | length == 1 %}
{{ (weight ~ " * " ~ value) | replace("@", "1") }}
{%- else %}
({{ m.each(fields, "case when " ~ field ~ " in (0, @) then " ~ weight ~ " * " ~ value ~ " else 0 end", "\n      + ") }})
{%- endif %}
{%- endmacro %}
-- A hit is a clause's term in a document, with the weighted tf and length. These functions are inlined.

-- In the given segments, as far as their masks allow, but for the clauses in `skipped`.
create function {{ ix }}._stored_hits(q {{ ix }}._search, segments int[], skipped int[])
returns table (id bigint, clause int, tf float8, dl float8)
language sql stable as {% filter body %}
  select s.first_id + h.doc, t.clause,
    coalesce({{ weighted("s.weight_@", "h.tf_@", "t.field") }}, s.once_tf),
    {{ m.each(fields, "s.weight_@ * s.lengths_@[width_bucket(h.doc, s.starts)]", "\n      + ") }}
  from (
    -- Concatenating fetches an array once, where each use of the column would fetch it again.
    select s.id, {{ m.first_id("s.id") }} as first_id, s.main_field, (q).weights[s.main_field] as once_tf,
      s.starts || '{}' as starts, {{ m.each(fields, "s.lengths_@ || '{}' as lengths_@, (q).weights[@] as weight_@") }},
      (q).masks[array_position((q).segments, s.id)] as mask, (q).lists[array_position((q).segments, s.id)].docs as list
    from {{ ix }}._segments s
    where s.id = any (segments) and bit_count((q).masks[array_position((q).segments, s.id)]) is distinct from 0
    offset 0
  ) s,
  lateral (
    select t.term, t.clause, (q).fields[t.clause] as field
    from (select unnest((q).terms) as term, unnest((q).term_clauses) as clause, s.id) t
    where t.clause <> all (skipped)
    offset 0
  ) t,
  lateral (
    select p.repeated || '{}' as repeated, case when t.field in (0, s.main_field) then p.once || '{}' end as once,
      {{ m.each(fields, "p.tf_@ || '{}' as tf_@") }}, p.df > 4 * cardinality(s.list) as is_searched
    from {{ ix }}._postings p
    where p.segment = s.id and p.term = t.term
    offset 0
  ) p,
  lateral (
    select unnest(p.repeated || p.once) as doc, {{ m.each(fields, "unnest(p.tf_@) as tf_@") }}
    where p.is_searched is not true
    union all
    -- Where a far shorter list of matches is at hand, each of those is searched for instead.
    select l.doc, {{ m.each(fields, "p.tf_@[l.place]") }}
    from (
      select l.doc, case p.repeated[width_bucket(l.doc, p.repeated)] when l.doc then width_bucket(l.doc, p.repeated) end as place
      from (select unnest(s.list) as doc where p.is_searched) l
      offset 0
    ) l
    where l.place is not null or p.once[width_bucket(l.doc, p.once)] = l.doc
  ) h
  where (s.mask is null or get_bit(s.mask, h.doc) = 1)
{% if fields | length > 1 %}
    and (t.field = 0 or case t.field {{ m.each(fields, "when @ then h.tf_@", " ") }} end is distinct from 0)
{% endif %}
{% endfilter %};

-- Each clause's occurrences in each field of the buffered documents.
create function {{ ix }}._buffered_counts(q {{ ix }}._search)
returns table (place int, sign int, clause int, {{ m.each(fields, "tf_@ int, length_@ int") }})
language sql stable as {% filter body %}
{% set is_few = "cardinality((q).terms) <= 30 and not (q).is_pooled" %}
  -- A few terms are searched for in the text. Doubled spaces keep two occurrences from sharing one.
  select l.ordinality::int, l.sign::int, t.clause,
{% for field in fields %}
    cardinality(string_to_array(replace({{ m.field_terms("l.terms", field) }}, ' ', '  '), t.spaced)) - 1, l.length_{{ field }}{{ "," if not loop.last else "" }}
{% endfor %}
  from (select ' ' || unnest((q).terms) || ' ' as spaced, unnest((q).term_clauses) as clause offset 0) t, unnest((q).buffered) with ordinality l
  where {{ is_few }} and strpos(l.terms, t.spaced) > 0
  union all
  select o.place::int, min(o.sign), t.clause,
    {{ m.each(fields, "count(*) filter (where o.field = @)::int, min(o.length_@)", ",\n    ") }}
  from (
    select l.ordinality as place, l.sign, {{ m.each(fields, "l.length_@") }}, f.field,
      unnest(string_to_array({{ m.field_terms("l.terms", "f.field") }}, ' ')) as term
    from unnest((q).buffered) with ordinality l, (values {{ m.each(fields, "(@)") }}) f (field)
  ) o
  join (select unnest((q).terms) as term, unnest((q).term_clauses) as clause) t on t.term = o.term
  where not ({{ is_few }})
  group by o.place, t.clause
{% endfilter %};

create function {{ ix }}._buffered_hits(q {{ ix }}._search) returns table (id bigint, clause int, tf float8, dl float8)
language sql stable as {% filter body %}
  select -c.place, c.clause,
    {{ weighted("(q).weights[@]", "c.tf_@", "(q).fields[c.clause]") }},
    {{ m.each(fields, "(q).weights[@] * c.length_@", " + ") }}
  from {{ ix }}._buffered_counts(q) c
{% if fields | length > 1 %}
  where case (q).fields[c.clause] {{ m.each(fields, "when @ then c.tf_@ > 0", " ") }} else true end
{% endif %}
{% endfilter %};

-- Every document that may match, as a hit of no clause. Only then are those without any term listed.
create function {{ ix }}._termless_hits(q {{ ix }}._search) returns table (id bigint, clause int, tf float8, dl float8)
language sql stable as {% filter body %}
  select s.first_id + d.doc, null::int, null::float8,
    {{ m.each(fields, "(q).weights[@] * s.lengths_@[width_bucket(d.doc, s.starts)]", "\n      + ") }}
  from (
    select {{ m.first_id("s.id") }} as first_id, s.size, s.starts || '{}' as starts, {{ m.each(fields, "s.lengths_@ || '{}' as lengths_@") }},
      (q).masks[array_position((q).segments, s.id)] as mask
    from {{ ix }}._segments s
    where s.id = any ((q).segments)
    offset 0
  ) s,
  unnest(sqlir.to_docs(coalesce(s.mask, ~sqlir.no_bits(s.size)))) d (doc)
  union all
  select -l.ordinality, null, null, {{ m.each(fields, "(q).weights[@] * l.length_@", " + ") }}
  from unnest((q).buffered) with ordinality l
{% endfilter %};

-- The general case, for prefixes and for queries that rows without any term can match: one hit per document and clause.
create function {{ ix }}._pooled_hits(q {{ ix }}._search, segments int[], skipped int[], with_buffered boolean)
returns table (id bigint, clause int, tf float8, dl float8)
language sql stable as {% filter body %}
  select h.id, h.clause, sum(h.tf), min(h.dl)
  from (
    select * from {{ ix }}._stored_hits(q, segments, skipped)
    union all
    select * from {{ ix }}._buffered_hits(q) where with_buffered
    union all
    select * from {{ ix }}._termless_hits(q) where (q).matches_termless
  ) h
  group by h.id, h.clause
{% endfilter %};
