{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{# No function of the write path names a user's type in its body, as that type may be renamed: use %type. #}

{% macro text_bytes(entry) -%}
{{ m.each(fields, "coalesce(octet_length(" ~ entry ~ ".field_@), 0)::bigint", " + ") }}
{%- endmacro %}

{# Runs the caller's block for each `batch` of a cursor over source_versions: as many rows as are worth analysing
   together, with `batch_bytes` of text. Then closes the cursor. #}
{% macro each_batch(cursor) -%}
{% set bytes = text_bytes("entry") %}
declare
  entry {{ store }}.source_versions;
  has_more boolean := true;
begin
  while has_more loop
    declare
      batch {{ store }}.source_versions[];
      batch_bytes bigint := 0;
    begin
      for place in 1..{{ batch_rows }} loop
        fetch {{ cursor }} into entry;
        has_more := found;
        exit when not found;
        batch[place] := entry;
        batch_bytes := batch_bytes + {{ bytes }};
        if batch_bytes > {{ batch_bytes }} then
          perform {{ store }}.refuse_row(entry, {{ bytes }}) where entry.sign > 0 and {{ bytes }} > {{ max_row_bytes }};
          exit;
        end if;
      end loop;
      exit when batch is null;
      {{ caller() | trim | indent(6) }}
    end;
  end loop;
  close {{ cursor }};
end;
{%- endmacro %}

{# The id of a new entry. With the writer's number in it, it is unique even after the sequence was set back. #}
{% macro next_entry() -%}
(pg_current_xact_id()::xid::text::bigint << 31 | nextval({{ (store ~ ".entry_numbers") | literal }}))
{%- endmacro %}

{# About how many entries were written after `entry`, in all scopes. It is only a hint. #}
{% macro age(entry) -%}
(((select pg_sequence_last_value({{ (store ~ ".entry_numbers") | literal }})) - {{ entry }}.id) & {{ 2 ** 31 - 1 }})
{%- endmacro %}

{# The order of a segment's documents. #}
{% macro shortest_first(row) -%}
{{ m.length(row) }}{% for field in fields[1:] %}, {{ row }}.length_{{ field }}{% endfor %}
{%- endmacro %}

{# The hits of the document `d`, without their doc. A caller's block may hold a condition on the token `t`. #}
{% macro hits(sign="1") -%}
(select t.term,
   {{ m.each(fields, sign ~ " * count(*)" ~ (" filter (where t.field = @)" if fields | length > 1 else "") ~ "::int as tf_@") }},
   {{ m.each(fields, sign ~ " * nullif(count(*) filter (where t.field = @ and t.token <> t.term), 0)::int as joined_@") }}
 from (
   select t.*, case when sqlir.is_hidden(t.token) then sqlir.as_indexed(t.token) else t.token end as term
   from (
{% for field in fields %}
     select {{ field }} as field, unnest(sqlir.all_tokens({{ m.field_terms("d.terms", field) }})) as token
{{ "     union all\n" if not loop.last else "" }}{% endfor %}
   ) t
 ) t
{% if caller is defined %}
 where {{ caller() }}
{% endif %}
 group by t.term)
{%- endmacro %}

{# Stores the hits in the caller's block, which also have their term's `hash`, in the buckets of the small segment `seg`.
   None is above `high`. Buckets end at multiples of powers of two, so that a merge step seldom cuts through one. #}
{% macro write_buckets(high) -%}
{% set width %}(select (1 << 30 - least(ln(seg.merge_cost / {{ 4 * bucket_cost }} + 1) / ln(2::float8), 20)::int) - 1){% endset %}
insert into {{ store }}.buckets
select seg.id, least(h.last, {{ high }}), string_agg(h.term, ' '), array_agg(h.doc),
  {{ m.each(fields, "array_agg(nullif(h.tf_@, " ~ lists.usual_tf ~ "))") }},
  {{ m.each(fields, "case when count(h.joined_@) > 0 then array_agg(h.joined_@) end") }}
from (
  select h.*, h.hash | {{ width }} as last
  from (
    {{ caller() | trim | indent(4) }}
  ) h
) h
group by h.last
{%- endmacro %}

{# The lists of the large segment `seg`, without their summaries, from the hits in the caller's block. Those come in the
   order of their documents, and hashing keeps that order even when it spills, so a function that turns enable_sort off
   spares every list a sort. `counts` are the aggregates for df, cf, counted_df and counted_cf. #}
{% macro large_lists(counts) -%}
{% set is_once %}{{ lists.tf("h") }} = 1 and {{ m.each(fields, "h.joined_@ is null", " and ") }}
{%- if fields | length > 1 %} and case seg.main_field {{ m.each(fields, "when @ then h.tf_@", " ") }} end = 1{% endif %}{% endset %}
select {{ counts }},
  h.term collate "C", array_agg(h.doc) filter (where h.is_once) as once, array_agg(h.doc) filter (where not h.is_once) as repeated,
  {{ m.each(fields, "array_agg(h.tf_@) filter (where not h.is_once) as tf_@") }},
  {{ m.each(fields, "case when count(h.joined_@) > 0 then array_agg(h.joined_@) filter (where not h.is_once) end as joined_@") }}
from (
  select h.*, case when h.doc >= 0 then {{ is_once }} end as is_once
  from (
    {{ caller() | trim | indent(4) }}
  ) h
  offset 0
) h
group by h.term
{%- endmacro %}

{# Rows for `postings`, from the lists in the caller's block. #}
{% macro with_summaries() -%}
with lists as materialized (  -- Else the planner might group by sorting, as it must sort anyway.
  {{ caller() | trim | indent(2) }}
)
select seg.id, l.*, summary.*
from (
  select * from lists l
  where (l.df, l.cf, l.counted_df, l.counted_cf) <> (0, 0, 0, 0) or coalesce(l.once, l.repeated) is not null
  order by l.term
) l
left join lateral (
  select * from {{ store }}.summarize(seg, l.once, l.repeated, {{ m.each(fields, "l.tf_@") }})
  where coalesce(cardinality(l.once), 0) + coalesce(cardinality(l.repeated), 0) > {{ frequent_df }} and seg.size > {{ prunable_segment }}
  offset 0
) summary on true
{%- endmacro %}

{# Stores the sums of the rows (word, term, count) in the caller's block as words of `seg`. No search looks for one that
   is hashed. #}
{% macro write_words() -%}
perform {{ store }}.write_words(seg.id, array_agg(summed.word), array_agg(summed.term), array_agg(summed.count))
from (
  select w.word, w.term, sum(w.count) as count
  from (
    {{ caller() | trim | indent(4) }}
  ) w
  group by w.word, w.term
  having sum(w.count) <> 0 and not sqlir.is_hashed(w.word)
) summed
{%- endmacro %}

{# For a function that stores long values. It calls sqlir.prefer_lz4, whose choice this clause takes back on return. #}
{% macro own_compression() -%}
set default_toast_compression = pglz
{%- endmacro %}

{# Merges sort and group whole segments. #}
{% macro bulk_settings() -%}
set search_path = pg_catalog, pg_temp set work_mem = '32MB'
{{ m.steady_plans() }}
{%- endmacro %}

{# Defines `name`(..., is_large), which gives the rows of all parts of `name`_part(..., part, parts). A large job's
   parts run side by side, as the branches of a Parallel Append, with the workers that an index build may use. #}
{% macro in_parts(name, parameters, arguments, returns, parts) -%}
create function {{ store }}.{{ name }}({{ parameters }}is_large boolean) returns {{ returns }}
language plpgsql stable
set max_parallel_workers_per_gather = 0 set parallel_setup_cost = 0 set parallel_tuple_cost = 0
as {% filter body %}
begin
  if not is_large or current_setting('max_parallel_maintenance_workers') = '0' then
    return query select * from {{ store }}.{{ name }}_part({{ arguments }}0, 1);
    return;
  end if;
  perform set_config('max_parallel_workers_per_gather', current_setting('max_parallel_maintenance_workers'), true);
  return query
{% for part in range(parts) %}
  select * from {{ store }}.{{ name }}_part({{ arguments }}{{ part }}, {{ parts }}){{ ";" if loop.last else "\n  union all" }}
{% endfor %}
end
{% endfilter %};
{%- endmacro %}

{% macro main_field() -%}
array_position(array[{{ m.each(fields, "seg.tokens_@") }}], greatest({{ m.each(fields, "seg.tokens_@") }}))
{%- endmacro %}

{# Appends the analysed rows `a`, which the caller's block gives, to the buffer. An entry is urgent if the store is
   exposed, or its partition is new. #}
{% macro append() -%}
insert into {{ store }}.pending as p (id, partition, text_hash, sign, scope, {{ m.content() }}, words)
select {{ next_entry() }}, a.partition, a.text_hash, a.sign, a.scope, {{ m.content("a") }}, a.words
from {{ caller() | trim }}
returning p.id, p.scope, {{ m.cost("p") }} as cost,
  {{ exposure() | indent(2) }} is not null
    or p.partition <> 0 and not exists (select from {{ store }}.guard k where p.partition = any (k.relations)) as is_urgent
{%- endmacro %}

{# Whether an appended entry asks for upkeep: with a chance of its cost in `request_cost`, so that most writes do none.
   Its number stands in for a random one. Each `round` numbers in a row are permuted by a golden-ratio step, which
   leaves no long gaps between requests. The hash keeps a pattern in the writes from always missing one scope. #}
{% macro volunteers(written) -%}
{% set round = request_cost // document_cost %}
{% set number = "(" ~ written ~ ".id & " ~ (2 ** 31 - 1) ~ ")" %}
({{ written }}.is_urgent or (({{ number }} * {{ (round * 0.618) | int // 2 * 2 + 1 }} + hashint8({{ number }} / {{ round }})) & {{ round - 1 }}) * {{ document_cost }} < {{ written }}.cost)
{%- endmacro %}

{# Why a role that may not read the source could read the store: 'owner', 'policy', or null. #}
{% macro exposure() -%}
{% set cause = "case when t.relowner <> s.relowner then 'owner' when t.relrowsecurity and not s.relrowsecurity then 'policy' end" %}
(select {{ "min(" ~ cause ~ ")" if index.links else cause }}
 from pg_class t, pg_class s
 where t.oid = {{ "any (" ~ store ~ ".linked_tables())" if index.links else store ~ ".source()" }} and s.oid = {{ (store ~ ".pending") | literal }}::regclass)
{%- endmacro %}
