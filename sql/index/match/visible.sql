{% import "index/macros.sql" as m with context %}
{# Up to one posting for so many of a segment's documents, testing each costs less than intersecting bitmaps. #}
{% set listed_share = 1000 %}
-- Searching under a mask of the documents that a caller sees. access/tokens.sql puts those in the setting sqlir.visible:
-- a JSON object with a text for each segment's id. That is a bitmap in hex, or an array of documents, or an array of
-- combinations of values if the object names `filters`. The segment 0 has the ids of buffered documents.
-- `needs` lists the costly statistics that the model reads, and `most` is the number of visible keys, if they were listed.

-- How many documents of `mask` hold a term, and how often. It is inlined.
create function {{ ix }}._counts_within(the_segment int, mask varbit, the_term text) returns table (df bigint, cf bigint)
language sql stable as {% filter body %}
  select c.df, c.df + (
    select coalesce(sum(h.tf - 1), 0) from (select unnest(p.repeated) as doc, {{ m.each(fields, "unnest(p.tf_@)", " + ") }} as tf) h
    where get_bit(mask, h.doc) = 1)
  from {{ ix }}._postings_of(the_segment, the_term) p,
  lateral (
    select case when p.bits is not null and p.df > length(mask) / {{ listed_share }} then bit_count(p.bits & mask)
      else (select count(*) from (select unnest(p.repeated || p.once) as doc) h where get_bit(mask, h.doc) = 1) end
    offset 0
  ) c (df)
{% endfilter %};

-- Narrows a search to the `visible` documents, and counts the statistics over those alone. `q` must hold every live
-- document of the scope, the buffered ones too.
create function {{ ix }}._keep_visible(
  inout q {{ ix }}._search, asked sqlir.parsed_query, counts_terms boolean, out stats sqlir.statistics,
  visible jsonb default current_setting('sqlir.visible')::jsonb
)
language plpgsql stable as {% filter body %}
declare
  masks varbit[] := q.masks;
  lists {{ ix }}._list[];
  the_segment int;
  size int;
  part text;
  mask varbit;
  df float8[] := array_fill(0::float8, array[cardinality(asked.qtf)]);
  cf float8[] := df;
  needs_cf constant boolean := visible -> 'needs' @> '"cf"';
  counted record;
  room float8;
begin
  stats := row(0, '{ {{- m.each(fields, "0", ",") -}} }', 0, null, null, null);
  if cardinality(q.buffered) > 0 then
    select count(*), coalesce(sum(l.bytes), 0), array[{{ m.each(fields, "coalesce(sum(l.length_@), 0)") }}],
      coalesce(array_agg(l) filter (where asked.matches_termless or l.terms like any ((select sqlir.term_patterns(asked.terms))::text[])), '{}')
    into stats.documents, stats.bytes, stats.tokens, q.buffered
    from unnest(q.buffered) l
    where (l.id in (select unnest((visible ->> '0')::bigint[]))) is true;
  end if;
  for place in 1..cardinality(q.segments) loop
    the_segment := q.segments[place];
    size := q.sizes[place];
    part := coalesce(visible ->> the_segment::text, '{}');
    if starts_with(part, 'x') then
      mask := sqlir.fetched(part::varbit, size);
{% if filters %}
    elsif visible ? 'filters' then
      mask := {{ ix }}._documents_combining(the_segment, size, (visible ->> 'filters')::int[], part::bigint[]);
{% endif %}
    else
      lists[place] := row(part::int[])::{{ ix }}._list;
      mask := sqlir.to_bits(lists[place].docs, size);
    end if;
    mask := coalesce(mask & masks[place], mask);
    masks[place] := mask;
    stats.documents := stats.documents + bit_count(mask);
    continue when not counts_terms or bit_count(mask) = 0;

    select array[{{ m.each(fields, "stats.tokens[@] + sum(r.count * r.length_@)", ",\n      ") }}] into stats.tokens
    from (
      select sqlir.count_between(mask, r.start, coalesce(r.past, size))::float8 as count, r.*
      from (
        select unnest(l.starts) as start, unnest(l.starts[2:]) as past, {{ m.each(fields, "unnest(l.lengths_@) as length_@") }}
        from {{ ix }}._lengths_of(the_segment) l
      ) r
{% if fields | length > 1 %}
      offset 0
{% endif %}
    ) r;
    for counted in
      select t.clause, c.df, case when needs_cf then c.cf else c.df end as cf
      from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t, {{ ix }}._counts_within(the_segment, mask, t.term) c
      where needs_cf or not asked.has_multi_term
    loop
      df[counted.clause] := df[counted.clause] + counted.df;
      cf[counted.clause] := cf[counted.clause] + counted.cf;
    end loop;
  end loop;
  q.masks := masks;
  q.lists := lists;
  -- An old snapshot may show a unique index that is gone, so that a hidden row can share its key with a visible one.
  if stats.documents > (visible -> 'most')::float8 then
    perform sqlir.decline();
  end if;
  if visible -> 'needs' @> '"bytes"' then
    select stats.bytes + coalesce(sum(d.bytes), 0) into stats.bytes
    from {{ ix }}._documents_of({{ m.ids_in_masks("q.segments", "masks") }}) d;
  end if;

  -- A document that holds several terms of one clause counts once.
  if counts_terms and asked.has_multi_term then
    room := sqlir.most_postings(sqlir.total(stats.tokens));
    for counted in
      select t.clause, array_agg(t.term) as terms from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t group by t.clause
    loop
      df[counted.clause] := {{ ix }}._count_documents(q, counted.terms);
{# Postings are counted only once this bound on them passes the limit, and then for all clauses. #}
      room := room - df[counted.clause] * cardinality(counted.terms);
      if room < 0 then
        perform sqlir.check_postings(sum(c.df * t.count)::float8, sqlir.total(stats.tokens))
        from (select unnest(q.segments) as id, unnest(masks) as mask) s,
          lateral (select term, count(*) from unnest(asked.terms) term group by 1) t, {{ ix }}._counts_within(s.id, s.mask, t.term) c;
        room := null;
      end if;
    end loop;
    cf := case when needs_cf then cf else df end;
  end if;
  if counts_terms and cardinality(q.buffered) > 0 then
    for counted in
      select c.clause, count(*) as df, sum({{ m.each(fields, "c.tf_@", " + ") }}) as cf from {{ ix }}._buffered_counts(q, asked) c group by c.clause
    loop
      df[counted.clause] := df[counted.clause] + counted.df;
      cf[counted.clause] := cf[counted.clause] + counted.cf;
    end loop;
  end if;
  stats.df := df;
  stats.cf := cf;
end
{% endfilter %};
