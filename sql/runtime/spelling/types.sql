-- The entries with the highest counts so far, highest first.
create type sqlir.tally as (
  size bigint,  -- how many it keeps; null for all
  entries text[],
  counts bigint[],
  least_count bigint  -- of the last entry, once it has `size` of them
);

-- How often a word occurs with a term. `word` may be several words with spaces between, which then count together.
create type sqlir.word_count as (word text collate "C", term text collate "C", count bigint);

-- Each word that is near some word begins with `initial` or `swapped`, or holds `middle` or `ending`. Some may be null.
create type sqlir.near_marks as (initial text, swapped text, middle text, ending text);
