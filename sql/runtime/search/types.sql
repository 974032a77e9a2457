-- What the steps of `search` pass to each other.

-- A query, as the whole value that it may name.
create type sqlir.typed_value as (
  value text,  -- as sqlir.whole_value gives it; null if it can be none
  field int,  -- 0 for any
  is_unfinished boolean,
  is_fuzzy boolean,
  is_being_typed boolean,
  last_term text  -- of the last word, if that is finished while the value is still being typed
);

-- The stored text of some rows.
create type sqlir.texts as (
  terms text[] collate "C",
  lengths int[]  -- [row][field]
);

-- What each signal adds to each of the rows that are read, and their scores with all of that.
create type sqlir.signals as (
  fields float8[], position float8[], coverage float8[], proximity float8[], feedback float8[], lift float8, scores float8[]
);
