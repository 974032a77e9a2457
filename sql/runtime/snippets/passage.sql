-- Choosing a passage of a text by its marks, and writing it out.

-- The marks from `first` to `last` fit into `size` characters and answer the most parts of the query. Of such runs
-- it is the one with the most marks, and then the earliest.
create or replace function sqlir.best_marks(
  starts int[], ends int[], labels text[], size int, out first int, out last int, out parts int
)
language plpgsql immutable parallel safe as $$
declare
  known text[] collate "C" := '{}';
  numbers int[];  -- each mark's label, as a position in `known`
  held int[];     -- how often the run holds each label
  different int := 0;
  oldest int := 1;
  number int;
begin
  parts := 0;
  for newest in 1..coalesce(cardinality(starts), 0) loop
    number := coalesce(array_position(known, labels[newest]), cardinality(known) + 1);
    known[number] := labels[newest];
    numbers[newest] := number;
    held[number] := coalesce(held[number], 0) + 1;
    different := different + (held[number] = 1)::int;
    while oldest < newest and ends[newest] - starts[oldest] > size loop
      held[numbers[oldest]] := held[numbers[oldest]] - 1;
      different := different - (held[numbers[oldest]] = 0)::int;
      oldest := oldest + 1;
    end loop;
    if different > parts or different = parts and newest - oldest > last - first then
      parts := different;
      first := oldest;
      last := newest;
    end if;
  end loop;
end
$$;

-- At most `size` characters of a longer text, around the offsets from `low` up to `high`. It begins with their
-- sentence if that is near, and cuts no word where there are spaces to cut at.
create or replace function sqlir.passage(content text, low int, high int, size int) returns int4range
language plpgsql immutable strict parallel safe as $$
declare
  total constant int := length(content);
  spare constant int := greatest(size - (high - low), 0);
  start int := greatest(least(low - spare / 2, total + 1 - size), 1);
  margin text collate "C";
  stop int;
begin
  if start > 1 then
    margin := substr(content, start - 1, low - start + 1);
    start := start - 1 + coalesce(
      nullif(regexp_instr(margin, E'[.!?][\\s\\u001f]+|[\\n\\u001f\u3002\uff01\uff1f]\\s*', 1, 1, 1), 0) - 1,
      nullif(regexp_instr(margin, E'\\s+', 1, 1, 1), 0) - 1,
      1);
  end if;
  stop := least(start + size, total + 1);
  if stop <= total and high <= stop then
    margin := reverse(substr(content, high, stop - high + 1));
    stop := stop + 1 - coalesce(nullif(regexp_instr(margin, E'[\\s\\u001f]+', 1, 1, 1), 0) - 1, 1);
  end if;
  return int4range(start, case when stop > start then stop else least(start + size, total + 1) end);
end
$$;

create or replace function sqlir.escape_html(content text) returns text
language sql immutable parallel safe as $$
  select replace(replace(replace(replace(replace(
    content collate "C", '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;')
$$;

-- `excerpt`, whose first character has the offset `start`, with markers around the marks that lie in it.
create or replace function sqlir.write_marks(
  excerpt text, start int, starts int[], ends int[], start_mark text, end_mark text, escape boolean
) returns text
language plpgsql immutable parallel safe as $$
declare
  stop constant int := start + length(excerpt);
  written text := '';
  done int := start;
  low int;
  high int;
begin
{% macro piece(low, high) -%}
case when escape then sqlir.escape_html(substr(excerpt, {{ low }} - start + 1, {{ high }} - {{ low }})) else substr(excerpt, {{ low }} - start + 1, {{ high }} - {{ low }}) end
{%- endmacro %}
  for i in 1..coalesce(cardinality(starts), 0) loop
    continue when ends[i] <= start and low is null or starts[i] >= stop;
    low := coalesce(low, greatest(starts[i], start));
    high := greatest(high, least(ends[i], stop));
    continue when starts[i + 1] <= high and starts[i + 1] < stop;
    written := written || {{ piece("done", "low") }} || start_mark
      || {{ piece("low", "high") }} || end_mark;
    done := high;
    low := null;
  end loop;
  return written || {{ piece("done", "stop") }};
end
$$;
