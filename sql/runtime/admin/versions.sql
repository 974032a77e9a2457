-- Whether what is installed is what this release would install.

-- Some clients, such as knex, take each question mark in a script for a parameter and rewrite it, even in a string.
create or replace function sqlir.is_intact() returns boolean
language sql stable as $$ select '?' = pg_catalog.chr(63) $$;
