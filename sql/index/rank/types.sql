{% import "index/macros.sql" as m with context %}
-- A ranking that is ready to run. `stats` are this index's own, for estimates of cost; scores come from `scorer` alone.
create type {{ ix }}._ranking as (q {{ ix }}._search, asked sqlir.parsed_query, stats sqlir.statistics, scorer sqlir.scorer);

-- A term of the query, frequent or rare, as MaxScore loads it. `docs` is its list `repeated`, with their tfs. Any other
-- document of its bitmap holds it once, in the main field.
create type {{ ix }}._probe as (clause int, field int, term text, df int, docs int[], {{ m.each(fields, "tf_@ int[]") }});
