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

-- From a count for each of a query's terms to one for each clause.
create or replace function sqlir.sum_by_clause(asked sqlir.parsed_query, counts float8[]) returns float8[]
language plpgsql immutable parallel safe as $$
declare
  clauses constant int[] := asked.term_clauses;
  sums float8[] := array_fill(0::float8, array[cardinality(asked.qtf)]);
begin
  for place in 1..cardinality(clauses) loop
    sums[clauses[place]] := sums[clauses[place]] + counts[place];
  end loop;
  return sums;
end
$$;
