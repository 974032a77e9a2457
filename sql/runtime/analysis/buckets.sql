{# A bound is one of this many sampled terms, which evens the buckets out. #}
{% set samples_per_bucket = 4 %}
-- Dividing a small segment's postings into buckets, in the order of their terms, without sorting them.

-- Bounds that divide some tokens, with spaces between them, into shares of about `share`. They are names because
-- width_bucket is quick only on a type of fixed width. A term that is cast to a name keeps at least 60 bytes, so a
-- shorter bound compares with that as with the whole term.
create or replace function sqlir.bucket_bounds(tokens text, share int) returns name[]
language plpgsql immutable parallel safe as $$
declare
  terms text[] := string_to_array(sqlir.as_indexed(coalesce(tokens, '')), ' ');
  term text;
  samples name[];
  bounds name[] := '{}';
begin
  for place in 1..cardinality(terms) by share / {{ samples_per_bucket }} loop
    term := terms[place];
    samples := array_append(samples, left(term, case when sqlir.is_ascii(term) then 59 else 59 / 4 end)::name);
  end loop;
  samples := array(select s from unnest(samples) s order by s collate "C");
  for place in {{ samples_per_bucket }}..cardinality(samples) by {{ samples_per_bucket }} loop
    bounds := array_append(bounds, samples[place]);
  end loop;
  return bounds;
end
$$;
