-- Some text in the encoding of tokens.sql, with the number of its counted terms and of all its words.
create type sqlir.encoded as (terms text, words text, length int, places int);

-- A phrase, prepared once for all the documents that are searched for it.
create type sqlir.phrase as (
  terms text[] collate "C",
  endings jsonb,  -- an object with the terms of which one must follow `terms`; null if none need
  slop int,
  written_out text collate "C",  -- `terms` as a document nearly always stores them
  -- A phrase with slop or endings has an outline: see sqlir.phrase_outline. Few documents need that of any other, which
  -- has LIKE patterns for the ways to store two of its terms side by side.
  outline text collate "C",
  neighbours text[] collate "C"
);
