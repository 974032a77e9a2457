create type sqlir.partial_scores as (docs int[], gains float8[]);
