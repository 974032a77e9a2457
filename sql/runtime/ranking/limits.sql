{% set always_allowed = 1000000 %}
-- A few prefixes can stand for the whole index, and a ranking would then read all of it. `postings` is what a query
-- with multi-term clauses would read, and `tokens` is the length of all rows together.
create or replace function sqlir.check_postings(postings float8, tokens float8) returns void
language plpgsql stable as $$
declare
  most constant bigint := greatest({{ always_allowed }}, tokens / 2);
begin
  if postings > most then
    raise exception 'the query stands for % postings, and the limit for this index is %: use fewer or longer prefixes', postings::bigint, most
      using errcode = 'program_limit_exceeded';
  end if;
end
$$;
