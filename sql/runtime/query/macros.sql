{# Reading a query, for an index and for several as one. Each has the variables `query`, `syntax` and `operator`. #}

{# Fills `program` and `expansions`. The caller's block gives the expansions of `patterns`. #}
{% macro parse(analyzer, stop_words, fields, synonyms) -%}
-- A forgiving query first asks what the rows hold, in a few rounds.
expansions := sqlir.first_expansions(syntax);
loop
  program := sqlir.parse(query, syntax, operator, {{ analyzer }}, {{ stop_words }}, {{ fields }}, {{ synonyms }}, expansions);
  patterns := sqlir.patterns(program, expansions);
  exit when patterns is null;
  expansions := coalesce(expansions, '{}') || {{ caller() | trim }};
  exit when not sqlir.is_question(program[1]);
end loop;
{%- endmacro %}

{# Returns the query, through the variables `asked` and `parsed`. The caller's block gives its program and expansions. #}
{% macro read(analyzer, stop_words, synonyms) -%}
asked := case when not all_rows and {{ synonyms }} is null then sqlir.resolve_simple(query, syntax, operator, {{ analyzer }}, {{ stop_words }}) end;
if asked.terms is not null then
  return asked;
end if;
parsed := {{ caller() | trim }};
return sqlir.resolve(parsed.program, parsed.expansions, all_rows);
{%- endmacro %}
