-- What a table's policies for reading depend on: see policies.sql.
create type sqlir.policies as (
  columns text[],  -- those that any of them reads
  restrictive_columns text[],  -- those that a restrictive one reads
  permitted_roles oid[]  -- those of the permissive policies that say USING (true); 0 for every role
);

-- What a store knows of the relations that hold the source's rows: see agreement.sql. The first five come from `guard`.
create type sqlir.known_relations as (
  is_original boolean,  -- no restore has copied that row
  server_version int,  -- null if there is no such row
  storage_id oid,
  relations oid[],
  fingerprints bigint[],
  indexed_partitions regclass[],
  marked_fingerprints bigint[]  -- of the partitions that searches read from the source
);

-- How one such relation compares with the index. `agrees` is null where the budget did not suffice to tell.
create type sqlir.comparison as (relation regclass, fingerprint bigint, agrees boolean, fault text, bytes_read bigint);
