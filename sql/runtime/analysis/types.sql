-- Some text in the encoding of tokens.sql, with the number of its counted terms and of all its words.
create type sqlir.encoded as (terms text, words text, length int, places int);

-- A phrase, prepared once for all the documents that are searched for it.
create type sqlir.phrase as (
  terms text[] collate "C",
  endings jsonb,  -- an object with the terms of which one must follow `terms`; null if none need
  slop int,
  written_out text collate "C",  -- `terms` as a document nearly always stores them
  outline text collate "C",  -- only with slop or endings: see sqlir.phrase_outline
  neighbours text[] collate "C"  -- only without: LIKE patterns for the ways to store two of the terms side by side
);
