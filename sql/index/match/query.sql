{% import "index/format/word_macros.sql" as v with context %}
{% import "runtime/query/macros.sql" as reading %}
{# With a language column, these functions take the analyzer as their last argument. #}
{% set reader = "analyzer" if index.language_column else analyzer %}
{% set reader_parameter = ", analyzer text" if index.language_column else "" %}
-- From the text of a query to the clauses that score and the program that matches. sql/runtime/query does all that
-- needs no table.

-- A query's program, and the expansions of its patterns.
create function {{ ix }}._parse(
  q {{ ix }}._search, query text, syntax text, operator text, synonyms jsonb{{ reader_parameter }},
  out program sqlir.clause[], out expansions jsonb
)
language plpgsql stable as {% filter body %}
declare
  patterns sqlir.clause[];
{% if index.language_column %}
  tag constant text := sqlir.language_tag(analyzer, {{ analyzer }});
{% endif %}
begin
{% if index.language_column %}
  synonyms := sqlir.synonyms_in(synonyms, query, analyzer, {{ analyzer }}, {{ stop_words }});
{% endif %}
  {% filter indent(2) %}{% call reading.parse(reader, stop_words, v.field_names(), "synonyms") %}
{% if index.language_column %}sqlir.expansions_in({{ ix }}._expand(q.scope, patterns, tag), tag){% else %}{{ ix }}._expand(q.scope, patterns){% endif %}
  {% endcall %}{% endfilter %}

end
{% endfilter %};

-- With `all_rows`, only what the query excludes is no match.
create function {{ ix }}._read_query(q {{ ix }}._search, query text, syntax text, operator text, all_rows boolean default false)
returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  synonyms jsonb;
  parsed record;
{% if index.language_column %}
  analyzers text[];
  analyzer text;
  readings sqlir.parsed_query[];
{% else %}
  asked sqlir.parsed_query;
{% endif %}
begin
  -- A group has read the query for all its members.
  if syntax = 'resolved' then
    return cast(query as sqlir.parsed_query);
  end if;
  synonyms := {{ ix }}._synonyms_in(query, syntax, operator);
{% if index.language_column %}
  analyzers := {{ ix }}._analyzers(q);
  foreach analyzer in array analyzers loop
    parsed := {{ ix }}._parse(q, query, syntax, operator, synonyms, analyzer);
    readings := readings || sqlir.resolve(parsed.program, parsed.expansions, all_rows);
  end loop;
  return sqlir.unite_languages(readings, analyzers, {{ analyzer }});
{% else %}
  {% filter indent(2) %}{% call reading.read(analyzer, stop_words, "synonyms") %}{{ ix }}._parse(q, query, syntax, operator, synonyms){% endcall %}{% endfilter %}

{% endif %}
end
{% endfilter %};
{% if index.language_column %}

{% include "index/match/languages.sql" %}
{% endif %}
