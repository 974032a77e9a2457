{% import "index/macros.sql" as m with context %}
{# Reading postings, whichever table a segment keeps them in. `tables` is `stored` for upkeep and `readable` for searches.

   A hit is a term in a document: (term, doc, tf_1.., joined_1..). A list is a row of the table `postings`. #}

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
   select unnest(string_to_array(b.terms, ' ')) as term, unnest(b.docs) as doc,
     {{ m.each(fields, "unnest(b.tf_@) as tf_@") }}, {{ m.each(fields, "unnest(b.joined_@) as joined_@") }}
 ) h)
{%- endmacro %}

{# A small segment's list from the hits `h`, which come in the order of their documents. #}
{% macro small_list(segment, term) -%}
{{ segment }} as segment, {{ counts(term) }},
  {{ term }} collate "C" as term, null::int[] as once, array_agg(h.doc) filter (where h.doc >= 0) as repeated,
  {{ m.each(fields, "array_agg(h.tf_@) filter (where h.doc >= 0) as tf_@") }},
  {{ m.each(fields, "array_agg(h.joined_@) filter (where h.doc >= 0) as joined_@") }},
  null::varbit as sparse_bits, null::varbit as dense_bits, null::int[] as champions, null::int as shallow_impacts,
  null::int[] as impact_lengths, {{ m.each(fields, "null::int[] as impact_tf_@") }}
{%- endmacro %}

{# The hits of one term in a segment, if that is a small one. #}
{% macro hits_of(segment, term, tables) -%}
(select b.docs[b.place] as doc, {{ m.each(fields, "coalesce(b.tf_@[b.place], " ~ usual_tf ~ ") as tf_@") }},
   {{ m.each(fields, "b.joined_@[b.place] as joined_@") }}
 from (
   select b.*, unnest(array_positions(string_to_array(b.terms, ' '), {{ term }} collate "C")) as place
   from (
     -- Concatenating fetches an array once, where each use of the column would fetch it again.
     select b.terms, b.docs || '{}'::int[] as docs,
       {{ m.each(fields, "b.tf_@ || '{}'::int[] as tf_@") }}, {{ m.each(fields, "b.joined_@ || '{}'::int[] as joined_@") }}
     from {{ tables }}buckets b
     where {{ m.is_small(segment) }} and b.segment = {{ segment }} and b.last >= hashtext({{ term }} collate "C")
     order by b.last
     limit 1
   ) b
   where strpos(b.terms, {{ term }} collate "C") > 0
 ) b)
{%- endmacro %}

{% macro large_list_of(segment, term, tables) -%}
select * from {{ tables }}postings p where p.segment = {{ segment }} and p.term = {{ term }} collate "C"
{%- endmacro %}

{# The list of one term in one segment, or no row. #}
{% macro list_of(segment, term, tables) -%}
{{ large_list_of(segment, term, tables) }} and not {{ m.is_small(segment) }}
union all
select {{ small_list(segment, term) }}
from (select * from {{ hits_of(segment, term, tables) }} h order by h.doc) h
having {{ m.is_small(segment) }} and count(*) > 0
{%- endmacro %}

{# All lists of one segment. #}
{% macro lists_of(segment, tables) -%}
select * from {{ tables }}postings p where p.segment = {{ segment }}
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
