{% import "index/macros.sql" as m with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% import "index/access/token_macros.sql" as tokens with context %}
{# What counting costs, in microseconds, as measured on 230,000 rows. #}
{% set cost_of_bitmap = 5 %}
{% set documents_a_microsecond = 6000 %}{# that a bitmap is fetched, intersected and counted for #}
{% set cost_of_listed_entry = 0.08 %}
{% set cost_of_matching_entry = 0.22 %}
{% set cost_of_block = 3 %}
{# With more values than this for each match, an array with a count for every value costs more than it saves. #}
{% set values_a_match = 50 %}
{# Fewer values than this are quicker to total than to thin out. #}
{% set many_values = 500 %}
-- Counting matches for each value of a column.
{% if filters %}

-- Indexed by ordinal: how many documents of `mask` have it.
create function {{ ix }}._count_ordinals(s {{ ix }}._filter_summaries, size int, mask varbit) returns int[]
language plpgsql stable as {% filter body %}
declare
  total constant int := bit_count(mask);
  visits constant int := least(total, size - total);
  counts int[];
  weight int := 1;
  part record;
  zeros text;
  place int;
begin
  if s.bitmaps * ({{ cost_of_bitmap }} + size / {{ documents_a_microsecond }}::float8) + s.listed * {{ cost_of_listed_entry }}::float8
    < visits * greatest(s.listed::float8 / size, 1) * {{ cost_of_matching_entry }}::float8 + least(visits, size / s.block_size + 1) * {{ cost_of_block }}
  then
    counts := array_fill(0, array[s.value_count + 1], '{0}');
    for part in
      select b.first_ordinal + c.place - 1 as ordinal, c.matches
      from {{ ix }}._filter_bins b,
      lateral (
        select 1 as place, bit_count({{ f.bits }} & mask) as matches where b.docs is null
        union all
        select width_bucket(e.place, b.offsets), count(*)
        from (select unnest(b.docs) as doc, generate_series(0, b.offsets[cardinality(b.offsets)] - 1) as place) e
        where b.docs is not null and get_bit(mask, e.doc) = 1
        group by 1
      ) c
      where b.segment = s.segment and b.filter = s.filter
    loop
      counts[part.ordinal] := part.matches;
    end loop;
    return counts;
  elsif total = size then
    return s.counts;
  elsif total > size / 2 then  -- Fewer documents are left to take away.
    counts := s.counts;
    mask := ~mask;
    weight := -1;
  else
    counts := array_fill(0, array[s.value_count + 1], '{0}');
  end if;

  -- As in sqlir.to_docs, the runs of zeros in a bitmap's text lead from one document to the next.
  for part in
    select trim_array(string_to_array(c.chunk::text collate "C", '1'), 1) as runs,
      b.ordinals || '{}' as ordinals, case when b.offsets is not null then b.offsets || '{}' end as offsets
    from {{ ix }}._filter_blocks b, lateral (select substring(mask from b.block * s.block_size + 1 for s.block_size)) c (chunk)
    where b.segment = s.segment and b.filter = s.filter and bit_count(c.chunk) > 0
  loop
    place := 0;
    if part.offsets is null then
      foreach zeros in array part.runs loop
        place := place + octet_length(zeros) + 1;
        counts[part.ordinals[place]] := counts[part.ordinals[place]] + weight;
      end loop;
    else
      foreach zeros in array part.runs loop
        place := place + octet_length(zeros) + 1;
        for entry in part.offsets[place] + 1..part.offsets[place + 1] loop
          counts[part.ordinals[entry]] := counts[part.ordinals[entry]] + weight;
        end loop;
      end loop;
    end if;
  end loop;
  return counts;
end
{% endfilter %};

create function {{ ix }}._value_facets(sample anyarray, q {{ ix }}._search, the_filter int, top bigint) returns table (value text, count bigint)
language plpgsql stable as {% filter body %}
declare
  counted sample%type := '{}';
  counts int[] := '{}';
  s {{ ix }}._filter_summaries;
  total int;
  part record;
begin
  if cardinality(q.buffered) > 0 then
    counted := ({{ ix }}._buffered_values(sample, q, the_filter)).entries;
    counts := array_fill(1, array[coalesce(cardinality(counted), 0)]);
  end if;
  for place in reverse cardinality(q.segments)..1 loop
    total := bit_count(q.masks[place]);
    continue when total = 0;
    select * into s from {{ ix }}._filter_summaries u where u.segment = q.segments[place] and u.filter = the_filter;
    if total::bigint * {{ values_a_match }} < s.value_count then
      select array_agg(e.ordinal order by e.ordinal) as ordinals, array_fill(1, array[count(*)::int]) as counts into part
      from {{ ix }}._entries_of(s.segment, the_filter, s.block_size, sqlir.to_docs(q.masks[place])) e;
    else
      -- The largest segment comes last, when it is known how much the others can add to a value.
      part := sqlir.leading_ordinals({{ ix }}._count_ordinals(s, q.sizes[place], q.masks[place]), counted, counts,
        case when place = 1 and s.value_count >= {{ many_values }} and sqlir.is_in_stored_order(sample, false) then top end);
    end if;
    continue when part.ordinals is null;
    counted := array_cat(counted, {{ ix }}._values_of_ordinals(sample, s.segment, the_filter, part.ordinals));
    counts := array_cat(counts, part.counts);
  end loop;
  return query select * from sqlir.total_facets(counted, counts, top);
end
{% endfilter %};

-- For each of the ordinals `cuts`, how many documents of `mask` have a lower one. Each document must have just one.
create function {{ ix }}._count_below(the_segment int, size int, the_filter int, mask varbit, cuts int[]) returns bigint[]
language plpgsql stable as {% filter body %}
begin
  if bit_count(mask) = size then
    return array(
      select (
        select b.entries_before + b.offsets[c.cut - b.first_ordinal + 1] from {{ ix }}._filter_bins b
        where {{ f.of_column("b") }} and b.bin = width_bucket(c.cut, s.bin_starts))
      from {{ ix }}._filter_summaries s, lateral (select unnest(cuts) as cut) c where {{ f.of_column("s") }});
  end if;
  return array(
    select bit_count(mask & ({{ ix }}._documents_with(the_segment, size, the_filter, int4multirange(int4range(0, unnest(cuts))))).bits));
end
{% endfilter %};

create function {{ ix }}._range_facets(sample anyarray, q {{ ix }}._search, the_filter int, name text, ranges jsonb)
returns table (value text, count bigint)
language plpgsql stable as {% filter body %}
declare
  bounds constant sample%type := sqlir.read_ranges(name, ranges, sample);
  buffered record;
  comparison jsonb;
  bits varbit[];
  matches bigint;
  counts bigint[];
begin
  if ({{ f.kinds() }})[the_filter] = 'scalar' and sqlir.is_in_stored_order(sample, true) then
    if cardinality(q.buffered) > 0 then
      buffered := {{ ix }}._buffered_values(sample, q, the_filter);
      counts := sqlir.range_counts(bounds, buffered.docs, buffered.entries);
    end if;
    for place in 1..cardinality(q.segments) loop
      matches := bit_count(q.masks[place]);
      continue when matches = 0;
      counts := sqlir.add_range_counts(counts, matches, {{ ix }}._count_below(
        q.segments[place], q.sizes[place], the_filter, q.masks[place],
        sqlir.range_starts({{ ix }}._seek_operands(bounds, q.segments[place], the_filter))));
    end loop;
  else  -- A document may be in several ranges, or a range's values all over the dictionary.
    foreach comparison in array sqlir.range_comparisons(ranges) loop
      bits := ({{ ix }}._run_filter(q, array[row('compare', the_filter, name, comparison, false)::sqlir.filter_step])).bits;
      matches := bit_count(bits[0]);
      for place in 1..cardinality(q.segments) loop
        matches := matches + bit_count(bits[place] & q.masks[place]);
      end loop;
      counts := array_append(counts, matches);
    end loop;
  end if;
  return query select * from sqlir.range_facets(ranges, counts);
end
{% endfilter %};

create function {{ ix }}._facets(sample anyarray, q {{ ix }}._search, the_filter int, name text, top bigint, ranges jsonb)
returns table (value text, count bigint)
language sql stable as {% filter body %}
  select * from {{ ix }}._value_facets(sample, q, the_filter, top) where ranges is null
  union all
  (select * from {{ ix }}._range_facets(sample, q, the_filter, name, ranges) where ranges is not null limit top)
{% endfilter %};
{% endif %}
{% set matching_rows %}
select s."by" from {{ ix | replace("%", "%%") }}.match($3, $4, $5, $6, $7{{ ", $8" if index.scope else "" }}) k ({{ m.each(keys, "@") }}),
lateral (select s."by" from (%s) s where {{ m.same_key("s", "k") | replace("%", "%%") }} offset 0) s
{%- endset %}

create or replace function {{ ix }}.facets(
  query text, "by" text, top bigint default null, {{ m.search_parameters() }}, ranges jsonb default null
) returns table (value text, count bigint)
language plpgsql stable
{{ m.steady_plans() }} set extra_float_digits = 1
as {% filter body %}
declare
{% if filters %}
  the_filter constant int := array_position({{ f.names() }}, "by" collate "C");
  q {{ ix }}._search;
{% endif %}
  source regclass;
  type regtype;
begin
  {{ m.take_language() }}
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
{% if filters %}
  if the_filter is not null then
    {{ tokens.try_on_behalf("facets", 'query, "by", top, syntax, operator, filter, among, ranges', "counts") | indent(4) }}
    q := {{ ix }}._matches(query, syntax, operator, filter, among, {{ m.scope_argument() }});
    {% filter indent(2) %}{% call(name) f.for_column("the_filter") %}
    return query select * from {{ ix }}._facets({{ f.sample(name) }}, q, the_filter, "by", top, ranges)
    {% endcall %}{% endfilter %}

    return;
  end if;
{% endif %}
  -- Any other column is read from the source, as the caller.
  select s.source into source from {{ ix }}._state s;
  type := sqlir.column_type(source, "by", 'by', array[{{ index.computed_filters | map(attribute="name") | map("literal") | join(", ") }}]::text[]);
  return query execute sqlir.source_facets_query(
    format({{ matching_rows | literal }}, sqlir.source_query({{ index.name | literal }}, source, jsonb_build_object('by', "by"))),
    type, ranges is not null, top)
  using "by", ranges, query, syntax, operator, filter, among{{ ", scope" if index.scope else "" }};
end
{% endfilter %};
{{ m.describe("function", "facets", "the number of rows that match a query, for each value of a column") }}
