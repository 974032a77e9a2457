-- One step of a parsed query, in postfix order.
create type sqlir.clause as (
  kind text, arity int, terms text[], field int, distance int, boost float8, scores boolean, matches boolean
);
