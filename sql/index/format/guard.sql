-- What is known to agree with the index: see runtime/admin/agreement.sql. At most one row.
create table {{ store }}.guard (
  id boolean primary key default true,
  written_by xid,  -- the row's own xmin, unless the row was copied by a restore
  server_version int not null,  -- the major version
  handler oid not null,  -- the trigger function
  storage_id oid not null,  -- see sqlir.storage_id
  derivation oid[],  -- see sqlir.derivation
  relations oid[] not null,  -- the source and its partitions
  fingerprints bigint[] not null,  -- for each, the one under which it agrees with the index; null if none is known
  catalog_fingerprint bigint,  -- of all that searches verify, as it was when this row was written
  is_sound boolean not null  -- under that fingerprint there is nothing to verify
);

-- See access/tokens.sql. At most one row.
create table {{ store }}.access_token (id boolean primary key default true, token uuid not null default gen_random_uuid());
