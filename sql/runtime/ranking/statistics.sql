{% set always_allowed = 1000000 %}
create or replace function sqlir.most_postings(tokens float8) returns bigint
language sql immutable parallel safe as $$
  select greatest({{ always_allowed }}, tokens / 2)::bigint
$$;

-- A few prefixes can stand for the whole index, and a ranking would then read all of it. `postings` is what a query
-- with multi-term clauses would read, and `tokens` is the length of all rows together.
create or replace function sqlir.check_postings(postings float8, tokens float8) returns void
language plpgsql stable as $$
declare
  most constant bigint := sqlir.most_postings(tokens);
begin
  if postings > most then
    raise exception 'the query stands for % postings, and the limit for this index is %: use fewer or longer prefixes', postings::bigint, most
      using errcode = 'program_limit_exceeded';
  end if;
end
$$;

-- The same for documents that are read one by one. `texts` has their stored terms.
create or replace function sqlir.check_postings_in(texts text[], asked sqlir.parsed_query, tokens float8[]) returns void
language plpgsql stable as $$
declare
  uses jsonb;
begin
  if cardinality(texts)::float8 * cardinality(asked.terms) > sqlir.most_postings(sqlir.total(tokens)) then
    uses := (select jsonb_object_agg(t.term, t.uses) from (select t.term, count(*) as uses from unnest(asked.terms) t (term) group by 1) t);
    perform sqlir.check_postings(sum((uses -> t.term)::float8), sqlir.total(tokens))
    from unnest(texts) d (terms), lateral (select distinct unnest(sqlir.indexed_terms(d.terms)) as term) t;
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
