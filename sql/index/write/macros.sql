{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as lists with context %}
{% import "index/format/word_macros.sql" as v with context %}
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
   {{ m.each(fields, sign ~ " * nullif(count(*) filter (where t.field = @ and sqlir.is_joined(t.token)), 0)::int as joined_@") }}
 from (
   select t.*, case when sqlir.is_joined(t.token) then sqlir.as_indexed(t.token) else t.token end as term
   from (
{% for field in fields %}
     select {{ field }} as field, string_to_table({{ m.field_terms("d.terms", field) }}, ' ') as token
{{ "     union all\n" if not loop.last else "" }}{% endfor %}
   ) t
   where t.token > ' '
 ) t
{% if caller is defined %}
 where {{ caller() }}
{% endif %}
 group by t.term)
{%- endmacro %}

{# Stores the hits in the caller's block in the buckets of the small segment `seg`. `sample` is a relation of `terms`,
   which are about the same as those of the hits. #}
{% macro write_buckets(sample) -%}
insert into {{ store }}.buckets
select seg.id, max(h.term), string_agg(h.term, ' '), array_agg(h.doc::smallint),
  {{ m.each(fields, "array_agg(nullif(h.tf_@, " ~ lists.usual_tf ~ "))") }},
  {{ m.each(fields, "case when count(h.joined_@) > 0 then array_agg(h.joined_@) end") }}
from (
  {{ caller() | trim | indent(2) }}
) h
group by width_bucket(h.term::name, (select sqlir.bucket_bounds(string_agg(t.terms, ' '), {{ bucket_tokens }}) from {{ sample }} t))
{%- endmacro %}

{# The lists of the large segment `seg`, without their summaries, from the hits in the caller's block. Those come in the
   order of their documents, and hashing keeps that order even when it spills, so a function that turns enable_sort off
   spares every list a sort. `counts` are the aggregates for df, cf, counted_df and counted_cf. #}
{% macro gather_lists(counts) -%}
{% set is_once %}{{ lists.tf("h") }} = 1 and {{ m.each(fields, "h.joined_@ is null", " and ") }}
{%- if fields | length > 1 %} and case seg.main_field {{ m.each(fields, "when @ then h.tf_@", " ") }} end = 1{% endif %}{% endset %}
select {{ counts }},
  h.term collate "C" as term, array_agg(h.doc) filter (where h.is_once) as once, array_agg(h.doc) filter (where not h.is_once) as repeated,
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

{# Rows for `postings`, from the lists in the caller's block, which must be all of a range of terms. #}
{% macro as_rows() -%}
{% set listed %}coalesce(cardinality(l.once), 0) + coalesce(cardinality(l.repeated), 0){% endset %}
with lists as materialized (  -- Else the planner might group by sorting, as it must sort anyway.
  select * from (
    {{ caller() | trim | indent(4) }}
  ) l
  where l.df <> 0 or l.cf <> 0 or l.counted_df <> 0 or l.counted_cf <> 0 or coalesce(l.once, l.repeated) is not null
)
select seg.id, l.*, summary.*, null::text collate "C"
from (select * from lists l where {{ listed }} > {{ packed_df }} order by l.term) l
left join lateral (
  select * from {{ store }}.summarize(seg, l.once, l.repeated, {{ m.each(fields, "l.tf_@") }})
  where {{ listed }} > {{ frequent_df }} and seg.size > {{ prunable_segment }}
  offset 0
) summary on true
union all
(select seg.id, {{ m.each(lists.count_columns, "null::int") }}, max(l.term) as last, {{ lists.each_array("null::int[]") }},
   {{ lists.no_summary() | indent(1) }}, string_agg(l.line, '')
 from (
   -- A long list counts as a whole pack, so that it lies within none.
   select l.*, sum(coalesce(octet_length(l.line), {{ pack_bytes }})) over (order by l.term rows unbounded preceding) / {{ pack_bytes }} as pack
   from (select l.term, case when {{ listed }} <= {{ packed_df }} then {{ lists.packed() }} end as line from lists l offset 0) l
 ) l
 where l.line is not null
 group by l.pack
 order by last)
{%- endmacro %}

{# Stores the sums of the rows (word, term, count) in the caller's block as words of `seg`. `folded` is an expression
   for a word's folded form, if the rows have it. No search looks for a word that is hashed. #}
{% macro write_words(folded=none) -%}
insert into {{ store }}.words
select seg.id, max(w.folded), string_agg(w.folded, ' '), string_agg(case when w.word = w.folded then '' else w.word end, ' '),
  string_agg(w.term, ' '), array_agg(nullif(w.count, 1))
from (
  -- Words that fold alike have one rank, and so share a block.
  select w.*, rank() over (order by w.folded rows unbounded preceding) / {{ block_words }} as block
  from (
    select {{ folded or v.fold("w") }} collate "C" as folded, w.word, w.term, sum(w.count)::int as count
    from (
      {{ caller() | trim | indent(6) }}
    ) w
    group by w.word, w.term
    having sum(w.count) <> 0
    offset 0
  ) w
  where not sqlir.is_hashed(w.word)
) w
group by w.block
order by w.block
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
select {{ store }}.next_entry(), a.partition, a.text_hash, a.sign, a.scope, {{ m.content("a") }}, a.words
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
