{% import "index/macros.sql" as m with context %}
{# The scope's column, unless the view shows it as part of the key. #}
{% macro scope_column(row, beside_keys=false) -%}
{% if index.scope and not (beside_keys and scope.name in index.keys | map(attribute="name")) %}{{ row }}.scope as {{ scope_name }}, {% endif %}
{%- endmacro %}
{% set verified %}(select {{ ix }}._verify()) is not null{% endset %}
-- The index as plain relations.

create or replace view {{ ix }}.documents as
select {{ scope_column("d", true) }}{{ m.public_keys("d") }}, {{ m.length("d") }} as length
from {{ ix }}._live_documents d
where {{ verified }};
{{ m.describe("view", "documents", "each row's number of terms") }}

create or replace view {{ ix }}.postings as
select {{ scope_column("d", true) }}{{ m.public_keys("d") }}, t.term, t.tf
from {{ ix }}._live_documents d,
lateral (select t.term, count(*)::int as tf from (select unnest(sqlir.tokens(d.terms)) as term) t group by t.term) t
where {{ verified }};
{{ m.describe("view", "postings", "how often each term occurs in each row") }}

create or replace view {{ ix }}.vocabulary as
select {{ scope_column("c") }}c.term, sum(c.df)::bigint as df, sum(c.cf)::bigint as cf
from (
  select s.scope, p.term, p.counted_df as df, p.counted_cf as cf from {{ ix }}._segments s, {{ ix }}._lists_of(s.id) p
  union all
  select v.scope, v.term, v.df, v.cf from {{ ix }}._buffered_vocabulary v
) c
where {{ verified }}
group by c.scope, c.term
having sum(c.df) > 0;
{{ m.describe("view", "vocabulary", "for each term, the rows that hold it and its occurrences") }}

create or replace view {{ ix }}.stats as
select {{ scope_column("c") }}sum(c.documents)::bigint as documents, sum(c.tokens)::bigint as tokens,
  {{ ix }}._vocabulary_size(c.scope) as terms,
  coalesce(sum(c.tokens)::float8 / nullif(sum(c.documents), 0), 0) as avg_length
from (
  select s.scope, s.documents, {{ m.each(fields, "s.tokens_@", " + ") }} as tokens from {{ ix }}._segments s
  union all
  select l.scope, l.sign, l.sign * {{ m.length("l") }} from {{ ix }}._buffered_entries l
{% if not index.scope %}
  union all
  select true, 0, 0  -- An empty index has its row too.
{% endif %}
) c
where {{ verified }}
group by c.scope{{ "\nhaving sum(c.documents) > 0" if index.scope else "" }};
{{ m.describe("view", "stats", "the numbers of rows, of occurrences of terms and of distinct terms") }}
