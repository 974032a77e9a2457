{% import "runtime/reports/macros.sql" as t with context %}
{# A group is a bit of a bigint. With more groups, a sample would say too little anyway. #}
{% set max_groups = 62 %}
{# Three in four terms are rarer than this. In a large collection none of them is a keyword. #}
{% set rare_cf = 8 %}
-- The weights of terms in groups.

-- Of the distinct `terms`, or of all, in each group that holds them.
create or replace function sqlir.weigh_terms(r sqlir.report, g sqlir.group_documents, terms text[])
returns setof sqlir.term_weight
language plpgsql stable
{{ t.list_settings() }}
as $$
begin
  if terms = '{}' then
    return;
  end if;
  return query execute format(
    $query$
      select c.group_number, c.term collate "C", c.tf, {{ t.weight("c.weighted_tf", "c.df", "c.group_number") }}
      from (select ($1).k1, ($1).b, ($1).idf) r, (select ($2).lengths, ($2).avg_length) g, (
        select c.*, count(*) over (partition by c.term)::float8 as df from %I._term_counts($1, $2, $3) c
      ) c
    $query$, r.index_name)
  using r, g, terms;
end
$$;

-- The best `top` terms of each group. With no `top`, `terms` may say which are of interest.
create or replace function sqlir.best_terms(r sqlir.report, g sqlir.group_documents, top bigint, terms text[] default null)
returns setof sqlir.term_weight
language plpgsql stable as $$
declare
  contenders sqlir.term_weight[];
begin
  if top is null then
    return query select * from sqlir.weigh_terms(r, g, terms);
    return;
  elsif top = 0 then
    return;
  elsif g.stored_groups is not null and cardinality(g.lengths) <= {{ max_groups }} then
    contenders := coalesce(sqlir.weigh_contenders(r, g, top, {{ rare_cf }}), sqlir.weigh_contenders(r, g, top, 1));
  end if;
  return query
  select w.group_number, w.term, w.tf, w.score
  from (
    select w.*, row_number() over (partition by w.group_number order by w.score desc, w.term) as place
    from (select * from unnest(contenders) union all select * from sqlir.weigh_terms(r, g, null) where contenders is null) w
  ) w
  where w.place <= top;
end
$$;
