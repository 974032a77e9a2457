{% from "index/macros.sql" import each %}
{% set probes = range(1, max_probes + 1) %}
-- Those of `docs`, which all hold the term `driver`, for which it and the terms before it weigh at least `need` times
-- the document's floor. Long queries spend their time here, so each number of terms has a statement of its own.
create or replace function sqlir.cosine_survivors(
  docs int[], floors bytea, levels float8[], need float8, driver int, weights float8[], bits varbit[]
) returns int[]
language plpgsql immutable parallel safe as $$
declare
  {{ each(probes, "weight_@ constant float8 := weights[@];", "\n  ") }}
begin
  case driver
{% for count in probes[1:] %}
  when {{ count }} then
    return array(
      select d from (select unnest(docs) as d) list
      where {{ each(range(1, count), "get_bit(bits[@], d) * weight_@", " + ") }} + weight_{{ count }} >= need * levels[get_byte(floors, d)]);
{% endfor %}
  end case;
end
$$;
