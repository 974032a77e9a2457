-- Reports do not depend on an index's shape. They read it through the functions of index/features/reports.sql, and
-- read the source's rows, as their caller, by statements that they put together at run time.

-- The parts of those statements that name an index's scope, fields and key. `s` is a row of the source.
create type sqlir.report_sql as (
  in_scope text,  -- `s` is in the scope $1
  fields text[],  -- the texts of `s`
  key_columns text,  -- of `s`
  key_json text,  -- the key of `s`, as jsonb
  same_key text,  -- `s` has the key of the document `d`
  listed_key text,  -- each key in the array $2
  has_key text  -- `s` has the key `k.key`
);

create type sqlir.report as (
  index_name text,
  source regclass,
  sql sqlir.report_sql,
  sees_all boolean,
  analyzer text,
  stop_words text[],
  -- The keyword weight's parameters.
  k1 float8,
  b float8,
  idf text,
  weights float8[],
  -- The scope's segments. Laid end to end, they number its stored documents from 1.
  segments int[],
  sizes int[],
  shifts int[],  -- for each segment, that number of its document 0
  size int,
  removed bigint[]  -- stored documents that a pending entry deletes
);

-- A row that is counted from its own terms, and not from the inverted lists.
create type sqlir.group_member as (key jsonb, terms text collate "C");

-- Groups of rows, each taken as one document. They are numbered from 1, in the order of their values.
create type sqlir.group_documents as (
  names text[],
  lengths float8[],  -- with field weights
  avg_length float8,
  is_whole boolean,  -- every row of the scope is in a group, and the caller sees them all
  -- For each stored document, its group or 0. Null where the inverted lists are not to be read.
  stored_groups int[],
  -- All other rows.
  members sqlir.group_member[],
  member_groups int[]
);

create type sqlir.term_weight as (group_number int, term text collate "C", tf bigint, score float8);

-- Terms that look alike: the groups in which they were seen (as bits, and counted), and a bound on their cf.
create type sqlir.term_class as (seen_in bigint, df float8, cf bigint, terms text[] collate "C");

-- How a report finds its passages, and which further columns of the source it reads.
create type sqlir.passage_selection as (
  group_by text,
  order_by text,
  text_by text,
  selected text,
  neighbours int,
  label text,
  category text,
  lexicon_on text,
  show text,
  -- For each field, a column that may have its text as written, else null. Null where no text is wanted.
  written_columns text[]
);

-- A sentence of some passage. Sentences that follow each other in one text have the same `run`, and rising places.
create type sqlir.sentence as (
  place bigint,
  run bigint,
  group_number int,
  group_key text,
  key jsonb,
  is_selected boolean,
  terms text collate "C",
  text text,
  label boolean,
  category text,
  lexicon_on text
);
