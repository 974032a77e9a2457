{% import "index/macros.sql" as m with context %}
{% macro text_bytes(entry) -%}
{{ m.each(fields, "coalesce(octet_length(" ~ entry ~ ".field_@), 0)::bigint", " + ") }}
{%- endmacro %}

{# Runs the caller's block for each `batch` of a cursor over _source_versions: as many rows as are worth analysing
   together, with `batch_bytes` of text. Then closes the cursor. #}
{% macro each_batch(cursor) -%}
{% set bytes = text_bytes("entry") %}
declare
  entry {{ store }}.source_versions;
  has_more boolean;
begin
  loop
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
    exit when not has_more;
  end loop;
  close {{ cursor }};
end;
{%- endmacro %}

{# Stores `rows` as the documents of `new_segment`, numbered shortest first. #}
{% macro number_documents(rows) -%}
insert into {{ store }}.documents (id, {{ m.content() }})
select {{ m.first_id("new_segment") }} - 1 + row_number() over (order by {{ m.length("r") }}{% for field in fields[1:] %}, r.length_{{ field }}{% endfor %}),
  {{ m.content("r") }}
from {{ rows }} r
{%- endmacro %}

{# Stores the sums of `counts`, which has rows (word, term, count), as the words of `new_segment`. No search
   looks for one that is hashed. #}
{% macro write_words(counts) -%}
perform {{ store }}.write_words(new_segment, array_agg(summed.word), array_agg(summed.term), array_agg(summed.count))
from (
  select w.word, w.term, sum(w.count) as count
  from ({{ counts }}) w
  group by w.word, w.term
  having sum(w.count) <> 0 and not sqlir.is_hashed(w.word)
) summed
{%- endmacro %}

{% macro words_of(row, sign) -%}
unnest(sqlir.tokens({{ row }}.words)) as word, unnest(sqlir.tokens({{ row }}.terms)) as term, {{ sign }} as count
{%- endmacro %}

{% macro index_keys() -%}
create index documents_by_key on {{ store }}.documents ({{ m.each(keys, "@") }})
{%- endmacro %}

{% macro next_segment() -%}
nextval(pg_get_serial_sequence({{ (store ~ ".segments") | literal }}, 'id'))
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
