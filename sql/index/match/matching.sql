{% import "index/macros.sql" as m with context %}
{# Going through a list costs less than loading a bitmap and listing its bits, up to one document in this many. #}
{% set listed_share = 100 %}
{# Searching a term's lists for a document costs as much as fetching so many of its postings, and loading its bitmap as
   much as one posting for so many of the segment's documents. #}
{% set search_cost, bits_per_posting = 100, 30 %}
{# Reading a document for a phrase costs as much as looking it up in this many lists. #}
{% set lists_per_document = 32 %}
{# Reading so many documents for a phrase costs as much as running a program again. #}
{% set few_to_read = 150 %}
-- Which documents match: the query's program run over bitmaps, one segment at a time.

-- The documents that hold any of `terms`, in `field` unless that is 0.
create function {{ ix }}._term_bits(the_segment int, size int, terms text[], field int) returns varbit
language plpgsql stable as {% filter body %}
declare
  bits varbit;
  docs int[] := '{}';
  doc int;
  list record;
begin
{% if fields | length > 1 %}
  if field > 0 then
    return sqlir.to_bits(array(
      select h.doc
      from (
        select unnest(p.repeated || case when s.main_field = field then p.once end) as doc,
          unnest(case field {{ m.each(fields, "when @ then p.tf_@", " ") }} end) as tf
        from {{ ix }}._lengths_of(the_segment) s, unnest(terms) t (term), {{ ix }}._postings_of(the_segment, t.term) p
      ) h
      where h.tf is distinct from 0), size);
  end if;
{% endif %}
  for list in
    select p.bits, p.repeated, p.once
    from (select unnest(terms) as term) t, {{ ix }}._postings_of(the_segment, t.term) p
  loop
    if list.bits is null then
      -- Appending an element is done in place, where array_cat would copy all that it has for each term.
      foreach doc in array coalesce(list.repeated || list.once, '{}') loop
        docs := array_append(docs, doc);
      end loop;
    else
      bits := sqlir.unite(bits, list.bits);
    end if;
  end loop;
  return case when docs = '{}' and bits is not null then bits else sqlir.unite(bits, sqlir.to_bits(docs, size)) end;
end
{% endfilter %};

-- The documents of `mask` that hold all of `terms`: as a list if one of the terms is rare enough, else as a bitmap.
create function {{ ix }}._intersect(the_segment int, size int, terms text[], mask varbit, out docs int[], out bits varbit)
language plpgsql stable as {% filter body %}
declare
  lists refcursor;
  list record;
begin
  {%+ call(postings_of) m.by_postings_reader("not " ~ m.is_small("the_segment")) %}
    open lists no scroll for
      select p.df, p.bits, p.repeated, p.once
      from (select unnest(terms) as term) t
      left join {{ postings_of }}(the_segment, t.term) p on true
      order by p.champions is not null, p.df nulls first;
  {% endcall %}

  loop
    fetch lists into list;
    exit when not found;
    if docs is null and bits is null and (list.bits is null or list.df < size / {{ listed_share }}) then
      docs := coalesce(list.repeated || list.once, '{}');
    elsif docs is null then
      bits := coalesce(bits & list.bits, sqlir.fetched(list.bits, size));
    elsif list.bits is null or cardinality(docs) * {{ search_cost }} + list.df < size / {{ bits_per_posting }} then
      -- For a few documents, searching the lists costs less than loading the bitmap.
      docs := sqlir.in_lists(docs, list.once, list.repeated);
    else
      docs := sqlir.in_bitmap(docs, sqlir.fetched(list.bits, size));
    end if;
    exit when docs = '{}';
  end loop;
  close lists;
  if mask is null or docs = '{}' then
    return;
  elsif docs is null then
    bits := sqlir.narrow(mask, bits);
  else
    docs := sqlir.in_bitmap(docs, mask);
  end if;
end
{% endfilter %};

-- Lists give the documents that hold all of a phrase's terms, and their stored terms show which hold the phrase: those
-- are `docs`. If there are more than `most_to_read`, they are given unconfirmed instead, as `bits`.
create function {{ ix }}._phrase_documents(
  the_segment int, size int, step sqlir.clause, mask varbit, most_to_read bigint, out docs int[], out bits varbit
)
language plpgsql stable as {% filter body %}
declare
  phrase constant sqlir.phrase := sqlir.prepare_phrase(step.terms, step.distance);
  terms constant text[] := sqlir.whole_terms(phrase);
  ids bigint[];
  matches record;
begin
  if phrase.endings is not null then
    mask := sqlir.narrow(mask, {{ ix }}._term_bits(the_segment, size, step.terms[cardinality(phrase.terms) + 2:], 0));
  end if;
  matches := {{ ix }}._intersect(the_segment, size, terms, mask);
  if matches.docs = '{}' then
    docs := '{}';
    return;
  end if;
  -- A term that the phrase has twice rules out the documents of its list `once`.
  for i in 2..cardinality(terms) loop
    continue when (array_positions(terms, terms[i]))[2] is distinct from i or bit_count(matches.bits) / {{ lists_per_document }} > most_to_read;
    select sqlir.in_lists(coalesce(matches.docs, sqlir.to_docs(matches.bits)), null, p.repeated), null into matches.docs, matches.bits
    from {{ ix }}._postings_of(the_segment, terms[i]) p;
  end loop;
  if coalesce(cardinality(matches.docs), bit_count(matches.bits)) > most_to_read then
    bits := coalesce(matches.bits, sqlir.to_bits(matches.docs, size));
    return;
  end if;
  docs := coalesce(matches.docs, sqlir.to_docs(coalesce(matches.bits, ~sqlir.no_bits(size))));
  ids := {{ m.ids_of("the_segment", "docs") }};
  docs := array(
    select {{ m.doc_of("l.id") }}
    -- Concatenating decompresses a long text once, where each test would do so again.
    from (select d.id, d.terms || '' as terms from {{ ix }}._documents_of(ids) d offset 0) l
    where sqlir.has_phrase({{ m.terms_searched_by("step") }}, phrase));
end
{% endfilter %};

-- The matches in the segment at `place`, within its mask. A conjunction or a phrase mostly has few matches, and may
-- give them as `docs`. Any other program gives `bits`.
create function {{ ix }}._matching(
  q {{ ix }}._search, program sqlir.clause[], place int, most_to_read bigint default null,
  out docs int[], out bits varbit, out unconfirmed bigint
)
language plpgsql stable as {% filter body %}
declare
  size constant int := q.sizes[place];
  mask constant varbit := q.masks[place];
  required text[];
  matches record;
  step sqlir.clause;
  stack varbit[];
  leaves varbit[];
  leaf int;
  may_repeat boolean;
  unchecked int[];
  depth int;
begin
  if size = 0 or bit_count(mask) = 0 then
    docs := '{}';
    return;
  elsif cardinality(program) = 1 and program[1].kind = 'phrase' then
    matches := {{ ix }}._phrase_documents(q.segments[place], size, program[1], mask, most_to_read);
    docs := matches.docs;
    bits := matches.bits;
    unconfirmed := bit_count(bits);
    return;
  end if;
  required := sqlir.conjunction(program);
  if required is not null then
    matches := {{ ix }}._intersect(q.segments[place], size, required, mask);
    docs := matches.docs;
    bits := matches.bits;
    return;
  end if;

  may_repeat := sqlir.reads_documents(program);
  -- An unfinished word, or a phrase of common terms, at first lets through every document that it might. It is checked on
  -- those that then match, and the program runs again.
  loop
    depth := 0;
    for i in 1..cardinality(program) loop
      step := program[i];
      if step.arity > 0 then
        stack[depth - step.arity + 1] := sqlir.combine(step, stack, depth);
      elsif leaves[i] is not null then
        stack[depth + 1] := leaves[i];
      elsif step.kind in ('all', 'begun') then
        stack[depth + 1] := ~sqlir.no_bits(size);
        unchecked := unchecked || case step.kind when 'begun' then array[i] end;
      elsif step.kind = 'phrase' then
        matches := {{ ix }}._phrase_documents(q.segments[place], size, step, mask, least(most_to_read, {{ few_to_read }}));
        -- A phrase that does not score is excluded, so it lets most through by holding nothing.
        stack[depth + 1] := case when matches.bits is not null and step.scores then matches.bits else sqlir.to_bits(matches.docs, size) end;
        if matches.bits is not null then
          unchecked := unchecked || i;
        end if;
      else
        stack[depth + 1] := {{ ix }}._term_bits(q.segments[place], size, step.terms, step.field);
      end if;
      depth := depth - step.arity + 1;
      if may_repeat and step.arity = 0 then
        leaves[i] := stack[depth];
      end if;
    end loop;
    bits := sqlir.narrow(mask, stack[1]);
    exit when unchecked is null or bit_count(bits) = 0;
    foreach leaf in array unchecked loop
      step := program[leaf];
      if step.kind = 'begun' then
        leaves[leaf] := {{ ix }}._begun_bits(q.segments[place], size, step, bits, most_to_read);
        unconfirmed := case when leaves[leaf] is null then greatest(unconfirmed, bit_count(bits)) else unconfirmed end;
        leaves[leaf] := coalesce(leaves[leaf], bits);
      else
        -- Too wide a set would lose matches if it is excluded.
        matches := {{ ix }}._phrase_documents(q.segments[place], size, step, bits, case when step.scores then most_to_read end);
        leaves[leaf] := coalesce(matches.bits, sqlir.to_bits(matches.docs, size));
        unconfirmed := greatest(unconfirmed, bit_count(matches.bits));
      end if;
    end loop;
    unchecked := null;
  end loop;
end
{% endfilter %};
