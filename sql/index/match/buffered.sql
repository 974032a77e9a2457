{% import "index/macros.sql" as m with context %}
{% macro read_buffered(view) -%}
select stats.documents + coalesce(sum(l.sign), 0), stats.bytes + coalesce(sum(l.sign * l.bytes), 0),
  array[{{ m.each(fields, "stats.tokens[@] + coalesce(sum(l.sign * l.length_@), 0)") }}],
  coalesce(array_agg(row(l.id, l.sign, l.scope, {{ m.content("l") }})::{{ ix }}._buffered)
    filter (where l.terms like any (patterns)), '{}'),
  bool_or(l.sign < 0 and l.terms like any (patterns))
into stats.documents, stats.bytes, stats.tokens, q.buffered, has_deletions
from {{ ix }}.{{ view }} l
where {{ m.in_scope("l", "q.scope") }}
{%- endmacro %}
-- The documents that a search reads outside any segment.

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

-- Adds those that bear on the query to a search, and all of them to its statistics.
create function {{ ix }}._add_buffered(
  inout q {{ ix }}._search, asked sqlir.parsed_query, counts_terms boolean, are_pending boolean, inout stats sqlir.statistics
)
language plpgsql stable as {% filter body %}
declare
  patterns constant text[] := case when asked.matches_termless or sqlir.is_masked() then array['%'] else sqlir.term_patterns(asked.terms) end;
  has_deletions boolean;
  counted record;
begin
  if are_pending then
    {{ read_buffered("_pending_of(q.scope)") | indent(4) }};
  else
    {{ read_buffered("_visible_documents") | indent(4) }};
    if counts_terms and asked.has_multi_term then
      perform sqlir.check_postings_in(array(select l.terms from unnest(q.buffered) l), asked, stats.tokens);
    end if;
  end if;
  if counts_terms and cardinality(q.buffered) > 0 and not sqlir.is_masked() then
    for counted in
      select c.clause, sum(c.sign) as df, sum(c.sign * ({{ m.each(fields, "c.tf_@", " + ") }})) as cf
      from {{ ix }}._buffered_counts(q, asked) c
      group by c.clause
    loop
      stats.df[counted.clause] := stats.df[counted.clause] + counted.df;
      stats.cf[counted.clause] := stats.cf[counted.clause] + counted.cf;
    end loop;
  end if;
  if has_deletions then
    q := {{ ix }}._apply_deletions(q);
  end if;
end
{% endfilter %};

-- Takes the buffered deletions out of a search, along with the documents that they delete.
create function {{ ix }}._apply_deletions(q {{ ix }}._search) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  removed bigint[];
  part record;
  masks varbit[] := q.masks;
begin
  with resolved as (
    {{ m.resolve("unnest(q.buffered)", readable) | indent(4) }}
  )
  select array(select l from unnest(q.buffered) l where l.id in (select r.id from resolved r where r.fate = 'added')),
    array(select r.id from resolved r where r.fate = 'removed')
  into q.buffered, removed;
  for part in select * from sqlir.by_segment(removed, q.segments) loop
    masks[part.place] := sqlir.without(masks[part.place], part.docs, q.sizes[part.place]);
  end loop;
  q.masks := masks;
  return q;
end
{% endfilter %};
