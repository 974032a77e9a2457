{# Empty places between two values of a field, so that their words are never near each other. #}
{% set value_gap = 10 %}
{# Few tokens are longer, with their space. #}
{% set token_length = 16 %}
-- Documents' `terms`, a field at a time. All of these are inlined.

create or replace function sqlir.fields_of(documents text[]) returns table (n int, field int, terms text)
language sql immutable parallel safe as $$
  select d.n, generate_series(1, cardinality(d.fields)), unnest(d.fields)
  from (select generate_series(1, cardinality(documents)) as n, string_to_array(unnest(documents) collate "C", E'\t') as fields offset 0) d
$$;

-- The first `most` tokens of one field, of which only those that pass sqlir.is_counted are terms.
create or replace function sqlir.first_tokens(terms text, most int) returns text[]
language sql immutable parallel safe as $$
  select (string_to_array(substr(terms collate "C", 2, most * {{ token_length }}), ' '))[:most]
$$;

-- The same as they are indexed, each at its place.
create or replace function sqlir.placed_terms(terms text, most int) returns text[]
language sql immutable parallel safe as $$
  select sqlir.first_tokens(replace(sqlir.as_indexed(terms), E'\n', '{{ " " * value_gap }}'), most)
$$;

create or replace function sqlir.is_counted(token text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.is_hidden(token) and token collate "C" > ' '
$$;
