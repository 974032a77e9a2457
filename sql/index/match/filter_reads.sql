{% import "index/format/filter_macros.sql" as f with context %}
{# Each concatenation copies the list, so beyond this length it becomes a bitmap. #}
{% set longest_list = 5000 %}
{# A run of more bins than this is quicker to get from steps. #}
{% set longest_run = 3 %}
{# Where combinations are equally common, this many documents for each nearly always show them all. #}
{% set samples_per_combination = 8 %}
{% if filters %}
-- Reading one filter column of one segment, between values, ordinals and documents. format/filter_tables.sql has the terms.

-- The page that holds an ordinal. For 0 it is the root, if there is one, and else the only page. All null past the last.
create function {{ ix }}._filter_page(
  sample anyarray, the_segment int, the_filter int, ordinal int, out last_ordinal int, out page_ends int[], out page_values anyarray
)
language plpgsql stable as {% filter body %}
declare
  page {{ ix }}._filter_pages;
begin
  select * into page from {{ ix }}._filter_pages p where {{ f.of_column("p") }} and p.last_ordinal >= ordinal order by p.last_ordinal limit 1;
  last_ordinal := page.last_ordinal;
  page_ends := page.page_ends;
  {% call(name) f.for_column("the_filter") %}page_values := page.{{ name }}{% endcall %}

end
{% endfilter %};

-- Where a binary search leaves each of `operands`: at 2 * o if it equals the value of the ordinal o, and at
-- 2 * o + 1 if it lies between that value and the next.
create function {{ ix }}._seek_operands(operands anyarray, the_segment int, the_filter int) returns int[]
language plpgsql stable as {% filter body %}
declare
  root record := {{ ix }}._filter_page(operands, the_segment, the_filter, 0);
  page record := root;
  page_end int;
  before int;  -- the page's values that are at most the operand
  positions int[] := '{}';
begin
  for place in 1..cardinality(operands) loop
    if root.page_ends is not null then
      page_end := root.page_ends[greatest(width_bucket({{ f.bytewise("operands[place]") }}, root.page_values), 1)];
      if page_end <> page.last_ordinal then
        page := {{ ix }}._filter_page(operands, the_segment, the_filter, page_end);
      end if;
    end if;
    before := width_bucket({{ f.bytewise("operands[place]") }}, page.page_values);
    positions[place] := 2 * coalesce(page.last_ordinal - cardinality(page.page_values) + before, 0)
      + (array[page.page_values[before]] <> array[operands[place]])::int;
  end loop;
  return positions;
end
{% endfilter %};

-- The value of each of `ordinals`, which should be sorted.
create function {{ ix }}._values_of_ordinals(sample anyarray, the_segment int, the_filter int, ordinals int[], out decoded anyarray)
language plpgsql stable as {% filter body %}
declare
  page record;
  page_values sample%type;
  before int := 0;  -- the ordinal before the page's first
  ordinal int;
begin
  decoded := '{}';
  page_values := '{}';
  foreach ordinal in array ordinals loop
    if ordinal > 0 and ordinal - before not between 1 and cardinality(page_values) then
      page := {{ ix }}._filter_page(sample, the_segment, the_filter, ordinal);
      page_values := page.page_values;
      before := page.last_ordinal - cardinality(page_values);
    end if;
    decoded := array_append(decoded, page_values[ordinal - before]);
  end loop;
end
{% endfilter %};

-- The entries of `docs`, in no order. It is inlined.
create function {{ ix }}._entries_of(the_segment int, the_filter int, block_size int, docs int[]) returns table (doc int, ordinal int)
language sql stable as {% filter body %}
  select e.doc, e.ordinal
  from (select l.doc / block_size as block, array_agg(l.doc) as docs from (select unnest(docs) as doc) l group by 1) g,
  lateral (
    select b.ordinals || '{}' as ordinals, case when b.offsets is not null then b.offsets || '{}' end as offsets
    from {{ ix }}._filter_blocks b where {{ f.of_column("b") }} and b.block = g.block offset 0
  ) b,
  lateral (
    select l.doc, b.ordinals[l.doc % block_size + 1] as ordinal from (select unnest(g.docs) as doc) l where b.offsets is null
    union all
    select l.doc, unnest(b.ordinals[b.offsets[l.doc % block_size + 1] + 1:b.offsets[l.doc % block_size + 2]])
    from (select unnest(g.docs) as doc) l where b.offsets is not null
  ) e
{% endfilter %};

-- The values of `docs`, in the dictionary's order. A document with an array has a row for each distinct element.
create function {{ ix }}._filter_values(sample anyarray, the_segment int, the_filter int, docs int[]) returns table (doc int, value anyelement)
language plpgsql stable as {% filter body %}
begin
  return query
  select unnest(e.docs), unnest({{ ix }}._values_of_ordinals(sample, the_segment, the_filter, e.ordinals))
  from (
    select array_agg(e.doc) as docs, array_agg(e.ordinal) as ordinals
    from (
      select e.* from {{ ix }}._filter_summaries s, {{ ix }}._entries_of(the_segment, the_filter, s.block_size, docs) e
      where {{ f.of_column("s") }} order by e.ordinal
    ) e
    having count(*) > 0
  ) e;
end
{% endfilter %};

-- The documents in the bins before `bin`, from the steps, digit by digit from the right. Null if there are none.
create function {{ ix }}._bins_before(the_segment int, size int, the_filter int, bin int) returns varbit
language plpgsql stable as {% filter body %}
declare
  steps constant int[] := sqlir.steps_before(bin, {{ f.step_base }});
  part record;
  bits varbit;
begin
  for part in
    select w.step, s.bits from (select unnest(steps) as step) w,
    lateral (select s.bits from {{ ix }}._filter_steps s where {{ f.of_column("s") }} and s.step = abs(w.step) offset 0) s
  loop
    bits := case when part.step < 0 then bits & part.bits else coalesce(bits | part.bits, sqlir.fetched(part.bits, size)) end;
  end loop;
  return bits;
end
{% endfilter %};

-- The documents that have any of `ordinals`. If there are few, `docs` lists them too, and may repeat some.
create function {{ ix }}._documents_with(
  the_segment int, size int, the_filter int, ordinals int4multirange, out bits varbit, out docs int[]
)
language plpgsql stable as {% filter body %}
declare
  s record;
  wanted record;
  b record;
  the_bin int;
begin
  select u.value_count, u.bin_starts, u.has_steps, u.has_nulls, u.arrays is null as is_single into s
  from {{ ix }}._filter_summaries u where {{ f.of_column("u") }};
  wanted := sqlir.choose_bins(ordinals, s.value_count, s.has_nulls, s.is_single, s.bin_starts, case when s.has_steps then {{ longest_run }} end);
  docs := '{}';
  for place in 1..cardinality(wanted.bins) loop
    if the_bin is distinct from wanted.bins[place] then
      the_bin := wanted.bins[place];
      select n.first_ordinal, n.offsets, n.docs || '{}' as docs, coalesce(n.dense_bits, n.sparse_bits) as bits into b
      from {{ ix }}._filter_bins n where {{ f.of_column("n") }} and n.bin = the_bin;
    end if;
    if b.bits is not null then
      bits := coalesce(bits | b.bits, sqlir.fetched(b.bits, size));
    else
      docs := array_cat(docs, b.docs[b.offsets[wanted.firsts[place] - b.first_ordinal + 1] + 1:b.offsets[wanted.nexts[place] - b.first_ordinal + 1]]);
      continue when cardinality(docs) <= {{ longest_list }};
      bits := sqlir.unite(bits, sqlir.to_bits(docs, size));
      docs := '{}';
    end if;
  end loop;
  -- The documents before a run, before its end, before the next run and so on cancel in pairs, and leave the runs.
  foreach the_bin in array wanted.run_bounds loop
    bits := sqlir.differ(bits, {{ ix }}._bins_before(the_segment, size, the_filter, the_bin));
  end loop;

  if bits is null and not wanted.is_inverted then
    bits := sqlir.to_bits(docs, size);
    return;
  elsif bits is null or docs <> '{}' then
    bits := sqlir.unite(bits, sqlir.to_bits(docs, size));
  end if;
  docs := null;
  if wanted.is_inverted then
    bits := ~bits;
  end if;
end
{% endfilter %};

-- The documents that have any of these combinations of values: see runtime/filters/combinations.sql.
create function {{ ix }}._documents_combining(the_segment int, size int, filters int[], codes bigint[]) returns varbit
language plpgsql stable as {% filter body %}
declare
  product text;
  bits varbit;
  within varbit;
begin
  foreach product in array sqlir.as_products(codes, cardinality(filters)) loop
    within := null;
    for place in 1..cardinality(filters) loop
      within := sqlir.narrow(within, ({{ ix }}._documents_with(the_segment, size, filters[place], split_part(product, ' ', place)::int4multirange)).bits);
    end loop;
    bits := coalesce(bits | within, within);
  end loop;
  return coalesce(bits, sqlir.no_bits(size));
end
{% endfilter %};

-- One document of `live` for each combination of values that those have in the columns `filters`, beside its code. Null if
-- there are too many, or if a column holds arrays.
create function {{ ix }}._filter_witnesses(the_segment int, size int, filters int[], live varbit, out docs int[], out codes bigint[])
language plpgsql stable as {% filter body %}
declare
  the_filter int;
  possible bigint := 1;
  s record;
  wanted int;
  sampled int[];  -- null for the segment's first documents
  new_codes bigint[];
begin
  foreach the_filter in array filters loop
    select u.value_count + u.has_nulls::int as ordinals, u.arrays is not null as has_arrays, u.block_size into s
    from {{ ix }}._filter_summaries u where {{ f.of_column("u") }};
    if s.ordinals > sqlir.most_combinations() or s.has_arrays or not sqlir.can_combine(cardinality(filters)) then
      return;
    end if;
    possible := possible * s.ordinals;
  end loop;
  live := sqlir.fetched(live, size);
  if cardinality(filters) = 1 or size = 0 then
    select coalesce(array_agg(w.doc), '{}'), array_agg(w.ordinal) into docs, codes
    from (
      select b.first_ordinal + v.place - 1 as ordinal, coalesce(
        (select l.doc from (select unnest(coalesce(b.samples, b.docs[b.offsets[v.place] + 1:b.offsets[v.place + 1]])) as doc) l
         where live is null or get_bit(live, l.doc) = 1 limit 1),
        sqlir.first_doc({{ f.bits }} & live)) as doc
      from {{ ix }}._filter_bins b, lateral (select generate_series(1, cardinality(b.offsets) - 1) as place) v
      where {{ f.of_column("b") }}
      offset 0
    ) w
    where w.doc is not null;
    return;
  end if;

  -- The first round samples the segment's first documents, and each later one those for which no witness stands yet.
  wanted := least({{ samples_per_combination }} * possible, s.block_size, size);
  loop
    new_codes := null;
    foreach the_filter in array filters loop
      new_codes := sqlir.extend_codes(new_codes, case
        when sampled is null then (select b.ordinals[:wanted] from {{ ix }}._filter_blocks b where {{ f.of_column("b") }} and b.block = 0)
        else array(select e.ordinal from {{ ix }}._entries_of(the_segment, the_filter, s.block_size, sampled) e order by e.doc)
      end);
    end loop;
    select coalesce(docs, '{}') || array_agg(w.doc), array_agg(w.code) into docs, new_codes
    from (
      select d.code, min(d.doc) as doc
      from (select unnest(new_codes) as code, unnest(coalesce(sampled, array(select generate_series(0, wanted - 1)))) as doc) d
      where live is null or get_bit(live, d.doc) = 1
      group by d.code
    ) w;
    codes := codes || new_codes;
    if cardinality(docs) > sqlir.most_combinations() then
      docs := null;
    end if;
    -- It ends with too many witnesses, with all that are possible, or with a sample that left no document out.
    exit when docs is null or cardinality(docs) = possible or wanted = size or cardinality(sampled) < sqlir.most_combinations();
    live := sqlir.narrow(live, ~{{ ix }}._documents_combining(the_segment, size, filters, new_codes));
    exit when bit_count(live) = 0;
    sampled := sqlir.first_docs(live, sqlir.most_combinations());
  end loop;
end
{% endfilter %};
{% endif %}
