{% import "index/macros.sql" as m with context %}
-- What functions pass to each other. Nothing stored has these types, so they are replaced along with the functions.

-- A document outside any segment: a pending entry, or any row under row-level security.
create type {{ ix }}._buffered as (
  id bigint,
  sign smallint,
  scope {{ scope.declaration }},
  {{ m.declare_content() }}
);

create type {{ ix }}._list as (docs int[]);

-- A search under way. A clause is what scores as one term: a term, or all the terms of a prefix.
create type {{ ix }}._search as (
  scope {{ scope.declaration }},
  sees_all boolean,
  -- The query.
  terms text[] collate "C",
  term_clauses int[],  -- for each term
  labels text[] collate "C",  -- for each clause, as are the next five
  fields int[],  -- 0 for any
  qtf float8[],
  boosts float8[],
  df float8[],
  cf float8[],
  is_pooled boolean,  -- some clause has several terms
  program sqlir.clause[],  -- null where any term makes a match
  matches_termless boolean,  -- a row with none of `terms` can match
  -- The collection.
  weights float8[],
  documents float8,
  tokens float8,
  weighted_tokens float8,
  bytes float8,
  -- What may match.
  segments int[],
  sizes int[],
  masks varbit[],  -- for each segment; null for all its documents
  lists {{ ix }}._list[],  -- for each segment; documents outside which its mask has none, if a list of them was at hand
  unconfirmed bigint,  -- about how many in the masks may lack a phrase; null if none does
  buffered {{ ix }}._buffered[]  -- a score names these by their negated position
);

-- A term's `repeated` list. As fields of a record, arrays stay flat; width_bucket would copy a variable's every time.
create type {{ ix }}._repeated as (docs int[], {{ m.each(fields, "tf_@ int[]") }});
