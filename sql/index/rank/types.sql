-- A ranking that is ready to run. `stats` are this index's own, for estimates of cost; scores come from `scorer` alone.
create type {{ ix }}._ranking as (q {{ ix }}._search, asked sqlir.parsed_query, stats sqlir.statistics, scorer sqlir.scorer);
