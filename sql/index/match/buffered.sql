{% import "index/macros.sql" as m with context %}
-- Each clause's occurrences in each field of the buffered documents. It is inlined.
create function {{ ix }}._buffered_counts(q {{ ix }}._search, asked sqlir.parsed_query)
returns table (place int, sign int, clause int, {{ m.each(fields, "tf_@ int, length_@ int") }})
language sql stable as {% filter body %}
{% set is_few = "cardinality((asked).terms) <= 30 and not (asked).has_multi_term" %}
  -- A few terms are searched for in the text. Doubled spaces keep two occurrences from sharing one.
  select l.ordinality::int, l.sign::int, t.clause,
{% for field in fields %}
    cardinality(string_to_array(replace(sqlir.as_indexed({{ m.field_terms("l.terms", field) }}), ' ', '  '), t.spaced)) - 1, l.length_{{ field }}{{ "," if not loop.last else "" }}
{% endfor %}
  from (select ' ' || unnest((asked).terms) || ' ' as spaced, unnest((asked).term_clauses) as clause offset 0) t, unnest((q).buffered) with ordinality l
  where {{ is_few }} and strpos(l.terms, ltrim(t.spaced)) > 0 and strpos(sqlir.as_indexed(l.terms), t.spaced) > 0
  union all
  select o.place::int, min(o.sign), t.clause,
    {{ m.each(fields, "count(*) filter (where o.field = @)::int, min(o.length_@)", ",\n    ") }}
  from (
    select l.ordinality as place, l.sign, {{ m.each(fields, "l.length_@") }}, f.field,
      unnest(string_to_array(sqlir.as_indexed({{ m.field_terms("l.terms", "f.field") }}), ' ')) as term
    from unnest((q).buffered) with ordinality l, (values {{ m.each(fields, "(@)") }}) f (field)
  ) o
  join (select unnest((asked).terms) as term, unnest((asked).term_clauses) as clause) t on t.term = o.term
  where not ({{ is_few }})
  group by o.place, t.clause
{% endfilter %};
