{% import "index/format/filter_macros.sql" as f with context %}
{# The buffered documents of `q`, numbered from 0. #}
{% set buffered %}unnest(q.buffered) with ordinality d{% endset %}
-- Narrows a search to the rows that pass the caller's filter.
{% if filters %}

-- The entries of the buffered documents, which are numbered from 0.
create function {{ ix }}._buffered_values(sample anyarray, q {{ ix }}._search, the_filter int, out docs int[], out entries anyarray)
language plpgsql stable as {% filter body %}
begin
  {% call(name) f.for_column("the_filter") %}
  select array_agg(d.ordinality - 1), array_agg(v.value) into docs, entries from {{ buffered }}, lateral {{ f.values_of("d", name) }} v
  {% endcall %}

end
{% endfilter %};

-- What passes a step's comparison: the ordinals in each segment, and the buffered documents.
create function {{ ix }}._compare(sample anyarray, q {{ ix }}._search, step sqlir.filter_step, out ordinals int4multirange[], out docs int[])
language plpgsql stable as {% filter body %}
declare
  c constant record := sqlir.read_comparison(step.name, step.comparison, sample);
  operands constant sample%type := c.operands;  -- A record's field would lose the collation.
  of_null constant int4multirange := case when sqlir.passes_null(step.comparison) then '{[0,1)}' else '{}' end;
  candidates sample%type;
  part record;
  passing int[];
  done int;  -- the last ordinal that was compared
  ordinal int;
begin
  for place in 1..cardinality(q.segments) loop
    if c.can_seek then
      ordinals[place] := of_null
        + sqlir.sought_ordinals(step.comparison, c.operators, {{ ix }}._seek_operands(operands, q.segments[place], step.filter));
      continue;
    end if;
    passing := '{}';
    done := 0;
    loop
      -- Each batch hashes the operands anew, so it should have at least as many values.
      candidates := '{}';
      loop
        part := {{ ix }}._filter_page(sample, q.segments[place], step.filter, done + cardinality(candidates) + 1);
        candidates := array_cat(candidates, part.page_values);
        exit when part.last_ordinal is null or cardinality(candidates) >= cardinality(operands);
      end loop;
      exit when cardinality(candidates) = 0;
      foreach ordinal in array sqlir.passing_labels(
        candidates, array(select done + generate_series(1, cardinality(candidates))), step.comparison, operands, c.operators)
      loop
        passing := array_append(passing, ordinal);
      end loop;
      done := done + cardinality(candidates);
    end loop;
    ordinals[place] := of_null + sqlir.to_multirange(passing);
  end loop;
  if cardinality(q.buffered) > 0 then
    part := {{ ix }}._buffered_values(sample, q, step.filter);
    candidates := part.entries;
    docs := sqlir.passing_labels(candidates, part.docs, step.comparison, operands, c.operators);
  end if;
end
{% endfilter %};

-- Runs a filter's program. `bits` has the passing documents of each segment, and at 0 the buffered ones.
create function {{ ix }}._run_filter(q {{ ix }}._search, program sqlir.filter_step[], out bits varbit[], out lists {{ ix }}._list[])
language plpgsql stable as {% filter body %}
declare
  places constant int := cardinality(q.segments) + 1;
  step sqlir.filter_step;
  passing record;
  with_values record;
  size int;
  -- `bits` is the stack. A set takes one element for each place, and the top one begins here.
  top int := -places;
begin
  lists := q.lists;
  foreach step in array program loop
    top := top + case when step.kind in ('and', 'or') then -places when step.kind = 'not' then 0 else places end;
    if step.kind = 'compare' then
      {% filter indent(4) %}{% call(name) f.for_column("step.filter") %}passing := {{ ix }}._compare({{ f.sample(name) }}, q, step){% endcall %}{% endfilter %}

    end if;
    for place in 0..places - 1 loop
      size := coalesce(q.sizes[place], cardinality(q.buffered));
      if size = 0 then
        bits[top + place] := '';
      elsif step.kind = 'compare' and place > 0 then
        with_values := {{ ix }}._documents_with(q.segments[place], size, step.filter, passing.ordinals[place]);
        bits[top + place] := with_values.bits;
        -- A list must not repeat a document.
        if step.is_required and cardinality(with_values.docs) < coalesce(cardinality(lists[place].docs), size)
          and cardinality(with_values.docs) = bit_count(with_values.bits)
        then
          lists[place] := row(with_values.docs)::{{ ix }}._list;
        end if;
      elsif step.kind = 'compare' then
        bits[top] := sqlir.to_bits(passing.docs, size);
      elsif step.kind = 'arrays' and place > 0 then
        bits[top + place] := sqlir.unite(sqlir.no_bits(size), (
          select s.arrays from {{ ix }}._filter_summaries s where s.segment = q.segments[place] and s.filter = step.filter));
      elsif step.kind = 'arrays' then
        bits[top] := sqlir.to_bits(array(select d.ordinality::int - 1 from {{ buffered }} where {{ f.is_array("d", "step.filter") }}), size);
      else
        bits[top + place] := case step.kind
          when 'all' then ~sqlir.no_bits(size)
          when 'not' then ~bits[top + place]
          when 'and' then bits[top + place] & bits[top + places + place]
          when 'or' then bits[top + place] | bits[top + places + place]
        end;
      end if;
    end loop;
  end loop;
end
{% endfilter %};
{% endif %}

create function {{ ix }}._apply_filter(q {{ ix }}._search, filter jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  program constant sqlir.filter_step[] := sqlir.read_filter({{ index.name | literal }}, filter, {{ f.names() }}, {{ f.kinds() }});
{% if filters %}
  passing record;
  bits varbit[];
  masks varbit[] := q.masks;
{% endif %}
begin
{% if filters %}
  if cardinality(program) = 0 then
    return q;
  end if;
  passing := {{ ix }}._run_filter(q, program);
  bits := passing.bits;
  for place in 1..cardinality(q.segments) loop
    masks[place] := coalesce(masks[place] & bits[place], bits[place]);
  end loop;
  q.masks := masks;
  q.lists := passing.lists;
  if cardinality(q.buffered) > 0 then
    q.buffered := array(
      select d.document
      from (select unnest(q.buffered) as document, generate_series(0, cardinality(q.buffered) - 1) as doc) d
      where get_bit(bits[0], d.doc) = 1);
  end if;
{% endif %}
  return q;
end
{% endfilter %};
