{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{% macro count_lists(terms=none) -%}
select l.term, c.*
from {{ t.lists(terms) | indent(2) }},
lateral (
  select p.owners[s.shift + h.doc] as pool,
    {{ m.each(fields, "sum(coalesce(h.in_@, (s.main_field = @)::int)) as tf_@", ",\n    ") }}
  from (select unnest(l.repeated || l.once) as doc, {{ m.each(fields, "unnest(l.tf_@) as in_@") }}) h
  group by 1
) c
{%- endmacro %}
-- The weights of terms in pools.

create type {{ ix }}._weighed as (pool int, term text collate "C", tf bigint, score float8);

-- Of the distinct `terms`, or of all, in each pool that holds them.
create function {{ ix }}._weigh_terms(r {{ ix }}._report, p {{ ix }}._pools, terms text[])
returns setof {{ ix }}._weighed
language plpgsql stable
{{ t.list_settings() }}
as {% filter body %}
begin
  if terms = '{}' then
    return;
  end if;
  return query
  with counts as (
    {{ count_lists() | indent(4) }}
    where p.owners is not null and _weigh_terms.terms is null
    union all
    {{ count_lists("_weigh_terms.terms") | indent(4) }}
    where p.owners is not null
    union all
    select o.term, o.pool, {{ m.each(fields, "(o.field = @)::int") }}
    from (
{% for field in fields %}
      select d.pool, {{ field }} as field, unnest(sqlir.tokens({{ m.field_terms("d.terms", field) }})) as term
      from rows from (unnest(p.member_pools), unnest(p.members)) d (pool)
{{ "      union all\n" if not loop.last else "" }}{% endfor %}
    ) o
    where _weigh_terms.terms is null or o.term in (select unnest(_weigh_terms.terms))
  ),
  pooled as (
    select c.pool, c.term, ({{ m.each(fields, "sum(c.tf_@::int)", " + ") }}) as tf,
      {{ m.each(fields, "r.weights[@] * sum(c.tf_@::int)", " + ") }} as weighted_tf,
      count(*) over (partition by c.term)::float8 as df
    from counts c
    where c.pool > 0
    group by c.term, c.pool
  )
  select w.pool, w.term, w.tf, {{ t.weight("w.weighted_tf", "w.df", "w.pool") }}
  from pooled w;
end
{% endfilter %};
