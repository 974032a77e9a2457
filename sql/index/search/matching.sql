{% import "index/macros.sql" as m with context %}
{% set searched = "l.terms" if fields | length == 1 else "case step.field when 0 then l.terms else " ~ m.field_terms("l.terms", "step.field") ~ " end" %}
{# With `term = any (...)` the planner may read all of the segment's terms. #}
{% set list_of_term %}
lateral (select * from {{ ix }}._open_postings p where p.segment = the_segment and p.term = t.term collate "C" offset 0) p
{%- endset %}
-- Which documents match: the query's program run over bitmaps, one segment at a time.

-- The documents that hold any of `terms`, in `field` unless that is 0.
create function {{ ix }}._term_bits(the_segment int, size int, terms text[], field int) returns varbit
language plpgsql stable as {% filter body %}
declare
  bits varbit;
  docs int[] := '{}';
  list record;
begin
{% if fields | length > 1 %}
  if field > 0 then
    return sqlir.to_bits(array(
      select h.doc
      from (
        select unnest(p.repeated || case when s.main_field = field then p.once end) as doc,
          unnest(case field {{ m.each(fields, "when @ then p.tf_@", " ") }} end) as tf
        from {{ ix }}._open_segments s, unnest(terms) t (term), {{ list_of_term }}
        where s.id = the_segment
      ) h
      where h.tf is distinct from 0), size);
  end if;
{% endif %}
  for list in
    select p.present, case when p.present is null then p.repeated || p.once end as docs
    from unnest(terms) t (term), {{ list_of_term }}
  loop
    if list.present is null then
      docs := array_cat(docs, list.docs);
    else
      -- substring fetches and decompresses the bitmap once.
      bits := coalesce(bits | list.present, substring(list.present from 1));
    end if;
  end loop;
  return case when bits is null then sqlir.to_bits(docs, size) when docs = '{}' then bits else bits | sqlir.to_bits(docs, size) end;
end
{% endfilter %};

-- The documents that hold all of `terms`: as a list if one of the terms is rare, else as a bitmap.
create function {{ ix }}._intersect(the_segment int, terms text[], out docs int[], out bits varbit)
language plpgsql stable as {% filter body %}
declare
  list record;
begin
  for list in
    select p.present, case when p.present is null then p.repeated || p.once end as docs
    from unnest(terms) t (term)
    left join {{ list_of_term }} on true
    order by p.present is not null, p.df nulls first
  loop
    -- substring fetches and decompresses a bitmap once.
    if list.present is not null and docs is null then
      bits := coalesce(bits & list.present, substring(list.present from 1));
    elsif list.present is not null then
      docs := sqlir.in_any(docs, 1, substring(list.present from 1));
    elsif docs is null or list.docs is null then
      docs := coalesce(list.docs, '{}');
    else
      docs := array(select unnest(docs) intersect select unnest(list.docs));
    end if;
    exit when docs = '{}';
  end loop;
end
{% endfilter %};

-- Lists give the documents that hold all of a phrase's terms, and their stored terms show which hold the phrase.
create function {{ ix }}._phrase_bits(the_segment int, size int, step sqlir.clause, mask varbit) returns varbit
language plpgsql stable as {% filter body %}
declare
  written_out constant text := sqlir.written_out(step.terms);
  whole_terms text[] := array_remove(step.terms, '');
  term text;
  holders record;
  docs int[];
begin
  foreach term in array step.terms loop
    continue when not sqlir.is_lone_character(term);
    whole_terms := array_remove(whole_terms, term);
  end loop;
  holders := {{ ix }}._intersect(the_segment, whole_terms);
  docs := coalesce(holders.docs, sqlir.to_docs(coalesce(sqlir.narrow(mask, holders.bits), ~sqlir.no_bits(size))));
  if docs <> '{}' then
    docs := array(
      select {{ m.doc_of("l.id") }}
      from {{ ix }}._open_documents l
      where l.id = any (array(select {{ m.first_id("the_segment") }} + unnest(docs)))
        and sqlir.has_phrase({{ searched }}, written_out, step.terms, step.distance));
  end if;
  return sqlir.to_bits(docs, size);
end
{% endfilter %};

create function {{ ix }}._loose_bits(q {{ ix }}._search, step sqlir.clause) returns varbit
language plpgsql stable as {% filter body %}
declare
  written_out constant text := sqlir.written_out(step.terms);
begin
  return (
    select string_agg(case
      when step.kind = 'phrase' or cardinality(step.terms) = 1 and not sqlir.is_lone_character(step.terms[1])
      then sqlir.has_phrase({{ searched }}, written_out, step.terms, step.distance)
      else exists (select from unnest(string_to_array({{ searched }}, ' ')) t (term) where t.term in (select unnest(step.terms)))
    end::int::text, '')::varbit
    from unnest(q.loose) l);
end
{% endfilter %};

-- The matches in the segment at `place`, within its mask; or among the loose documents, if `place` is 0.
create function {{ ix }}._matching(q {{ ix }}._search, program sqlir.clause[], place int) returns varbit
language plpgsql stable as {% filter body %}
declare
  size constant int := coalesce(q.sizes[place], cardinality(q.loose));
  required constant text[] := sqlir.conjunction(program);
  holders record;
  step sqlir.clause;
  stack varbit[] := '{}';
  depth int := 0;
begin
  if required is not null and place > 0 then
    holders := {{ ix }}._intersect(q.segments[place], required);
    return sqlir.narrow(q.masks[place], coalesce(holders.bits, sqlir.to_bits(holders.docs, size)));
  end if;
  foreach step in array program loop
    if step.arity > 0 then
      stack[depth - step.arity + 1] := sqlir.combine(step, stack, depth);
    elsif step.kind = 'all' then
      stack[depth + 1] := ~sqlir.no_bits(size);
    elsif place = 0 then
      stack[depth + 1] := {{ ix }}._loose_bits(q, step);
    elsif step.kind = 'phrase' then
      stack[depth + 1] := {{ ix }}._phrase_bits(q.segments[place], size, step, q.masks[place]);
    else
      stack[depth + 1] := {{ ix }}._term_bits(q.segments[place], size, step.terms, step.field);
    end if;
    depth := depth - step.arity + 1;
  end loop;
  return sqlir.narrow(q.masks[place], stack[1]);
end
{% endfilter %};

-- Narrows the masks and the loose documents to what the filter, the keys and the program allow.
create function {{ ix }}._restrict(q {{ ix }}._search, filter jsonb, among {{ key_type }}[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  masks varbit[];
  passes varbit;
begin
  if filter is not null then
    q := {{ ix }}._apply_filter(q, filter);
  end if;
  if among is not null then
    q := {{ ix }}._apply_among(q, among);
  end if;
  if q.program is not null then
    masks := q.masks;
    for place in 1..cardinality(q.segments) loop
      continue when q.sizes[place] = 0 or bit_count(masks[place]) = 0;
      masks[place] := {{ ix }}._matching(q, q.program, place);
    end loop;
    q.masks := masks;
    if cardinality(q.loose) > 0 then
      passes := {{ ix }}._matching(q, q.program, 0);
      q.loose := array(
        select l.document
        from (select unnest(q.loose) as document, generate_series(0, cardinality(q.loose) - 1) as place) l
        where get_bit(passes, l.place) = 1);
    end if;
  end if;
  return q;
end
{% endfilter %};
