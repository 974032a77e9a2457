-- The entries with the highest counts so far, highest first.
create type sqlir.tally as (
  size bigint,  -- how many it keeps; null for all
  entries text[],
  counts bigint[],
  least_count bigint  -- of the last entry, once it has `size` of them
);
