{% import "index/macros.sql" as m with context %}
{% import "index/search/pass_macros.sql" as passes with context %}
{% set passed = "query, syntax, operator, filter, among, scope" %}
-- Boolean retrieval.

-- The program under which any term makes a match. The terms of each field take one step.
create function {{ ix }}._any_term(q {{ ix }}._search) returns sqlir.clause[]
language plpgsql stable as {% filter body %}
declare
  program sqlir.clause[];
begin
  select array_agg(row('term', 0, f.terms, f.field, 0, 1, true, true)::sqlir.clause) into program
  from (
    select q.fields[t.slot] as field, array_agg(t.term) as terms from unnest(q.terms, q.term_slots) t (term, slot) group by 1
  ) f;
  return case
    when program is null then array[row('term', 0, '{}', 0, 0, 1, true, true)::sqlir.clause]
    else program || sqlir.operator_step('or', cardinality(program))
  end;
end
{% endfilter %};

-- A search whose masks and loose documents are exactly the matches.
create function {{ ix }}._matches(query text, syntax text, operator text, filter jsonb, among {{ key_type }}[], the_scope {{ scope.argument_type }})
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  q {{ ix }}._search := {{ ix }}._measure({{ ix }}._read_query({{ ix }}._start(the_scope), query, syntax, operator), among is not null);
begin
  q.program := coalesce(q.program, {{ ix }}._any_term(q));
  return {{ ix }}._restrict(q, filter, among);
end
{% endfilter %};

create or replace function {{ ix }}.match(
  query text, {{ m.search_parameters() }}
) returns setof {{ ix }}.key
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q {{ ix }}._search;
begin
  {{ passes.try_on_behalf("match", passed, ix ~ ".key[]", "return query select * from unnest(_answer);\n      return;") | trim | indent(2) }}
  q := {{ ix }}._matches(query, syntax, operator, filter, among, {{ m.scope_argument() }});
  for place in 1..cardinality(q.segments) loop
    return query
    select {{ m.each(keys, "d.@") }}
    from {{ ix }}._open_documents d
    where d.id = any (array(select {{ m.first_id("q.segments[place]") }} + unnest(sqlir.to_docs(q.masks[place]))));
  end loop;
  return query select {{ m.each(keys, "l.@") }} from unnest(q.loose) l;
end
{% endfilter %};
{{ m.describe("function", "match", "the keys of the rows that match a query") }}

create or replace function {{ ix }}.count(
  query text, {{ m.search_parameters() }}
) returns bigint
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q {{ ix }}._search;
  matches bigint;
begin
  {{ passes.try_on_behalf("count", passed, "bigint", "return _answer;") | trim | indent(2) }}
  q := {{ ix }}._matches(query, syntax, operator, filter, among, {{ m.scope_argument() }});
  matches := cardinality(q.loose);
  for place in 1..cardinality(q.segments) loop
    matches := matches + coalesce(bit_count(q.masks[place]), 0);
  end loop;
  return matches;
end
{% endfilter %};
{{ m.describe("function", "count", "the number of rows that match a query") }}

{{ passes.on_behalf("match", "query text, " ~ m.search_parameters(), ix ~ ".key[]", "array(select row(_k.*)::" ~ ix ~ ".key from " ~ ix ~ ".match(" ~ passed ~ ") _k)") }}
{{ passes.on_behalf("count", "query text, " ~ m.search_parameters(), "bigint", ix ~ ".count(" ~ passed ~ ")") }}
