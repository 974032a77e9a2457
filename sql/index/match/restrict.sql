{% import "index/macros.sql" as m with context %}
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
    matched := sqlir.match_stored(program, array(select l.terms from unnest(q.buffered) l));
    q.buffered := array(
      select l.document
      from (select unnest(q.buffered) as document, generate_series(0, cardinality(q.buffered) - 1) as place) l
      where get_bit(matched, l.place) = 1);
  end if;
  return q;
end
{% endfilter %};

-- Empties the masks of the small segments in which no document has all required clauses. Most have none, and one
-- statement for all of them costs far less than a program for each.
create function {{ ix }}._rule_out_small(q {{ ix }}._search, asked sqlir.parsed_query) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  required constant int[] := sqlir.required_clauses(asked);
  masks varbit[] := q.masks;
  promising int[];
begin
  if coalesce(cardinality(required), 0) < 2 then
    return q;
  end if;
  q.small_hits := coalesce(q.small_hits, {{ ix }}._read_small_segments(q, asked));
  promising := array(
    select s.place from unnest(q.small_hits) s
    where s.clauses @> required and exists (
      select from (select unnest(s.docs) as doc, unnest(s.clauses) as clause) h
      where h.doc >= 0 and h.clause = any (required)
      group by h.doc
      having count(*) >= cardinality(required)));
  for place in 1..cardinality(q.segments) loop
    continue when not {{ m.is_small("q.segments[place]") }} or place = any (promising);
    masks[place] := sqlir.no_bits(q.sizes[place]);
  end loop;
  q.masks := masks;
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

-- Those of a few documents whose stored terms the program matches. Buffered ones have been admitted.
create function {{ ix }}._ids_matching(program sqlir.clause[], ids bigint[]) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  stored bigint[];
  terms text[];
  matched varbit;
begin
  select array_agg(d.id), array_agg(d.terms) into stored, terms from {{ ix }}._documents_of(ids) d;
  matched := sqlir.match_stored(program, terms);
  return array(select d.id from (select unnest(ids) as id) d where d.id < 0)
    || array(select stored[d.n] from (select generate_series(1, cardinality(stored)) as n) d where get_bit(matched, d.n - 1) = 1);
end
{% endfilter %};
