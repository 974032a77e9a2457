{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
-- From a segment's documents to its postings.

-- The lists of one of `parts` shares of the terms. Documents arrive in order, and hashing keeps that order even when
-- it spills, so the settings spare every list a sort.
create function {{ store }}.list_terms(seg {{ store }}.segments, part int, parts int)
returns table (term text, df int, cf int, once int[], repeated int[], {{ m.each(fields, "tf_@ int[]") }})
language plpgsql stable parallel safe set enable_sort = off set enable_hashagg = on as {% filter body %}
begin
  return query
  select h.term, count(*)::int, sum(h.tf)::int, array_agg(d.doc) filter (where h.is_once), array_agg(d.doc) filter (where not h.is_once),
    {{ m.each(fields, "array_agg(h.tf_@) filter (where not h.is_once)") }}
  from (select {{ m.doc_of("d.id") }} as doc, d.terms from {{ store }}.documents d where {{ m.in_segment("d", "seg.id") }} order by d.id) d,
  lateral (
    select t.term, count(*)::int as tf,
{% if fields | length == 1 %}
      count(*) = 1 as is_once, count(*)::int as tf_1
{% else %}
      count(*) = 1 and min(t.field) = seg.main_field as is_once,
      {{ m.each(fields, "count(*) filter (where t.field = @)::int as tf_@", ",\n      ") }}
{% endif %}
    from (
{% for field in fields %}
      select {{ field }} as field, unnest(sqlir.tokens({{ m.field_terms("d.terms", field) }})) as term
{{ "      union all\n" if not loop.last else "" }}{% endfor %}
    ) t
    where parts = 1 or octet_length(t.term) % parts = part
    group by t.term
  ) h
  group by h.term;
end
{% endfilter %};

create function {{ store }}.invert_part(seg {{ store }}.segments, part int, parts int) returns setof {{ store }}.postings
language plpgsql stable parallel safe cost 1e6 as {% filter body %}
begin
  return query
  select seg.id, list.df, list.cf, list.term, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }}, summary.*
  from (select * from {{ store }}.list_terms(seg, part, parts) l order by l.term collate "C") list
  left join lateral (
    select * from {{ store }}.summarize(seg, list.once, list.repeated, {{ m.each(fields, "list.tf_@") }})
    where list.df > {{ frequent_df }} and seg.size > {{ large_segment }}
    offset 0
  ) summary on true;
end
{% endfilter %};

{{ w.in_parts("invert", "seg " ~ store ~ ".segments, ", "seg, ", "setof " ~ store ~ ".postings", 2) }}
