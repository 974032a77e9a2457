{% import "index/macros.sql" as m with context %}
{% import "index/access/token_macros.sql" as tokens with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% set passed = "query, syntax, operator, filter, among" %}
{% set arguments %}query, syntax, operator, filter, among, {{ m.scope_argument() }}{% endset %}
{% set match_parameters %}query text, {{ m.search_parameters() }}, order_by text default null, top bigint default null{% endset %}
{# The lowest keys of a list of up to so many matches are found by looking all of them up. #}
{% set few_keys = 20000 %}
-- Boolean retrieval.

-- A search that needs no scores. All that is left to do is to run `program` on its segments.
create function {{ ix }}._boolean_search(
  query text, syntax text, operator text, filter jsonb, among {{ key_type }}[], the_scope {{ scope.argument_type }},
  out q {{ ix }}._search, out program sqlir.clause[]
)
language plpgsql stable as {% filter body %}
declare
  asked sqlir.parsed_query;
  collected record;
begin
  q := {{ ix }}._start(the_scope);
  asked := {{ ix }}._read_query(q, query, syntax, operator);
  collected := {{ ix }}._collect_statistics(q, asked, among is not null);
  program := coalesce(asked.program, sqlir.any_term(asked));
  q := {{ ix }}._admit(collected.q, program, filter);
  if among is not null then
    q := {{ ix }}._apply_among(q, asked, collected.stats, among);
  end if;
end
{% endfilter %};

-- A search whose masks and buffered documents are exactly the matches.
create function {{ ix }}._matches(query text, syntax text, operator text, filter jsonb, among {{ key_type }}[], the_scope {{ scope.argument_type }})
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  admitted constant record := {{ ix }}._boolean_search(query, syntax, operator, filter, among, the_scope);
begin
  return {{ ix }}._restrict(admitted.q, admitted.program);
end
{% endfilter %};

create or replace function {{ ix }}.match(
  {{ match_parameters }}
) returns setof {{ ix }}.key
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  admitted record;
  q {{ ix }}._search;
  matches record;
  docs int[];
begin
  {{ m.take_language() }}
  {{ tokens.try_on_behalf("match", passed ~ ", order_by, top", "keys") | indent(2) }}
  admitted := {{ ix }}._boolean_search({{ arguments }});
  if order_by is not null or top is not null then
    return query select * from {{ ix }}._in_order(
      {{ ix }}._restrict(admitted.q, admitted.program, null, case when order_by is null then {{ few_keys }} end), order_by, top);
    return;
  end if;
  q := admitted.q;
  for place in 1..cardinality(q.segments) loop
    matches := {{ ix }}._matching(q, admitted.program, place);
    docs := coalesce(matches.docs, sqlir.to_docs(matches.bits));
    continue when docs = '{}';
    return query
    {{ k.keys_of("q.segments[place]", "docs") | indent(4) }};
  end loop;
  return query select {{ m.each(keys, "l.@") }} from unnest(q.buffered) l;
end
{% endfilter %};
{{ m.describe("function", "match", "the keys of the rows that match a query, in the order of columns if wanted") }}

create or replace function {{ ix }}.count(
  query text, {{ m.search_parameters() }}
) returns bigint
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  admitted record;
  q {{ ix }}._search;
  matches record;
  total bigint;
begin
  {{ m.take_language() }}
  {{ tokens.try_on_behalf("count", passed, "count") | indent(2) }}
  admitted := {{ ix }}._boolean_search({{ arguments }});
  q := admitted.q;
  total := cardinality(q.buffered);
  for place in 1..cardinality(q.segments) loop
    matches := {{ ix }}._matching(q, admitted.program, place);
    total := total + coalesce(cardinality(matches.docs), bit_count(matches.bits));
  end loop;
  return total;
end
{% endfilter %};
{{ m.describe("function", "count", "the number of rows that match a query") }}
