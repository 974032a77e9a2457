{% set rankings = ["first", "second", "third", "fourth"] %}
-- Reciprocal rank fusion (Cormack, Clarke and Buettcher, 2009): what each place of each ranking gives its key.
create or replace function sqlir.reciprocal_ranks(first anyarray, second anyarray, third anyarray, fourth anyarray, k float8, weights float8[])
returns table (ranking int, key anyelement, share float8)
language plpgsql stable as $$
declare
  given constant int := case when fourth is not null then 4 when third is not null then 3 else 2 end;
  factors constant float8[] := case when weights is null then '{1,1,1,1}' else array(select unnest(weights)) end;
begin
  if (k between 0 and 1e9) is not true then
    perform sqlir.refuse_parameter('k', k::text, 'a number from 0 to 1000000000');
  elsif (cardinality(factors) between given and {{ rankings | length }} and 0 <= all (factors) and 1e9 >= all (factors)) is not true then
    perform sqlir.refuse_parameter('weights', weights::text, 'a number from 0 to 1000000000 for each ranking');
  end if;
  return query
  select l.ranking, l.key, factors[l.ranking] / (k + l.rank)
  from (
{% for ranking in rankings %}
    select {{ loop.index }} as ranking, unnest({{ ranking }}) as key, generate_series(1, cardinality({{ ranking }})) as rank
{{ "    union all\n" if not loop.last }}{% endfor %}
  ) l;
end
$$;
