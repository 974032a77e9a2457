-- What the steps of a ranking pass to each other.

-- The collection that a caller sees, as far as one query needs it. The statistics of several indexes add up.
create type sqlir.statistics as (
  documents float8,
  tokens float8[],  -- for each field
  bytes float8,
  vocabulary float8,  -- distinct terms; null unless the model asks
  df float8[],  -- for each clause
  cf float8[]
);

-- A model with the caller's parameters, which have been checked. A null flag is false.
create type sqlir.model as (
  name text,
  index text,  -- for a user's own model, the schema that has its functions
  numbers float8[],  -- each parameter has its place in one of these two
  words text[],
  has_weights boolean,
  weights jsonb,
  all_rows boolean,
  needs_vocabulary boolean,
  is_reranked boolean,
  feedback_docs int,  -- null without feedback
  feedback_terms int,
  original_weight float8
);

-- What a filter column adds to a score. Dates and times are in seconds.
create type sqlir.boost as (filter int, name text, weight float8, pivot float8, origin float8);

-- A model made ready for one query and its statistics.
create type sqlir.scorer as (
  model sqlir.model,
  weights float8[],  -- for each field
  constants float8[],  -- the parts of the formula that are the same throughout
  factors float8[],  -- [part][clause]: those that depend on the clause alone
  clauses int[],  -- those that some document holds
  required int[],  -- those without which a row has probability 0
  has_multi_term boolean,  -- a document may have several hits of one clause, whose tfs add up
  rounding_unit float8,  -- see sqlir.rounding_unit
  can_prune boolean,  -- the model is monotone, no clause is required, and a match that holds no term scores 0
  needs_bytes boolean,
  needs_max_tf boolean,
  bm25 float8[],  -- k1, b and avgdl, if the formula is BM25's for all but whole values
  boosts sqlir.boost[],  -- null for none
  collapse int,  -- the filter column of whose values each keeps only its best row
  rivals float8[],  -- in a group, the best scores of the members before this one, best first
  -- The rest is for cosines, and null otherwise.
  query_norm float8,
  shares float8[],  -- of each clause in the query's unit vector
  occurrence_gains float8[],  -- what each occurrence of a clause adds to the dot product
  has_idf boolean,
  norm_scale float8  -- turns an index's stored bounds of norms into bounds of the row's norm times the query's
);

-- Hits, in aligned arrays. A hit is a clause in a document, with the weighted tf and length. A document that may match
-- without any term has a hit of no clause.
create type sqlir.hits as (
  ids bigint[],
  clauses int[],
  tfs float8[],
  lengths float8[],
  -- If the scorer needs them: the documents, sorted, and their further statistics.
  documents bigint[],
  bytes float8[],
  max_tfs float8[]
);

-- Documents and their scores, in aligned arrays.
create type sqlir.scored as (
  ids bigint[],
  scores float8[],
  products float8[],  -- the dot products, while the scores are only upper bounds of cosines
  threshold float8  -- no document that is left out reaches it; null if none is left out
);

-- Documents on their way from dot products to cosines.
create type sqlir.sieve as (
  ids bigint[],  -- those that are undecided, with their products and stored terms
  products float8[],
  texts text[],
  ready sqlir.scored,  -- those to score now, with their products as scores
  holders bigint[],  -- all their terms, in aligned arrays
  terms text[],
  tfs float8[],
  wanted text[]  -- the terms to look up first
);

-- What MaxScore knows of the frequent probes of one segment, which are numbered commonest first.
create type sqlir.walk as (
  index text,  -- the schema that has _look_up
  is_plain boolean,  -- see maxscore/plain.sql
  postings float8,  -- of all these probes
  clauses int[],  -- for each probe; may be null where no two share one
  background float8,  -- the most that a document gets for the terms that it lacks
  unit float8,  -- of score, in which bounds are whole numbers
  totals int[],  -- from place 0: the most that the probes up to each add to a document that is no champion, in units
  reaches float8[]  -- the highest score of such a document, if this is its rarest probe; null if a twin follows
);
