{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{% import "index/format/analysis.sql" as analyzed with context %}
{% set given = "sign, version, partition, scope, " ~ m.each(carried, "@") ~ ", " ~ m.analysed() %}
{# Appends the analysed rows `a` in the caller's block to the buffer, and may leave a request for upkeep. #}
{% macro append_all() -%}
with written as (
  {{ w.append(caller=caller) | indent(2) }}
)
insert into {{ store }}.requests (id, cost, scopes)
select min(w.id), sum(greatest(w.cost, {{ request_cost }})), array_agg(distinct w.scope)
from written w
where {{ w.volunteers("w") }}
having count(*) > 0
{%- endmacro %}
{# Defines a function that is inlined. The caller's block gives it the rows `a`. #}
{% macro analysis(signature) -%}
create function {{ store }}.{{ signature }}
returns table (
  sign smallint, version xid, partition regclass, text_hash int, scope {{ scope.type }},
  {% for name, column in carried.items() %}{{ name }} {{ column.type }}, {% endfor %}{{ m.each(fields, "length_@ int") }},
  bytes int, terms text, words text
)
language sql stable parallel safe as {% filter body %}
  select a.sign, a.version, a.partition, {{ m.text_hash("a") }}, a.scope, {{ m.each(carried, "a.@") }}, {{ analyzed.outcome() | indent(2) }}
{{ caller() }}{% endfilter %};
{%- endmacro %}
-- Analysing rows, and appending them to the index.

-- The id of a new entry. With the writer's number in it, it is unique even after the sequence was set back. It is inlined.
create function {{ store }}.next_entry() returns bigint
language sql as {% filter body %}
  select pg_current_xact_id()::xid::text::bigint << 31 | nextval({{ (store ~ ".entry_numbers") | literal }})
{% endfilter %};

{% call analysis("analyze(batch " ~ store ~ ".source_versions[])") %}
  from rows from (
    unnest(batch),
{% for field in index.fields %}
    {{ analyzed.of_field(loop.index, "array(select b.field_%d from unnest(batch) b)" % loop.index, "array(select b.language from unnest(batch) b)") }}{{ "," if not loop.last else "" }}
{% endfor %}
  ) a ({{ given }}, {{ m.each(fields, "n_@, terms_@, words_@, length_@") }})
{% endcall %}


-- The same for one short row, where starting further statements would cost more than the analysis.
{% call analysis("analyze_row(entry " ~ store ~ ".source_versions, stemmer regdictionary, stop_list text[])") %}
  from {{ analyzed.of_row("(entry)") | indent(2) }} a
{% endcall %}


create function {{ store }}.refuse_row(entry {{ store }}.source_versions, bytes bigint) returns void
language plpgsql stable parallel safe as {% filter body %}
begin
  raise exception 'the row % has % bytes of text, and the index "%" takes up to {{ max_row_bytes }}: split it, or index left(...) of it',
    row({{ m.each(keys, "entry.@") }}), bytes, {{ index.name | literal }} using errcode = 'program_limit_exceeded';
end
{% endfilter %};

-- Appends the changes in a cursor over source_versions, and asks for as much upkeep as they cost. Here a `version` is
-- no xmin: it flags a change to filter columns alone, whose terms the index has already (write/triggers.sql).
create function {{ store }}.append(changes refcursor) returns void
language plpgsql {{ w.own_compression() }} as {% filter body %}
declare
  stemmer constant regdictionary := sqlir.stemmer({{ analyzer }});
  stop_list constant text[] := sqlir.stop_list({{ stop_words }}, {{ analyzer }});
  is_direct boolean;
begin
  perform sqlir.prefer_lz4();
  {% filter indent(2) %}{% call w.each_batch("changes") %}
{% if filters %}
if exists (select from unnest(batch) e where e.version is not null) then
  -- The old and the new entry would have the same words, which cancel, so neither gets any.
  {% filter indent(2) %}{% call append_all() %}
(select e.partition, e.sign, e.scope, {{ m.each(carried, "e.@") }}, k.*, null as words
 from unnest(batch) e, lateral {{ m.known_terms("e") | indent(1) }} k
 where e.version is not null) a
{% endcall %}{% endfilter %};
  batch := array(select e from unnest(batch) e where e.version is null);
  continue when batch = '{}';
end if;
{% endif %}
if batch_bytes <= {{ little_bytes }} and cardinality(batch) < {{ flush_entries }} then
  {% filter indent(2) %}{% call append_all() %}unnest(batch) e, {{ store }}.analyze_row(e, stemmer, stop_list) a{% endcall %}{% endfilter %};
  continue;
end if;
-- Enough new rows of one scope and partition become a segment at once, and are never written to the buffer.
is_direct := cardinality(batch) >= {{ flush_entries }} or batch_bytes >= {{ flush_bytes }};
if is_direct then
  is_direct := (select bool_and(e.sign > 0 and e.partition = batch[1].partition and {{ m.in_scope("e", "batch[1].scope") }}) from unnest(batch) e);
end if;
if is_direct then
  is_direct := {{ store }}.exposure() is null and sqlir.may_set_savepoint() and {{ store }}.may_do_upkeep();
end if;
if is_direct then
  -- These rows have a flush behind them, and so owe less.
  insert into {{ store }}.requests (id, cost, scopes)
  select {{ store }}.next_entry(), {{ store }}.write_small_segment(array(
    select row(null, {{ store }}.next_entry(), a.partition, a.text_hash, a.sign, a.scope, {{ m.content("a") }}, a.words)::{{ store }}.pending
    from {{ store }}.analyze(batch) a), null) * 3 / 4, array[batch[1].scope];
else
  {% filter indent(2) %}{% call append_all() %}{{ store }}.analyze(batch) a{% endcall %}{% endfilter %};
end if;
{% endcall %}{% endfilter %}

end
{% endfilter %};
