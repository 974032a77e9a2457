{% import "runtime/maxscore/macros.sql" as x with context %}
-- What MaxScore loads from one segment.

-- A segment's documents come in runs of equal lengths, which begin at `starts`. As fields of a record, arrays stay
-- flat; width_bucket would copy a variable's every time.
create type sqlir.lengths as (
  segment int,
  size int,
  main_field int,
  min_bytes_per_token float8,
  starts int[],
  lengths int[]  -- [field][run]
);

-- A term of the query, frequent or rare. Any document of its bitmap that is not in `repeated` holds it once, in the
-- main field.
create type sqlir.probe as (
  factor float8,  -- of its clause
  clause int,
  field int,
  repeated int[],
  tfs int[],  -- [field][place in repeated]
  once int[]  -- only where it stands in for a bitmap
);
{% for count in range(1, x.most_shared_fields + 1) %}

{{ x.list_type(range(1, count + 1)) }}
{% endfor %}
