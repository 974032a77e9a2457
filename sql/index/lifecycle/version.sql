-- The index's record of itself. It is in the catalog, so every dump has it and any role can read it safely.
-- The view also ties the index to its runtime, which stays while anything depends on it.
create or replace view {{ ix }}._version as select sqlir.is_intact();
comment on view {{ ix }}._version is {{ version | literal }};

-- It leads from the index to its store, whatever either is renamed to.
create or replace view {{ ix }}._store as select {{ (store ~ ".declared") | literal }}::regclass as anchor;
