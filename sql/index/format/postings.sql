{% import "index/macros.sql" as m with context %}
{# Reading postings, whichever table a segment keeps them in. `tables` is `stored` for upkeep and `readable` for searches.

   A hit is a term in a document: (term, doc, tf_1.., joined_1..). A list has the columns of the table `postings`, with
   no `pack`. Nine terms in ten have so short a list that a row and its index entry would be several times its size, so
   those are stored in packs. #}

{% set count_columns = ["df", "cf", "counted_df", "counted_cf"] %}

{# `pattern` for each column of a list from `once` on, but for those of its summary. #}
{% macro each_array(pattern) -%}
{{ m.each(["once", "repeated"], pattern) }}, {{ m.each(fields, pattern.replace("@", "tf_@")) }}, {{ m.each(fields, pattern.replace("@", "joined_@")) }}
{%- endmacro %}

{% macro no_summary() -%}
null::varbit as sparse_bits, null::varbit as dense_bits, null::int[] as champions, null::int as shallow_impacts,
  null::int[] as impact_lengths, {{ m.each(fields, "null::int[] as impact_tf_@") }}
{%- endmacro %}

{# The line of a pack for the list `l`. #}
{% macro packed() -%}
E'\n' || l.term || ' ' || row({{ m.each(count_columns, "l.@") }}, {{ each_array("l.@") }})::text
{%- endmacro %}

{# The count that a bucket stores as null, which takes one bit. #}
{% set usual_tf = 1 if fields | length == 1 else 0 %}

{% macro tf(hit) -%}
({{ m.each(fields, hit ~ ".tf_@", " + ") }})
{%- endmacro %}

{% macro counted_tf(hit) -%}
({{ tf(hit) }}{{ m.each(fields, " - coalesce(" ~ hit ~ ".joined_@, 0)", "") }})
{%- endmacro %}

{% macro sign(number) -%}
btint4cmp({{ number }}, 0)
{%- endmacro %}

{# The columns df, cf, counted_df and counted_cf of the group of hits `h`, which have `term`. #}
{% macro counts(term) -%}
sum({{ sign(tf("h")) }})::int as df, sum({{ tf("h") }})::int as cf,
  case when sqlir.is_hidden({{ term }}) then 0 else sum({{ sign(counted_tf("h")) }})::int end as counted_df,
  case when sqlir.is_hidden({{ term }}) then 0 else sum({{ counted_tf("h") }})::int end as counted_cf
{%- endmacro %}

{# The hits of the bucket `b`. #}
{% macro bucket_hits() -%}
(select h.term, h.doc, {{ m.each(fields, "coalesce(h.tf_@, " ~ usual_tf ~ ") as tf_@") }}, {{ m.each(fields, "h.joined_@") }}
 from (
   select unnest(string_to_array(b.terms, ' ')) as term, unnest(b.docs)::int as doc,
     {{ m.each(fields, "unnest(b.tf_@) as tf_@") }}, {{ m.each(fields, "unnest(b.joined_@) as joined_@") }}
 ) h)
{%- endmacro %}

{# A small segment's list from the hits `h`, which come in the order of their documents. #}
{% macro small_list(segment, term) -%}
{{ segment }} as segment, {{ counts(term) }},
  {{ term }} collate "C" as term, null::int[] as once, array_agg(h.doc) filter (where h.doc >= 0) as repeated,
  {{ m.each(fields, "array_agg(h.tf_@) filter (where h.doc >= 0) as tf_@") }},
  {{ m.each(fields, "array_agg(h.joined_@) filter (where h.doc >= 0) as joined_@") }},
  {{ no_summary() }}, null::text collate "C" as pack
{%- endmacro %}

{# The hits of one term in a segment, if that is a small one. #}
{% macro hits_of(segment, term, tables) -%}
(select b.docs[b.place]::int as doc, {{ m.each(fields, "coalesce(b.tf_@[b.place], " ~ usual_tf ~ ") as tf_@") }},
   {{ m.each(fields, "b.joined_@[b.place] as joined_@") }}
 from (
   select b.*, unnest(array_positions(string_to_array(b.terms, ' '), {{ term }} collate "C")) as place
   from (
     -- Concatenating fetches an array once, where each use of the column would fetch it again.
     select b.terms, b.docs || '{}'::smallint[] as docs,
       {{ m.each(fields, "b.tf_@ || '{}'::int[] as tf_@") }}, {{ m.each(fields, "b.joined_@ || '{}'::int[] as joined_@") }}
     from {{ tables }}buckets b
     where {{ m.is_small(segment) }} and b.segment = {{ segment }} and b.last >= {{ term }} collate "C"
     order by b.last
     limit 1
   ) b
   where strpos(b.terms, {{ term }} collate "C") > 0
 ) b)
{%- endmacro %}

{# The list of one term in a large segment, or no row. #}
{% macro large_list_of(segment, term, tables) -%}
select p.segment, {{ m.each(count_columns, "coalesce(p.@, (p.short).@) as @") }},
  {{ term }} collate "C" as term, {{ each_array("coalesce(p.@, (p.short).@) as @") }},
  p.sparse_bits, p.dense_bits, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }}, null::text collate "C" as pack
from (
  select p.*, nullif(split_part(split_part(p.pack, E'\n' || {{ term }} collate "C" || ' ', 2), E'\n', 1), '')::{{ ix }}._short_list as short
  from {{ tables }}postings p
  where p.segment = {{ segment }} and p.term >= {{ term }} collate "C"
  order by p.term
  limit 1
) p
where (p.term = {{ term }} collate "C" or (p.short).df is not null)
{%- endmacro %}

{# The list of one term in one segment, or no row. #}
{% macro list_of(segment, term, tables) -%}
{{ large_list_of(segment, term, tables) }} and not {{ m.is_small(segment) }}
union all
select {{ small_list(segment, term) }}
from (select * from {{ hits_of(segment, term, tables) }} h order by h.doc) h
having {{ m.is_small(segment) }} and count(*) > 0
{%- endmacro %}

{# The packed lists in those rows `p` of `postings` that meet a `condition`, as text. #}
{% macro packed_lists(condition, tables) -%}
(select p.segment, split_part(p.line, ' ', 1) as term, split_part(p.line, ' ', 2) as list
 from (select p.segment, string_to_table(substr(p.pack, 2), E'\n') as line from {{ tables }}postings p where {{ condition }}) p
 offset 0)
{%- endmacro %}

{# One of the `count_columns` of such a list `p`. #}
{% macro packed_count(column) -%}
{% set place = count_columns.index(column) + 1 %}
{{ "substr(split_part(p.list, ',', 1), 2)" if place == 1 else "split_part(p.list, ',', %d)" % place }}::int
{%- endmacro %}

{# The lists in those rows `p` of `postings` that meet a `condition`. A packed one is parsed only if its arrays are used. #}
{% macro large_lists(condition, tables) -%}
select * from {{ tables }}postings p where {{ condition }} and p.pack is null
union all
select p.segment,
{% for column in count_columns %}
  {{ packed_count(column) }},
{% endfor %}
  p.term, {{ each_array("(l.short).@") }}, {{ no_summary() }}, null
from {{ packed_lists(condition, tables) }} p,
lateral (select p.list::{{ ix }}._short_list as short offset 0) l
{%- endmacro %}

{# The lists of a large segment whose terms are from `low` to `high`, both included. #}
{% macro large_lists_between(segment, low, high, tables) -%}
{% set condition %}
p.segment = {{ segment }} and p.term >= {{ low }} collate "C" and p.term <= coalesce(
  (select min(e.term) from {{ tables }}postings e where e.segment = {{ segment }} and e.term >= {{ high }} collate "C"), {{ high }})
{%- endset %}
select * from (
  {{ large_lists(condition, tables) | indent(2) }}
) l
where l.term >= {{ low }} collate "C" and l.term <= {{ high }} collate "C"
{%- endmacro %}

{# All lists of one segment. #}
{% macro lists_of(segment, tables) -%}
{{ large_lists("p.segment = " ~ segment, tables) }}
union all
select l.*
from {{ tables }}buckets b,
lateral (
  select {{ small_list(segment, "h.term") | indent(2) }}
  from (select * from {{ bucket_hits() | indent(2) }} h order by h.term, h.doc) h
  group by h.term
) l
where b.segment = {{ segment }}
{%- endmacro %}

{# The buckets of a segment that may hold a counted term. One between two hidden terms holds no others. #}
{% macro counted_buckets(segment, tables) -%}
(select *
 from (select b.*, lag(b.last) over (order by b.last) as previous from {{ tables }}buckets b where b.segment = {{ segment }}) b
 where (sqlir.is_hidden(b.previous) and sqlir.is_hidden(b.last)) is not true)
{%- endmacro %}

{# Rows (term, df) that add up to the counted df of each term of one segment. They cost far less than its lists. #}
{% macro dfs_in(segment, tables) -%}
select p.term, p.counted_df as df from {{ tables }}postings p where p.segment = {{ segment }} and p.pack is null
union all
select p.term, {{ packed_count("counted_df") }} from {{ packed_lists("p.segment = " ~ segment, tables) }} p
union all
select h.term, {{ sign(counted_tf("h")) }}
from {{ counted_buckets(segment, tables) }} b, lateral {{ bucket_hits() }} h
where not sqlir.is_hidden(h.term)
{%- endmacro %}

{# About how many documents the row `p` of `postings` lists, and no fewer. Its lists are not compressed, so none is fetched. #}
{% macro listed_at_most(p) -%}
(coalesce(pg_column_size({{ p }}.once), 0) + coalesce(pg_column_size({{ p }}.repeated), 0)) / 4
{%- endmacro %}

{# Settings for a function that adds those rows up. The planner expects few, and would sort them. #}
{% macro hashing() -%}
set enable_sort = off set enable_hashagg = on set work_mem = '32MB'
{%- endmacro %}
