-- Narrowing a search to its matches.

-- Applies the filter, and to the buffered documents also the program.
create function {{ ix }}._admit(q {{ ix }}._search, program sqlir.clause[], filter jsonb) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  matched varbit;
begin
{% if index.language_column %}
  if filter ? '$language' then
    q := {{ ix }}._restrict({{ ix }}._admit(q, sqlir.language_program(filter), null), sqlir.language_program(filter));
    filter := nullif(filter -> 'filter', 'null');
  end if;
{% endif %}
  if filter is not null then
    q := {{ ix }}._apply_filter(q, filter);
  end if;
  if cardinality(q.buffered) > 0 and program is not null then
    matched := ({{ ix }}._matching(q, program, 0)).bits;
    q.buffered := array(
      select l.document
      from (select unnest(q.buffered) as document, generate_series(0, cardinality(q.buffered) - 1) as place) l
      where get_bit(matched, l.place) = 1);
  end if;
  return q;
end
{% endfilter %};

-- Applies the program to the segments. Two things spare a ranking work. A phrase with more than `most_to_read`
-- documents is left unconfirmed. And a list of up to `longest_list` matches stands alone, without a mask: such a search
-- can be scored, but not narrowed again. A mask that hides rows always stays, since the caller may have made up the query.
create function {{ ix }}._restrict(q {{ ix }}._search, program sqlir.clause[], most_to_read bigint default null, longest_list int default null)
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  matches record;
  masks varbit[] := '{}';
  lists {{ ix }}._list[];
begin
  for place in 1..cardinality(q.segments) loop
    matches := {{ ix }}._matching(q, program, place, most_to_read);
    q.unconfirmed := greatest(q.unconfirmed, matches.unconfirmed);
    masks[place] := case
      when cardinality(matches.docs) <= longest_list and not sqlir.is_masked() then null
      else coalesce(matches.bits, sqlir.to_bits(matches.docs, q.sizes[place]))
    end;
    lists[place] := row(coalesce(matches.docs, q.lists[place].docs))::{{ ix }}._list;
  end loop;
  q.masks := masks;
  q.lists := lists;
  return q;
end
{% endfilter %};

-- Those of a few documents that the program matches, with its phrases confirmed. Buffered ones have been admitted.
create function {{ ix }}._ids_matching(q {{ ix }}._search, program sqlir.clause[], ids bigint[]) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  part record;
  matches record;
  kept bigint[] := array(select d.id from unnest(ids) d (id) where d.id < 0);
begin
  for part in select * from sqlir.by_segment(ids, q.segments) loop
    matches := {{ ix }}._matching({{ ix }}._narrow(q, part.place, null, part.docs), program, part.place);
    kept := kept || array(select (q.segments[part.place]::bigint << {{ doc_bits }}) + unnest(coalesce(matches.docs, sqlir.to_docs(matches.bits))));
  end loop;
  return kept;
end
{% endfilter %};
