{% import "index/macros.sql" as m with context %}
-- The index's tables. docs/architecture.md says how they work together.

-- One row, or none after a restore of the schema alone.
create table {{ store }}.state (
  id boolean primary key default true,
  is_ready boolean not null default false,
  analyzer_fingerprint text
);
insert into {{ store }}.state default values;

{% include "index/format/guard.sql" %}

-- Nothing relies on the order of these numbers, so `setval` and restores do no harm: see write/macros.sql.
create sequence {{ store }}.entry_numbers as int cycle;
create sequence {{ store }}.segment_numbers as int maxvalue {{ 2 ** 29 }} cycle;

-- The buffer: writes that no segment holds yet. An entry is +1 for a row's new version, or -1 for its old one.
-- runtime/analysis/tokens.sql has the encoding of `terms` and `words`.
create table {{ store }}.pending (
  writer xid8 default pg_current_xact_id(),
  id bigint,
  partition regclass,  -- 0 unless the source is partitioned
  text_hash int,
  sign smallint,
  scope {{ scope.declaration }},
  {{ m.declare_content() }},
  words text collate "C",
  primary key (scope, writer, id),
  constraint "sqlir needs a key that is not null" check (sign < 0 or num_nulls({{ m.each(keys, "@") }}) = 0)
);
create index on {{ store }}.pending ({{ m.each(keys, "@") }});
create index on {{ store }}.pending (partition, writer desc) where partition <> 0;
{% if index.scope %}
create index on {{ store }}.pending (writer) where sign < 0;
{% endif %}

-- Where a scope's entries begin: see write/low_water.sql.
create table {{ store }}.low_water (scope {{ scope.declaration }}, writer xid8, stamp xid, writers xid8[], primary key (scope, writer));

-- The upkeep that a transaction owes when it commits. No row outlives its transaction.
create unlogged table {{ store }}.requests (
  writer xid8 default pg_current_xact_id(),
  id bigint,
  cost bigint,
  scopes {{ scope.type }}[],
  primary key (writer, id)
);

-- Rows that the index does not hold as they are: see write/marks.sql. A mark with a `partition` stands for all of
-- its rows after the key, or for all if that is null. Any other stands for the row with the key.
create table {{ store }}.marks (
  id bigint primary key,
  partition regclass,
  fingerprint bigint,  -- of the partition, when it was marked
  {{ m.declare(keys) }}
);
create index on {{ store }}.marks (partition) where partition is not null;

-- When `maintain` last ran.
create table {{ store }}.maintenance (ran_at timestamptz primary key);

-- The analysed source, during a build. `version` is the xmin of the row that was read.
create unlogged table {{ store }}.staged (
  version xid,
  partition regclass,
  text_hash int,
  scope {{ scope.declaration }},
  {{ m.declare_content() }},
  words text collate "C"
);

-- A segment numbers its documents from 0, shortest first, so that a length is a search in `starts`.
create table {{ store }}.segments (
  id int primary key,  -- odd for a small segment, whose postings are in `buckets`; even for a large one
  partition regclass not null,
  scope {{ scope.declaration }} not null,
  size int not null,  -- documents, deleted ones included
  main_field int not null,  -- the field with the most terms
  documents int not null,  -- live ones, as are the sums that follow
  {{ m.each(fields, "tokens_@ bigint not null") }},
  bytes bigint not null,
  merge_cost bigint not null,
  job int,  -- that is merging it
  min_bytes_per_token float8,
  weights float8[],  -- of the fields when it was written, by which its champions were chosen
  starts int[],  -- the first document of each run that has the same lengths
  {{ m.each(fields, "lengths_@ int[]") }},
  live varbit  -- null while no document is deleted
) with (toast_tuple_target = 8160);
create index on {{ store }}.segments (scope);
create index on {{ store }}.segments (partition) where partition <> 0;

-- Merges under way: see write/merge.sql. The id is that of the new segment.
create table {{ store }}.jobs (
  id int primary key,
  cost bigint not null,
  inputs int[] not null,
  phase text not null,
  cursor text collate "C",  -- where the phase goes on; null at its start
  output {{ store }}.segments,
  -- The documents of the inputs, one input after the other, stand in a row. Each has a place in it, from 1 on.
  shifts int[],  -- for each input, the place of its document 0
  new_docs int[],  -- for each place, the document's number in the new segment, or -1 if it was deleted
  places int[],  -- the reverse
  -- While long lists are merged in slices: the last term of their range, and the document with which the next one starts.
  sliced_until text collate "C",
  next_doc int
);
alter table {{ store }}.jobs alter new_docs set storage external, alter places set storage external;

-- The forward index: a row for each live document, which no merge rewrites. A document's id is its segment's
-- << {{ doc_bits }} | its number there, and `row_id` is the id that it had in its first segment.
create table {{ store }}.forward (
  row_id bigint primary key with (fillfactor = 100),
  text_hash int,
  {{ m.declare_content() }},
  constraint "sqlir needs a key that is not null" check (num_nulls({{ m.each(keys, "@") }}) = 0)
);
{{ m.index_keys() }};

-- The next two lead from the one id to the other. Only merged segments have rows in them.
create table {{ store }}.row_ids (segment int, block int, row_ids bigint[], primary key (segment, block));
-- Where the {{ move_block }} documents from `first_row_id` on are now. A deleted one may have the number -1.
create table {{ store }}.moves (first_row_id bigint primary key, segment int not null, docs int[]) with (toast_tuple_target = 8160);
create index on {{ store }}.moves (segment);

