-- One step of a parsed query, in postfix order.
create type sqlir.clause as (
  kind text, arity int, terms text[], field int, distance int, boost float8, scores boolean, matches boolean
);

-- A query as an index has read it. A clause is what scores as one term: a term, or all the terms of a prefix, of a
-- fuzzy word or of a set of synonyms. Those are multi-term clauses.
create type sqlir.parsed_query as (
  terms text[] collate "C",  -- those of one clause stand together
  term_clauses int[],  -- for each term
  labels text[] collate "C",  -- for each clause, as are the next three
  fields int[],  -- 0 for any
  qtf float8[],
  boosts float8[],
  has_multi_term boolean,
  program sqlir.clause[],  -- null where any term makes a match
  matches_termless boolean  -- a row with none of `terms` can match
);
