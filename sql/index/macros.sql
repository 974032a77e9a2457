{# Fragments that several templates of an index share. #}
{% import "runtime/macros.sql" as shared %}
{% set each = shared.each %}

{% macro declare(columns) -%}
{% for name, column in columns.items() %}{{ name }} {{ column.declaration }}{{ ", " if not loop.last else "" }}{% endfor %}
{%- endmacro %}

{# The columns that stored documents, pending entries and staged rows have in common. #}
{% macro content(row="") -%}
{% set of = row ~ "." if row else "" %}
{{ each(carried, of ~ "@") }}, {{ each(fields, of ~ "length_@") }}, {{ of }}bytes, {{ of }}terms
{%- endmacro %}

{% macro declare_content() -%}
{{ declare(carried) }},
  {{ each(fields, "length_@ int") }},
  bytes int,
  terms text collate "C"
{%- endmacro %}

{% macro length(row) -%}
({{ each(fields, row ~ ".length_@", " + ") }})
{%- endmacro %}

{% macro field_weights() -%}
array[{{ index.fields | map(attribute="weight") | join(", ") }}]::float8[]
{%- endmacro %}

{# The unit in which upkeep is measured. #}
{% macro cost(row) -%}
({{ length(row) }} + {{ document_cost }})
{%- endmacro %}

{% macro same_key(left, right) -%}
{% for name, key in keys.items() %}{{ left }}.{{ name }} {{ key.equals }} {{ right }}.{{ name }}{{ " and " if not loop.last else "" }}{% endfor %}
{%- endmacro %}

{# Whether `row` has the key that a caller passed as `value`, which is of `key_type`. #}
{% macro has_key(row, value) -%}
{% for name, key in keys.items() %}{{ row }}.{{ name }} {{ key.equals }} {{ "(" ~ value ~ ")." ~ key_names[name] if composite_key else value }}{{ " and " if not loop.last else "" }}{% endfor %}
{%- endmacro %}

{% macro in_scope(row, value) -%}
{{ row }}.scope {{ scope.equals }} {{ value }}
{%- endmacro %}

{# The key columns of `row` under their public names, after the scope where a view shows it. #}
{% macro public_keys(row) -%}
{% for name in keys %}{{ row }}.{{ name }} as {{ key_names[name] }}{{ ", " if not loop.last else "" }}{% endfor %}
{%- endmacro %}

{# What tells one version of a row from another. It is text because 1.0 = 1.00, and yet they are two keys to show. #}
{% macro identity(row) -%}
row({{ each(carried, row ~ ".@") }}, {{ row }}.bytes, {{ row }}.terms)::text collate "C"
{%- endmacro %}

{# The columns that decide a row's terms, each after `prefix`. #}
{% macro analysed(prefix="") -%}
{{ prefix ~ "language, " if index.language_column }}{{ each(fields, prefix ~ "field_@") }}
{%- endmacro %}

{% macro analyzer_fingerprint() -%}
sqlir.{% if index.language_column %}languages{% else %}analyzer{% endif %}_fingerprint({{ analyzer }})
{%- endmacro %}

{# A hash of the fields and the language of `row`, before analysis. With it, a table is compared with its index without analysing it. #}
{% macro text_hash(row) -%}
{% set names = analysed(row ~ ".").split(", ") %}
({% for name in names %}hashtextextended(coalesce({{ name }}, ''), {% endfor %}0{{ ")" * names | length }} >> 32)::int
{%- endmacro %}

{% macro first_id(segment) -%}
({{ segment }}::bigint << {{ doc_bits }})
{%- endmacro %}

{# The ids of a segment's documents, as an array. #}
{% macro ids_of(segment, docs) -%}
array(select {{ first_id(segment) }} + unnest({{ docs }}))
{%- endmacro %}

{# The same for the documents in the masks of several segments. #}
{% macro ids_in_masks(segments, masks) -%}
array(select {{ first_id("s.id") }} + unnest(sqlir.to_docs(s.mask)) from (select unnest({{ segments }}) as id, unnest({{ masks }}) as mask) s)
{%- endmacro %}

{% macro segment_of(id) -%}
({{ id }} >> {{ doc_bits }})::int
{%- endmacro %}

{% macro doc_of(id) -%}
({{ id }} & {{ 2 ** doc_bits - 1 }})::int
{%- endmacro %}

{# The rows of the forward index that a flush or a build wrote for `segment`. #}
{% macro born_in(row, segment) -%}
{{ row }}.row_id >= {{ first_id(segment) }} and {{ row }}.row_id < {{ first_id("(" ~ segment ~ " + 1)") }}
{%- endmacro %}

{# Small and large are two ways to store postings, not sizes: a build makes a large segment even of one row. #}
{% macro is_small(segment) -%}
({{ segment }} & 1 = 1)
{%- endmacro %}

{# The caller's statement, given the function of match/reads.sql that reads a term's postings. Where the segment
   `is_large`, one will do that has less to set up. #}
{% macro by_postings_reader(is_large) -%}
if {{ is_large }} then
{{ caller(ix ~ "._large_postings_of") }}  else
{{ caller(ix ~ "._postings_of") }}  end if;
{%- endmacro %}

{# The row_id under which the forward index has a document. `tables` is `stored` for upkeep and `readable` for searches. #}
{% macro row_id(segment, doc, tables) -%}
coalesce(
  (select i.row_ids[{{ doc }} % {{ row_id_block }} + 1] from {{ tables }}row_ids i where i.segment = {{ segment }} and i.block = {{ doc }} / {{ row_id_block }}),
  {{ first_id(segment) }} + {{ doc }})
{%- endmacro %}

{# The reverse: the id of the document whose row of the forward index is `row`. #}
{% macro present_id(row, tables) -%}
coalesce(
  (select {{ first_id("v.segment") }} + v.docs[{{ doc_of(row ~ ".row_id") }} % {{ move_block }} + 1]
   from {{ tables }}moves v where v.first_row_id = {{ row }}.row_id - {{ row }}.row_id % {{ move_block }}),
  {{ row }}.row_id)
{%- endmacro %}

{# A document's row of the forward index, as a relation. It is empty if the document was deleted. #}
{% macro document_at(segment, doc, tables) -%}
(select * from {{ tables }}forward f where f.row_id = {{ row_id(segment, doc, tables) }} offset 0)
{%- endmacro %}

{% macro document(id, tables) -%}
{{ document_at(segment_of(id), doc_of(id), tables) }}
{%- endmacro %}

{# The bitmap of a row of _postings, as stored: null for a rare term. #}
{% macro stored_bits(row) -%}
coalesce({{ row }}.sparse_bits, {{ row }}.dense_bits)
{%- endmacro %}

{% macro max_tf(terms) -%}
(select coalesce(max(c.tf), 0)::int from sqlir.term_counts({{ terms }}) c)
{%- endmacro %}

{# The same for a stored document. `tables` is `stored` for maintenance and `readable` for searches. #}
{% macro stored_max_tf(id, tables) -%}
(select b.max_tfs[{{ doc_of(id) }} % {{ max_tf_block }} + 1] from {{ tables }}max_tfs b
 where b.segment = {{ segment_of(id) }} and b.block = {{ doc_of(id) }} / {{ max_tf_block }})
{%- endmacro %}

{# The part of a document's terms that is one field. #}
{% macro field_terms(terms, field) -%}
{% if fields | length == 1 %}{{ terms }}{% else %}split_part({{ terms }}, E'\t', {{ field }}){% endif %}
{%- endmacro %}

{# The stored terms of the document `l` in which a leaf of a program looks. #}
{% macro terms_searched_by(step) -%}
{% if fields | length == 1 %}l.terms{% else %}case {{ step }}.field when 0 then l.terms else {{ field_terms("l.terms", step ~ ".field") }} end{% endif %}
{%- endmacro %}

{# What `entries` come to once opposite ones cancel, as rows (fate, id):
   'added'      an entry that is a live document
   'removed'    a stored document that an entry deletes
   'unmatched'  a deletion that has arrived before its row, as when a user's trigger rewrites that row
   A flush names the `segments` from which it may remove, also tells apart texts that have the same terms, and is told
   which entries are 'cancelled'. #}
{% macro resolve(entries, tables, segments=none) -%}
select outcome.fate, outcome.id
from (
  select e.scope, {{ each(keys, "e.@") }}, {{ "e.text_hash, " if segments else "" }}{{ identity("e") }} as identity, sum(e.sign)::int as net,
    array_agg(e.id) filter (where e.sign > 0) as additions, array_agg(e.id) filter (where e.sign < 0) as deletions
  from {{ entries }} e
  group by e.scope, {{ each(keys, "e.@") }}, {{ "e.text_hash, " if segments else "" }}identity
{% if not segments %}
  having sum(e.sign) <> 0
{% endif %}
) netted,
lateral (
  select array(
    select d.id from {{ tables }}documents d
    where netted.net < 0 and {{ same_key("d", "netted") }} and {{ identity("d") }} = netted.identity
{% if segments %}
      and d.text_hash = netted.text_hash and {{ segment_of("d.id") }} = any ({{ segments }})
{% else %}
      and (select {{ in_scope("s", "netted.scope") }} from {{ tables }}segments s where s.id = {{ segment_of("d.id") }})
{% endif %}
  ) as ids
  offset 0
) stored,
lateral (
  select 'added' as fate, unnest(netted.additions[:netted.net]) as id
  union all
  select 'removed', unnest(stored.ids[:-netted.net])
  union all
  select 'unmatched', unnest(netted.deletions[:-netted.net - cardinality(stored.ids)])
{% if segments %}
  union all
  select 'cancelled', unnest(netted.additions[netted.net + 1:] || netted.deletions[-netted.net + 1:])
{% endif %}
) outcome
{%- endmacro %}

{# One plan per statement, which suits tables of any size: it may be cached while they are empty. Floats are compared
   and labelled as text, so they must be written with all their digits. #}
{% macro steady_plans() -%}
set plan_cache_mode = force_generic_plan set jit = off set max_parallel_workers_per_gather = 0 set extra_float_digits = 1
set enable_seqscan = off set enable_bitmapscan = off set enable_material = off set enable_memoize = off
{%- endmacro %}

{# Told of its default 1,000 rows, the planner reads a whole table to join it to ten hits. #}
{% macro few_rows() -%}
rows 10
{%- endmacro %}

{# The parameters that every function with a query takes, after its own. #}
{% macro search_parameters() -%}
syntax text default 'web', operator text default 'or', filter jsonb default null,
  among {{ key_type }}[] default null{{ scope_parameter() }}{{ ", language text default null" if index.language_column }}
{%- endmacro %}

{# Of those, the ones that keep to some rows, for a function that has the others elsewhere. #}
{% macro row_parameters() -%}
filter jsonb default null, among {{ key_type }}[] default null{{ ", language text default null" if index.language_column }}
{%- endmacro %}

{# The first statement of a function with those parameters. From there on the language is a part of the filter. #}
{% macro take_language() -%}
{% if index.language_column %}filter := sqlir.with_language(filter, language);{% endif %}
{%- endmacro %}

{% macro scope_parameter() -%}
{{ ", scope " ~ scope.argument_type ~ " default null" if index.scope else "" }}
{%- endmacro %}

{% macro scope_argument() -%}
{{ "scope" if index.scope else "true" }}
{%- endmacro %}

{# The comment also marks an object as sqlir's, which `drop` may remove. #}
{% macro describe(kind, name, text) -%}
comment on {{ kind }} {{ ix }}.{{ name }} is {{ ("sqlir: " ~ text) | literal }};
{%- endmacro %}

{# The idf that lower bounds of norms use for a term which has `df` in the segment `reference`. Null if they leave it out. #}
{% macro reference_idf(tables, term, df) -%}
nullif(greatest({{ least_idf }}::float8, coalesce(
  case when reference.has_idf_overrides then (select u.idf from {{ tables }}idf_overrides u where u.segment = reference.segment and u.term = {{ term }}) end,
  ln(reference.size / greatest({{ df }}, 1)::float8))), {{ least_idf }}::float8)
{%- endmacro %}

{# The pending entries of a scope, without a look at the dead rows below its low-water mark: see write/low_water.sql.
   `locking` is a clause such as FOR UPDATE. #}
{% macro pending_of(value, tables, condition="true", locking="") -%}
(select p.*
 from (
   select unnest(w.writers) as first, unnest(trim_array(w.writers, 1)) as last
   from (
     select coalesce(
       (select w.writers from {{ tables }}valid_low_water w where {{ in_scope("w", value) }} order by w.writer desc limit 1), '{0}') as writers
     offset 0
   ) w
 ) w,
 lateral (
   select p.* from {{ tables }}pending p
   where {{ in_scope("p", value) }} and p.writer between w.first and coalesce(w.last, '{{ 2 ** 63 - 1 }}'){{ " and " ~ condition if condition != "true" else "" }}
   offset 0 {{ locking }}
 ) p)
{%- endmacro %}

{# What the signed rows in the caller's block come to once equal versions cancel. They have the columns of `pending`
   from `partition` on. #}
{% macro net_entries() -%}
select e.partition, e.text_hash, sign(e.net)::smallint as sign, e.scope, {{ content("e") }}, e.words
from (
  select e.*, sum(e.sign) over version as net, row_number() over (version order by e.words is null) as place
  from (
    {{ caller() | trim | indent(4) }}
  ) e
  window version as (partition by e.partition, e.scope, row({{ each(carried, "e.@") }})::text collate "C", e.text_hash)
) e
where e.place <= abs(e.net)
{%- endmacro %}

{# The opposite of what the index holds for the key of `row`, in those columns. #}
{% macro undone(row, documents, segments, pending) -%}
(select s.partition, d.text_hash, -1 as sign, s.scope, {{ content("d") }}, {{ "d.words" if index.links else 'null::text collate "C" as words' }}
 from {{ documents }} d, lateral (select * from {{ segments }} s where s.id = {{ segment_of("d.id") }} offset 0) s
 where {{ same_key("d", row) }}
 union all
 select p.partition, p.text_hash, -p.sign, p.scope, {{ content("p") }}, p.words from {{ pending }} p where {{ same_key("p", row) }}
 offset 0)
{%- endmacro %}

{# The terms that the index has for a version of the source's `row` with the same text, as a relation. #}
{% macro known_terms(row) -%}
(select {{ each(fields, "k.length_@") }}, k.bytes, k.terms, k.text_hash
 from (
   select {{ content("d") }}, d.text_hash from {{ store }}.forward d
   union all
   select {{ content("p") }}, p.text_hash from {{ store }}.pending p
 ) k
 where {{ same_key("k", row) }} and k.text_hash = {{ text_hash(row) }}
 limit 1)
{%- endmacro %}

{% macro index_keys() -%}
create index forward_by_key on {{ store }}.forward ({{ each(keys, "@") }})
{%- endmacro %}
