{% import "index/format/filter_macros.sql" as f with context %}
{# How many documents of the bin `b` have a value below `bound`, or also equal to it. #}
{% macro docs_before(name, bound, or_equal) -%}
{% set place = "width_bucket(" ~ bound ~ "[1], " ~ f.bytewise("b." ~ name) ~ ")" %}
coalesce(b.ends[
  {{ place }}
  - (not {{ or_equal }} and {{ bound }} = array[b.{{ name }}[{{ place }}]])::int], 0)
{%- endmacro %}
{% macro collect() -%}
bits := case when part.bits is null then bits else sqlir.unite(bits, part.bits) end;
docs := array_cat(docs, part.docs);
if cardinality(docs) > 5000 then  -- Each concatenation copies the list.
  bits := sqlir.unite(bits, sqlir.to_bits(docs, q.sizes[place]));
  docs := null;
end if;
{%- endmacro %}
-- Narrows a search to the rows whose filter columns pass the caller's conditions.
{% if filters %}

-- The documents in the bins before `bin`, digit by digit from the right. Null if there are none.
create function {{ ix }}._bins_before(the_segment int, the_filter int, bin int) returns varbit
language plpgsql stable as {% filter body %}
declare
  unit int := 1;
  digit int;
  lesser int[] := '{}';  -- steps whose documents are in, whatever the digits to the right say
  equal int[] := '{}';  -- steps outside which no document is in
  part record;
  bits varbit;
begin
  while unit <= {{ f.base ** 2 }} loop  -- A column with steps has fewer than 2,000 bins.
    digit := bin / unit % {{ f.base }};
    if digit < {{ f.base - 1 }} and lesser <> '{}' then
      equal := array_append(equal, (digit + 1) * unit);
    end if;
    if digit > 0 then
      lesser := array_append(lesser, digit * unit);
    end if;
    unit := unit * {{ f.base }};
  end loop;
  for part in
    select s.step, s.bits from {{ ix }}._filter_steps s
    where s.segment = the_segment and s.filter = the_filter and s.step = any (lesser || equal)
    order by s.step
  loop
    bits := case when part.step = any (equal) then bits & part.bits else sqlir.unite(bits, part.bits) end;
  end loop;
  return bits;
end
{% endfilter %};
{% endif %}
{% for name, column in filters.items() %}

create function {{ ix }}._apply_{{ name }}(q {{ ix }}._search, condition jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  c record;
  the_segment int;
  bins record;
  part record;
  bits varbit;
  docs int[];
begin
  select * into c from sqlir.read_condition({{ column.name | literal }}, condition, {{ f.sample(name, readable) }});
  if cardinality(q.buffered) > 0 then
    q.buffered := array(
      select l from unnest(q.buffered) l
      where exists (
        select from {{ f.values_of("l", name) }} v
        where {{ f.passes("v.value") | indent(8) }}));
  end if;

  for place in 1..cardinality(q.segments) loop
    continue when q.sizes[place] = 0 or bit_count(q.masks[place]) = 0;
    the_segment := q.segments[place];
    select b.* into bins
    from {{ ix }}._filter_summaries s, sqlir.choose_bins(
      {{ f.bytewise("s." ~ name) }}, s.has_steps, c.can_seek, c.wanted, c.unwanted, c.low, c.high, c.passes_null) b
    where s.segment = the_segment and s.filter = {{ loop.index }};

    -- Each bin is looked up on its own. Given `= any`, the planner may choose to read all of the column's.
    bits := null;
    docs := null;
    if c.can_seek and c.wanted is null and c.unwanted is null then
      for part in
        select b.bits, b.docs[b.first:b.last] as docs
        from (select unnest(bins.examined) as bin) e,
        lateral (
          select {{ f.bits }} as bits, b.docs,
            1 + case when c.low is null then 0 else {{ docs_before(name, "c.low", "(not c.includes_low)") | indent(12) }} end as first,
            case when c.high is null then b.ends[cardinality(b.ends)] else {{ docs_before(name, "c.high", "c.includes_high") | indent(12) }} end as last
          from {{ ix }}._filter_bins b
          where b.segment = the_segment and b.filter = {{ loop.index }} and b.bin = e.bin
          offset 0
        ) b
        where e.bin > 0 and b.first <= b.last
      loop
        {{ collect() | indent(8) }}
      end loop;
    else
      -- Within the run of bins that steps stand for, this finds the values that fail.
      for part in
        select b.bits, case when b.bits is null then chosen.docs end as docs
        from (select distinct unnest(bins.examined) as bin) e,
        lateral {{ f.bins(readable, "the_segment", name, loop.index, "b.bin = e.bin") | indent(8) }} b,
        lateral (
          select array(
            select unnest(coalesce(b.docs[v.first:v.last], '{0}'))
            from {{ f.bin_values(name) }} v
            where (b.bin between bins.run_first and bins.run_last) <> {{ f.passes("v.value") | indent(12) }}) as docs
          offset 0
        ) chosen
        where chosen.docs <> '{}'
      loop
        {{ collect() | indent(8) }}
      end loop;
    end if;

    if bins.run_first <= bins.run_last then
      bits := sqlir.differ(
        sqlir.differ(
          {{ ix }}._bins_before(the_segment, {{ loop.index }}, bins.run_first),
          case when not bins.runs_to_end then {{ ix }}._bins_before(the_segment, {{ loop.index }}, bins.run_last + 1) end),
        case when docs <> '{}' then sqlir.unite(bits, sqlir.to_bits(docs, q.sizes[place])) else bits end);
      bits := case when bins.runs_to_end then ~coalesce(bits, sqlir.no_bits(q.sizes[place])) else bits end;
      docs := null;
    end if;
    q := {{ ix }}._narrow(q, place, bits, docs);
  end loop;
  return q;
end
{% endfilter %};
{% endfor %}

create function {{ ix }}._apply_filter(q {{ ix }}._search, filter jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  columns constant text[] := array[{{ index.filters | map(attribute="name") | map("literal") | join(", ") }}]::text[];
begin
  if (case jsonb_typeof(filter) when 'object' then filter - columns <> '{}' else filter <> 'null' end) then
    perform sqlir.refuse_filter({{ index.name | literal }}, filter, columns);
  end if;
{% for name, column in filters.items() %}
  if filter ? {{ column.name | literal }} then
    q := {{ ix }}._apply_{{ name }}(q, filter -> {{ column.name | literal }});
  end if;
{% endfor %}
  return q;
end
{% endfilter %};
