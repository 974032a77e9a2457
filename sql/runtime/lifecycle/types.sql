-- What an index is to become: see steps.sql.
create type sqlir.target as (
  name text,
  store text,
  version jsonb,  -- as sqlir.version_of will give it
  source regclass,
  columns text[],  -- those of its definition, by their present names
  public_names text[],  -- of its functions and views
  path text  -- the search_path for its expressions
);