-- Each document's highest tf, in blocks of {{ max_tf_block }} documents.
create table {{ store }}.max_tfs (segment int, block int, max_tfs int[], primary key (segment, block));

{% if key_block %}
-- The keys once more, in blocks of {{ key_block }} documents. They are far quicker to find here.
create table {{ store }}.keys (segment int, block int, keys {{ keys.key_1.type }}[] not null, primary key (segment, block));
alter table {{ store }}.keys alter keys set storage plain;

{% endif %}
-- The inverted index of large segments. A deletion changes no row here: a later segment has a negative df and cf instead.
-- A row is either one term's list, or a pack: several short lists, under the last of their terms. No other row's term
-- lies between those, so the first row at or after a term is the only one that can hold it. See format/postings.sql.
create table {{ store }}.postings (
  segment int,
  df int,
  cf int,
  counted_df int,  -- the same without hidden tokens
  counted_cf int,
  term text collate "C",
  once int[],  -- sorted documents that hold the term once, in the main field
  repeated int[],  -- all others, sorted, and their tf in each field
  {{ m.each(fields, "tf_@ int[]") }},
  {{ m.each(fields, "joined_@ int[]") }},  -- how much of that tf is joined forms; null for none
  -- The rest is for frequent terms of large segments.
  sparse_bits varbit,  -- a bit for each document, in one of these two
  dense_bits varbit,
  champions int[],  -- the documents that are likeliest to score best, best first
  -- Impacts: (length, tf) pairs. A document that is no champion scores at most as much as one of them. The first
  -- `shallow_impacts` are for a search that takes only {{ few_champions }} champions, and the rest for one that takes all.
  shallow_impacts int,
  impact_lengths int[],
  {{ m.each(fields, "impact_tf_@ int[]") }},
  pack text collate "C",  -- a line for each term: the term, a space, and its `_short_list` as text
  primary key (segment, term) with (fillfactor = 100)
) with (toast_tuple_target = 4080);
-- These hardly compress, or take several times as long to decompress as to fetch.
alter table {{ store }}.postings
  alter once set storage external, alter repeated set storage external, alter dense_bits set storage external,
  {{ m.each(fields, "alter tf_@ set storage external") }};

-- The slices of long lists that a job has merged so far, each for a range of documents.
create table {{ store }}.slices (
  segment int,
  first_doc int,
  df int,
  cf int,
  counted_df int,
  counted_cf int,
  term text collate "C",
  once int[],
  repeated int[],
  {{ m.each(fields, "tf_@ int[]") }},
  {{ m.each(fields, "joined_@ int[]") }},
  primary key (segment, first_doc, term)
);
alter table {{ store }}.slices alter once set storage external, alter repeated set storage external;

-- The inverted index of small segments, for which a row for each term would cost more than all else in a write. A
-- bucket has the postings of the terms after the previous bucket's, up to `last`, as aligned lists in no order. A deletion
-- has negative counts, and like a deleted document the number -1. A null count is the usual one: see format/postings.sql.
create table {{ store }}.buckets (
  segment int,
  last text collate "C",
  terms text collate "C",  -- with spaces between
  docs smallint[],
  {{ m.each(fields, "tf_@ int[]") }},
  {{ m.each(fields, "joined_@ int[]") }},
  primary key (segment, last)
) with (toast_tuple_target = 8160);

-- Words as they were written, in blocks in the order of their folded forms. Counts are signed, like df.
-- Hashed words are left out.
create table {{ store }}.words (
  segment int,
  last text collate "C",
  folded text collate "C",  -- these three are aligned lists with spaces between
  words text collate "C",  -- empty where a word is its folded form, as most are
  terms text collate "C",
  counts int[],  -- null for 1, which takes one bit. sqlir.block_words reads all four
  primary key (segment, last)
);

-- The next two tables repeat some of `words`, for segments with a large vocabulary. This one is for suggestions.
create table {{ store }}.frequent_words (
  segment int,
  initial int,  -- the code point that `folded` begins with
  place int,  -- among those, commonest first
  count int,
  folded text collate "C",
  word text collate "C",
  primary key (segment, initial, place, folded)
);

-- For typos: the folded words of each length in blocks, three times over, sorted as if each began with that third.
create table {{ store }}.spellings (
  segment int,
  letters smallint,
  third smallint,
  last text collate "C",
  folded text collate "C",
  primary key (segment, letters, third, last)
);

{% if filters %}
{% include "index/format/filter_tables.sql" %}

{% endif %}
-- Lower bounds of the cosine norms, a byte for each document: see write/norms.sql.
create table {{ store }}.norms (segment int primary key, max_tf bytea, tf bytea, tfidf bytea);
alter table {{ store }}.norms alter max_tf set storage external, alter tf set storage external, alter tfidf set storage external;

-- The last survey of a scope's large segments: see write/survey.sql. It holds while all of them exist.
create table {{ store }}.surveys (
  segment int primary key,  -- whose own idfs the bounds of norms use
  scope {{ scope.declaration }} not null,
  size int not null,
  has_idf_overrides boolean not null,
  most_documents float8 not null,
  ratio float8 not null,  -- for every term, ln(most_documents / df) is at least this share of that idf
  surveyed int[] not null,
  terms bigint not null  -- distinct ones
);
create index on {{ store }}.surveys (scope);

-- Terms that are far commoner in the scope than in its reference, and the idf that bounds of norms use instead.
create table {{ store }}.idf_overrides (segment int, term text collate "C", idf float8 not null, primary key (segment, term));

{% if index.links %}
{% include "index/related/tables.sql" %}

{% endif %}
select sqlir.tune_tables({{ store | literal }});
