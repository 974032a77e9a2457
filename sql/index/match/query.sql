{% import "index/format/word_macros.sql" as v with context %}
-- From the text of a query to the clauses that score and the program that matches. sql/runtime/query does all that
-- needs no table.

-- A query's program, and the expansions of its patterns.
create function {{ ix }}._parse(
  the_scope {{ scope.type }}, query text, syntax text, operator text, synonyms jsonb, out program sqlir.clause[], out expansions jsonb
)
language plpgsql stable as {% filter body %}
declare
  patterns sqlir.clause[];
begin
  program := sqlir.parse(query, syntax, operator, {{ analyzer }}, {{ stop_words }}, {{ v.field_names() }}, synonyms);
  patterns := sqlir.patterns(program);
  if patterns is not null then
    expansions := {{ ix }}._expand(the_scope, patterns);
  end if;
end
{% endfilter %};

-- With `all_rows`, only what the query excludes is no match.
create function {{ ix }}._read_query(q {{ ix }}._search, query text, syntax text, operator text, all_rows boolean default false)
returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  synonyms constant jsonb := {{ ix }}._synonyms_in(query, syntax, operator);
  terms text[];
  parsed record;
begin
  if operator = 'or' and not all_rows and synonyms is null and sqlir.is_bare(query, syntax, {{ analyzer }}) then
    terms := sqlir.query_terms(query, {{ analyzer }}, {{ stop_words }});
    if terms <> '{}' then
      return sqlir.resolve_terms(terms);
    end if;
  end if;
  parsed := {{ ix }}._parse(q.scope, query, syntax, operator, synonyms);
  return sqlir.resolve(parsed.program, parsed.expansions, all_rows);
end
{% endfilter %};
