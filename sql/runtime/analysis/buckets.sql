{# A bound is one of this many sampled terms, which evens the buckets out. #}
{% set samples_per_bucket = 4 %}
-- Dividing a small segment's postings into buckets, in the order of their terms, without sorting them.

-- It never falls as the term rises, and has a fixed width, which width_bucket needs to be quick. It is inlined.
create or replace function sqlir.bucket_key(term text) returns name
language sql immutable parallel safe as $$
  select left(term, 15)::name collate "C"
$$;

-- Keys that divide some tokens, with spaces between them, into shares of about `share`.
create or replace function sqlir.bucket_bounds(tokens text, share int) returns name[]
language plpgsql immutable parallel safe as $$
declare
  terms text[] := string_to_array(sqlir.as_indexed(coalesce(tokens, '')), ' ');
  samples name[];
  bounds name[] := '{}';
begin
  for place in 1..cardinality(terms) by share / {{ samples_per_bucket }} loop
    samples := array_append(samples, sqlir.bucket_key(terms[place]));
  end loop;
  samples := array(select s from unnest(samples) s order by s collate "C");
  for place in {{ samples_per_bucket }}..cardinality(samples) by {{ samples_per_bucket }} loop
    bounds := array_append(bounds, samples[place]);
  end loop;
  return bounds;
end
$$;
