-- Several indexes searched as one: the members of a group, or the shards of a table.
--
-- The coordinator reads the query once and then asks all members in rounds. Statistics add up and best rows merge, so the
-- result is that of one index of all the rows. A member keeps nothing between rounds, and requests and replies hold
-- nothing of an index's own types. Their text is therefore all that must travel to another server.

-- What an index says of itself.
create type sqlir.member as (
  index text,
  analyzer text,  -- null if each row names its own
  stop_words text[],
  segmenter text,
  fields text[],
  filters text[],
  filter_kinds sqlir.filter_kind[],
  has_scope boolean,
  shape text  -- a checksum of its definition, but for its name and table
);

-- A partition, or a shard of Citus. `schema`, `relation` and `index` are names on its server, which is null if it is local.
-- `link` names the dblink connection to a foreign partition.
create type sqlir.shard as (partition text, schema text, relation text, index text, server text, link text);

-- The members that are searched as one, as a search sees them.
create type sqlir.federation as (
  name text,
  members sqlir.member[],  -- in the order in which their hits tie
  fields text[],  -- those of any member, as are the next two
  filters text[],
  filter_kinds sqlir.filter_kind[],
  scope text,
  synonyms jsonb,
  -- These two are null in a group.
  shards sqlir.shard[],  -- for each member
  key_type text,  -- by whose order hits tie
  -- And these are null but on Citus: see runtime/citus.
  anchor regclass,
  is_routed boolean  -- `shards` has only that of the scope
);

-- What a member found in its first round, which spares it the search's start in the second.
create type sqlir.segments as (ids int[], sizes int[], masks varbit[]);

-- See sqlir.answer for the steps, and for the parts that each of them uses.
create type sqlir.request as (
  step text,
  scope text,
  asked sqlir.parsed_query,  -- with the member's own numbers for fields
  scorer sqlir.scorer,
  stats sqlir.statistics,  -- the member's own, for its estimates of cost. If null, it counts them again
  segments sqlir.segments,
  top bigint,
  filter jsonb,
  among jsonb[],
  boost jsonb,
  collapse text,
  patterns sqlir.clause[],
  terms text[],
  columns text[],  -- filter columns whose values are wanted for each row
  options jsonb  -- further arguments of the member's public function, by name
);

create type sqlir.reply as (
  expansions jsonb,
  stats sqlir.statistics,
  segments sqlir.segments,
  weights float8[],
  -- Rows, best first.
  keys jsonb[],
  scores float8[],
  -- Terms, words or a column's values, each with a count. The terms of rows also have the row's place in `keys`.
  labels text[] collate "C",
  counts float8[],
  places bigint[],
  lengths int[],  -- [row][field], of the rows whose text is in `labels`
  -- The rows' values of the columns that were asked for, as text, row after row.
  cells text[],
  types text[]  -- of those columns, or of a facet's, as SQL
);

-- A query with the statistics of all members, and what each of them needs to rank its rows.
create type sqlir.federated_ranking as (asked sqlir.parsed_query, stats sqlir.statistics, scorer sqlir.scorer, requests sqlir.request[]);

-- Rows of several members, and perhaps their terms. Those of a group that tie are in their order.
create type sqlir.federated_hits as (
  members int[],
  own_places int[],  -- in the member's reply
  keys jsonb[],
  scores float8[],
  places bigint[],  -- for each term, that of its row in the arrays above
  terms text[] collate "C",
  tfs float8[]
);
