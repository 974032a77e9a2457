{% import "index/macros.sql" as m with context %}
-- What functions pass to each other. Nothing stored has these types, so they are replaced along with the functions.
-- The query, the statistics and the scorer have shared types: see runtime/query and runtime/ranking.

-- A document outside any segment: a pending entry, or any row under row-level security.
create type {{ ix }}._buffered as (
  id bigint,
  sign smallint,
  scope {{ scope.declaration }},
  {{ m.declare_content() }}
);

create type {{ ix }}._list as (docs int[]);

-- A query's hits in the small segment at `place`, in aligned arrays. A deletion has the number -1 and negative tfs.
create type {{ ix }}._small_hits as (place int, docs int[], clauses int[], {{ m.each(fields, "tf_@ int[]") }});

-- The match state of a search: which documents may still match. Each step narrows it.
create type {{ ix }}._search as (
  scope {{ scope.declaration }},
  sees_all boolean,
  segments int[],  -- largest first
  sizes int[],  -- for each segment, as are the next two
  masks varbit[],  -- the live documents that may still match; null for all
  lists {{ ix }}._list[],  -- if one was at hand, a list outside which no document matches
  postings_per_document float8,  -- of the query's terms, if they were counted and a clause has several
  unconfirmed bigint,  -- about how many in the masks may lack a phrase; null if none does
  small_hits {{ ix }}._small_hits[],  -- kept from counting them, since a look-up there is slow; null if nobody has
  buffered {{ ix }}._buffered[]  -- the id of each in a search is its negated position
);

create type {{ ix }}._keyed as (id bigint, {{ m.declare(keys) }}, score float8);
