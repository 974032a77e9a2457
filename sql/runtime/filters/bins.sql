-- Which bins and steps hold the documents of some ordinals. format/filter_tables.sql says what those are.

-- The documents are those of the ordinals from firsts[i] up to nexts[i] in bins[i], and those of the runs of whole bins
-- from run_bounds[1] up to run_bounds[2] and so on. If `is_inverted`, they are all others. A null `longest_run` says
-- that the column has no steps.
create or replace function sqlir.choose_bins(
  ordinals int4multirange, value_count int, has_nulls boolean, is_single boolean, bin_starts int[], longest_run int,
  out bins int[], out firsts int[], out nexts int[], out run_bounds int[], out is_inverted boolean
)
language plpgsql immutable parallel safe as $$
declare
  known constant int4multirange := int4multirange(int4range((not has_nulls)::int, value_count + 1));
  is_open constant boolean := upper_inf(ordinals);
  spans int4range[];
  span int4range;
  passing int := 0;
  bin int;
  last_bin int;
begin
  ordinals := ordinals * known;
  spans := sqlir.spans_of(ordinals);
  if is_single and (cardinality(spans) > 1 or longest_run is null) then
    foreach span in array spans loop
      passing := passing + upper(span) - lower(span);
    end loop;
  end if;
  -- A condition that passes most values, or has no upper end and passes many, is found by what it leaves out.
  is_inverted := (2 * passing > value_count + 1 or is_single and is_open and (
    2 * lower(ordinals) <= value_count or cardinality(bin_starts) - width_bucket(lower(ordinals), bin_starts) > longest_run)) is true;
  bins := '{}';
  run_bounds := '{}';
  foreach span in array case when is_inverted then sqlir.spans_of(known - ordinals) else spans end loop
    bin := width_bucket(lower(span), bin_starts);
    -- The bin of the span's end is read in part. So is the column's last, since steps cannot give a run that ends with that.
    last_bin := width_bucket(upper(span), bin_starts);
    while bin <= last_bin and bin_starts[bin] < upper(span) loop
      if last_bin - bin > longest_run and lower(span) <= greatest(bin_starts[bin], lower(known)) then
        -- No document comes before the first value.
        run_bounds := run_bounds || case when lower(span) > lower(known) then array[bin, last_bin] else array[last_bin] end;
        bin := last_bin;
        continue;
      end if;
      bins := array_append(bins, bin);
      firsts := array_append(firsts, greatest(lower(span), bin_starts[bin]));
      nexts := array_append(nexts, least(upper(span), bin_starts[bin + 1]));
      bin := bin + 1;
    end loop;
  end loop;
end
$$;

create or replace function sqlir.spans_of(ordinals int4multirange) returns int4range[]
language plpgsql immutable parallel safe as $$
begin
  if ordinals = int4multirange(range_merge(ordinals)) then  -- One span is the common case, and needs no query.
    return array_remove(array[range_merge(ordinals)], 'empty');
  end if;
  return array(select unnest(ordinals));
end
$$;

-- The steps that give the documents in the bins before `bin`. Taken in this order, each one is united with the result
-- so far, or intersected with it if its number is negated.
create or replace function sqlir.steps_before(bin int, base int) returns int[]
language plpgsql immutable parallel safe as $$
declare
  unit int := 1;
  digit int;
  steps int[] := '{}';
begin
  while unit <= base * base loop  -- A column has fewer than 2,000 bins.
    digit := bin / unit % base;
    -- What lower digits have let in counts only where this digit is no greater.
    if digit < base - 1 and steps <> '{}' then
      steps := array_append(steps, -(digit + 1) * unit);
    end if;
    if digit > 0 then
      steps := array_append(steps, digit * unit);
    end if;
    unit := unit * base;
  end loop;
  return steps;
end
$$;
