{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% set max_length = 10000 %}
{% set names = v.field_names() %}
{% set kinds %}array[{{ index.fields | map(attribute="kind") | map("literal") | join(", ") }}]{% endset %}
{# With a language column, the row's analyzer follows its fields. #}
{% set reader %}{% if index.language_column %}texts[{{ fields | length + 1 }}]{% else %}{{ analyzer }}{% endif %}{% endset %}
{% set reader_argument %}{% if index.language_column %}, coalesce({{ reader }}, {{ analyzer }}){% endif %}{% endset %}
{# `language` is taken so that a search's options can be passed on. The row is read in its own. #}
{% set options -%}
syntax text default 'web', operator text default 'or'{{ m.scope_parameter() }}{{ ", language text default null" if index.language_column }}
{%- endset %}
-- Showing what a query matched in a row. The text comes from the source, as the caller sees it.

-- The row's fields, with NULL for all but `field` if that is given. NULL if there is no such row.
create function {{ ix }}._field_texts(the_key {{ key_type }}, field text, the_scope {{ scope.argument_type }}) returns text[]
language plpgsql stable as {% filter body %}
declare
  texts text[];
begin
  if field collate "C" <> all ({{ names }}) then
    perform sqlir.refuse_parameter('field', field, 'one of ' || array_to_string({{ names }}, ', '));
{% if index.scope %}
  elsif the_scope is null then
    perform {{ ix }}._start(the_scope);
{% endif %}
  end if;
  select array[
{% for each in index.fields %}
    case when field is null or field collate "C" = {{ each.name | literal }} then s.field_{{ loop.index }} end{{ "," if not loop.last else "" }}
{% endfor %}
{% if index.language_column %}
    , sqlir.analyzer_of(s.language, {{ analyzer }})
{% endif %}
  ] into texts
  from {{ ix }}._source s
  where {{ m.has_key("s", "the_key") }}{{ " and " ~ m.in_scope("s", "the_scope") if index.scope else "" }};
  return texts;
end
{% endfilter %};

-- What to mark: the query's leaves that are not excluded, with the terms for which they stand.
create function {{ ix }}._marked_leaves(
  query text, syntax text, operator text, the_scope {{ scope.argument_type }}{{ ", analyzer text" if index.language_column }}
)
returns sqlir.clause[]
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q constant {{ ix }}._search := {{ ix }}._start(the_scope);
  request text;
  leaves sqlir.clause[];
  parsed record;
begin
  -- A group has read the query for all its members.
  if syntax = 'resolved' then
    return cast(query as sqlir.clause[]);
  end if;
  request := case when q.sees_all then sqlir.marking_request(row({{ index.name | literal }}, query, syntax, operator, the_scope{{ ", analyzer" if index.language_column }})::text) end;
  leaves := sqlir.remembered_leaves(request);
  if leaves is not null then
    return leaves;
  end if;
  parsed := {{ ix }}._parse(q, query, syntax, operator, {{ ix }}._synonyms_in(query, syntax, operator){{ ", analyzer" if index.language_column }});
  return sqlir.remember_leaves(request, sqlir.marked_leaves(parsed.program, parsed.expansions));
end
{% endfilter %};

create or replace function {{ ix }}.snippet(
  key {{ key_type }}, query text, length int default 200, field text default null,
  start_mark text default '<mark>', end_mark text default '</mark>', ellipsis text default E'\u2026', escape boolean default true,
  {{ options }}
) returns text
language plpgsql stable as {% filter body %}
declare
  texts constant text[] collate "C" := {{ ix }}._field_texts(key, field, {{ m.scope_argument() }});
  terms text[];
  leaves sqlir.clause[];
begin
  if (length between 1 and {{ max_length }}) is not true then
    perform sqlir.refuse_parameter('length', length::text, 'from 1 to {{ max_length }}');
  elsif num_nulls(start_mark, end_mark, ellipsis, escape) > 0 then
    perform sqlir.refuse_parameter('start_mark, end_mark, ellipsis or escape', null, 'given, or left out');
  end if;
  if operator collate "C" in ('or', 'and') and sqlir.is_bare(query, syntax, {{ reader }}) and {{ ix }}._synonyms_in(query, syntax, operator) is null then
    terms := sqlir.query_terms(query, {{ reader }}, {{ stop_words }});
  end if;
  if coalesce(terms, '{}') = '{}' then
    leaves := {{ ix }}._marked_leaves(query, syntax, operator, {{ m.scope_argument() }}{{ reader_argument }});
  end if;
  return sqlir.snippet(
    texts collate "C", {{ kinds }}, terms, leaves, {{ reader }}, {{ stop_words }}, length, start_mark, end_mark, ellipsis, escape);
end
{% endfilter %};
{{ m.describe("function", "snippet", "the best passage of a row, as HTML with the query's matches marked") }}

create or replace function {{ ix }}.highlights(key {{ key_type }}, query text, {{ options }})
returns table (field text, start int, length int)
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  texts constant text[] := {{ ix }}._field_texts(key, null, {{ m.scope_argument() }});
  leaves constant sqlir.clause[] := {{ ix }}._marked_leaves(query, syntax, operator, {{ m.scope_argument() }}{{ reader_argument }});
begin
  return query
  select f.name, lower(mark), upper(mark) - lower(mark)
  from unnest({{ names }}, {{ kinds }}, texts[:{{ fields | length }}]) with ordinality f (name, kind, content, n),
    sqlir.find_marks(f.content, f.kind <> 'text', f.n::int, leaves, {{ reader }}, {{ stop_words }}) found,
    unnest(sqlir.join_marks(found.starts, found.ends)) mark
  order by f.n, mark;
end
{% endfilter %};
{{ m.describe("function", "highlights", "where in a row's fields a query matches, in characters counted from 1") }}
