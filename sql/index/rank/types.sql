{% import "index/macros.sql" as m with context %}
-- A ranking that is ready to run. `stats` are this index's own, for estimates of cost; scores come from `scorer` alone.
create type {{ ix }}._ranking as (q {{ ix }}._search, asked sqlir.parsed_query, stats sqlir.statistics, scorer sqlir.scorer);

-- A term of the query, frequent or rare, as MaxScore loads it. `docs` is its list `repeated`, with their tfs. Any other
-- document of its bitmap holds it once, in the main field. For rank/plain.sql it has its clause's `factor`, and may have
-- the list `once` in place of a bitmap.
create type {{ ix }}._probe as (factor float8, clause int, field int, docs int[], once int[], {{ m.each(fields, "tf_@ int[]") }}, term text);
