-- Deletes up to `most` rows of `segments` from the tables of a store, and tells how many.
create or replace function sqlir.sweep(store text, tables text[], segments int[], most bigint) returns bigint
language plpgsql as $$
declare
  name text;
  deleted bigint;
  total bigint := 0;
begin
  foreach name in array tables loop
    execute format('delete from %1$I.%2$I where ctid = any (array(select ctid from %1$I.%2$I where segment = any ($1) limit $2))', store, name)
    using segments, most - total;
    get diagnostics deleted = row_count;
    total := total + deleted;
    exit when total = most;
  end loop;
  return total;
end
$$;
