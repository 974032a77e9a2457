{% import "index/format/filter_macros.sql" as f with context %}
{% set share_size = filter_share_blocks * row_id_block %}
{% set samples_per_share = 8 %}
{# These two shares hold no entries. #}
{% set bounds_share, arrays_share = -1, -2 %}
-- Writing a long filter column in steps, by a distribution sort. With n shares, the steps are:
--
--   0             A sample gives the bounds that divide the values into shares of like size.
--   1 to n        The entries of a range of documents go to their shares, as slices.
--   n + 1 to 2n   A share is sorted and added to the dictionary. One slice, with counts, takes the place of its slices.
--   three more    The parts of write_entries.

create function {{ store }}.write_filter_slice(the_segment int, the_filter int, share int, docs int[], slice_values anyarray) returns void
language plpgsql as {% filter body %}
declare
  slice {{ store }}.filter_slices := row(the_segment, the_filter, share, docs, null{{ ", null" * filters | length }});
begin
  {% call(name) f.for_column("the_filter") %}slice.{{ name }} := slice_values{% endcall %}

  insert into {{ store }}.filter_slices select (slice).*;
end
{% endfilter %};

-- Takes one of those steps, and tells whether it was the last.
create function {{ store }}.filter_step(sample anyarray, the_segment int, size int, the_filter int, step int) returns boolean
language plpgsql as {% filter body %}
declare
  shares constant int := (size - 1) / {{ share_size }} + 1;
  bounds sample%type;
  sorted record;
begin
  if step = 0 then
    perform {{ store }}.write_filter_slice(the_segment, the_filter, {{ bounds_share }}, null,
      percentile_disc(array(select n::float8 / shares from generate_series(1, shares - 1) n)) within group (order by {{ f.bytewise("e.value") }}))
    from {{ store }}.filter_entries(sample, the_segment, the_filter, stride => {{ (share_size / samples_per_share) | round(method="ceil") | int }}) e;
  elsif step <= shares then
    bounds := array(select e.value from {{ store }}.share_entries(sample, the_segment, the_filter, {{ bounds_share }}) e);
    perform {{ store }}.write_filter_slice(the_segment, the_filter, e.share, array_agg(e.doc), array_agg(e.value))
    from (
      select e.*, coalesce(width_bucket({{ f.bytewise("e.value") }}, bounds), 0) as share
      from {{ store }}.filter_entries(sample, the_segment, the_filter, (step - 1) * {{ share_size }}, step * {{ share_size }}) e
    ) e
    group by e.share;
    insert into {{ store }}.filter_slices (segment, filter, share, docs)
    values (the_segment, the_filter, {{ arrays_share }}, {{ store }}.array_documents(the_segment, the_filter, (step - 1) * {{ share_size }}, step * {{ share_size }}));
  elsif step <= 2 * shares then
    sorted := {{ store }}.write_dictionary(sample, the_segment, the_filter, step - shares - 1);
    delete from {{ store }}.filter_slices s where {{ f.of_column("s") }} and s.share = step - shares - 1;
    insert into {{ store }}.filter_slices (segment, filter, share, docs, counts) values (the_segment, the_filter, step - shares - 1, sorted.docs, sorted.counts);
  else
    with slices as (select * from {{ store }}.filter_slices s where {{ f.of_column("s") }} order by s.share)
    select {{ store }}.write_entries(the_segment, size, the_filter,
      array(select unnest(s.docs) from slices s where s.share >= 0), array(select unnest(s.counts) from slices s),
      array(select unnest(s.docs) from slices s where s.share = {{ arrays_share }}), step - 2 * shares, step - 2 * shares)
    into sorted;
    if step = 2 * shares + 3 then
      delete from {{ store }}.filter_slices s where {{ f.of_column("s") }};
      return true;
    end if;
  end if;
  return false;
end
{% endfilter %};

-- The phase of a job. Its cursor is the column and the next step, and comes back null after the last column.
create function {{ store }}.merge_filters(seg {{ store }}.segments, budget bigint, inout cursor int[], out spent bigint)
language plpgsql as {% filter body %}
declare
  the_filter constant int := coalesce(cursor[1], 1);
  step constant int := coalesce(cursor[2], 0);
  is_done boolean := step = 0 and seg.size <= greatest(budget / {{ filter_cost }}, {{ 2 * share_size }});
begin
  if is_done then
    perform {{ store }}.write_filter(seg.id, seg.size, the_filter);
    spent := {{ filter_cost }} * seg.size;
  else
    {% call(name) f.for_column("the_filter") %}is_done := {{ store }}.filter_step({{ f.sample(name) }}, seg.id, seg.size, the_filter, step){% endcall %}

    spent := case when step > 2 * ((seg.size - 1) / {{ share_size }} + 1) then seg.size else {{ filter_cost * share_size // 2 }} end;
  end if;
  cursor := case when not is_done then array[the_filter, step + 1] when the_filter < {{ filters | length }} then array[the_filter + 1, 0] end;
end
{% endfilter %};
