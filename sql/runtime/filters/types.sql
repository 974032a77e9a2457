-- What a filter column holds. It decides the operators that a filter may use.
create type sqlir.filter_kind as enum ('scalar', 'array', 'jsonb');

-- One step of a filter's program, which runs on a stack of sets of documents.
--   'compare'  pushes the documents that have a value which passes `comparison`, such as {"gte": 1, "ne": [3]}
--   'arrays'   pushes those in which the column is an array
--   'all'      pushes all documents
--   'not' inverts the top set; 'and' and 'or' join the top two
create type sqlir.filter_step as (
  kind text,
  filter int,  -- the number of a filter column
  name text,  -- and its name
  comparison jsonb,
  is_required boolean  -- whatever passes the whole filter is in this step's set
);
