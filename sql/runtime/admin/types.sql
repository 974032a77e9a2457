-- What a table's policies for reading depend on: see policies.sql.
create type sqlir.policies as (
  columns text[],  -- those that any of them reads
  restrictive_columns text[],  -- those that a restrictive one reads
  permitted_roles oid[]  -- those of the permissive policies that say USING (true); 0 for every role
);
