{% import "index/macros.sql" as m with context %}
{% import "index/access/token_macros.sql" as passes with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% set passed = "query, syntax, operator, filter, among, scope" %}
{% set admitted %}{{ ix }}._admit({{ ix }}._boolean_search(query, syntax, operator, among is not null, {{ m.scope_argument() }}), filter, among){% endset %}
-- Boolean retrieval.

-- The program under which any term makes a match. The terms of each field take one step.
create function {{ ix }}._any_term(q {{ ix }}._search) returns sqlir.clause[]
language plpgsql stable as {% filter body %}
declare
  program sqlir.clause[];
begin
  if 0 = all (q.fields) then
    return array[row('term', 0, q.terms, 0, 0, 1, true, true)::sqlir.clause];
  end if;
  select array_agg(row('term', 0, f.terms, f.field, 0, 1, true, true)::sqlir.clause) into program
  from (
    select q.fields[t.clause] as field, array_agg(t.term) as terms from unnest(q.terms, q.term_clauses) t (term, clause) group by 1
  ) f;
  return sqlir.joined(program, 'or', cardinality(program));
end
{% endfilter %};

-- A search that has a program, and needs no scores.
create function {{ ix }}._boolean_search(query text, syntax text, operator text, counts_terms boolean, the_scope {{ scope.argument_type }})
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  q {{ ix }}._search := {{ ix }}._collect_statistics({{ ix }}._read_query({{ ix }}._start(the_scope), query, syntax, operator), counts_terms);
begin
  if q.program is null then
    q.program := {{ ix }}._any_term(q);
  end if;
  return q;
end
{% endfilter %};

-- A search whose masks and buffered documents are exactly the matches.
create function {{ ix }}._matches(query text, syntax text, operator text, filter jsonb, among {{ key_type }}[], the_scope {{ scope.argument_type }})
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
begin
  return {{ ix }}._restrict({{ ix }}._boolean_search(query, syntax, operator, among is not null, the_scope), filter, among);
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
  matches record;
  docs int[];
begin
  {{ passes.try_on_behalf("match", passed, ix ~ ".key[]", "return query select * from unnest(_answer);\n      return;") | trim | indent(2) }}
  q := {{ admitted }};
  for place in 1..cardinality(q.segments) loop
    matches := {{ ix }}._matching(q, place);
    docs := coalesce(matches.docs, sqlir.to_docs(matches.bits));
    continue when docs = '{}';
    return query
    {{ k.keys_of("q.segments[place]", "docs") | indent(4) }};
  end loop;
  return query select {{ m.each(keys, "l.@") }} from unnest(q.buffered) l;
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
  matches record;
  total bigint;
begin
  {{ passes.try_on_behalf("count", passed, "bigint", "return _answer;") | trim | indent(2) }}
  q := {{ admitted }};
  total := cardinality(q.buffered);
  for place in 1..cardinality(q.segments) loop
    matches := {{ ix }}._matching(q, place);
    total := total + coalesce(cardinality(matches.docs), bit_count(matches.bits));
  end loop;
  return total;
end
{% endfilter %};
{{ m.describe("function", "count", "the number of rows that match a query") }}

{{ passes.on_behalf("match", "query text, " ~ m.search_parameters(), ix ~ ".key[]", "array(select row(_k.*)::" ~ ix ~ ".key from " ~ ix ~ ".match(" ~ passed ~ ") _k)") }}
{{ passes.on_behalf("count", "query text, " ~ m.search_parameters(), "bigint", ix ~ ".count(" ~ passed ~ ")") }}
