{% import "index/macros.sql" as m with context %}
-- Narrows a search to the documents that the setting sqlir.visible allows, and counts the statistics over those alone.
-- `q` must hold every live document of the scope, the buffered ones too. access/tokens.sql says who sets that.
create function {{ ix }}._keep_visible(inout q {{ ix }}._search, asked sqlir.parsed_query, counts_terms boolean, out stats sqlir.statistics)
language plpgsql stable as {% filter body %}
declare
  visible constant jsonb := current_setting('sqlir.visible');
  patterns constant text[] := case when asked.matches_termless then array['%'] else sqlir.term_patterns(asked.terms) end;
  masks varbit[];
  df float8[] := array_fill(0::float8, array[cardinality(asked.qtf)]);
  cf float8[] := df;
  counted record;
begin
  if visible -> 'filter' is not null then
    q := {{ ix }}._apply_filter(q, visible -> 'filter');
  else
    masks := q.masks;
    for place in 1..cardinality(q.segments) loop
      masks[place] := sqlir.narrow(masks[place], coalesce(
        sqlir.fetched(('x' || (visible -> 'masks' ->> q.segments[place]::text))::varbit, q.sizes[place]), sqlir.no_bits(q.sizes[place])));
    end loop;
    q.masks := masks;
    q.buffered := array(
      select l from (select visible -> 'pending' as ids offset 0) v, unnest(q.buffered) l where v.ids -> l.id::text is not null);
  end if;

  select count(*), coalesce(sum(l.bytes), 0), array[{{ m.each(fields, "coalesce(sum(l.length_@), 0)") }}],
    coalesce(array_agg(l) filter (where l.terms like any (patterns)), '{}')
  into stats.documents, stats.bytes, stats.tokens, q.buffered
  from unnest(q.buffered) l;
  stats.documents := stats.documents + (select coalesce(sum(bit_count(mask)), 0) from unnest(q.masks) mask);
  -- Where the key has lost its unique index, a hidden row can share it with a visible one.
  if stats.documents > (visible -> 'most')::float8 then
    perform sqlir.decline();
  end if;
  if visible -> 'needs' @> '"bytes"' then
    select stats.bytes + coalesce(sum(d.bytes), 0) into stats.bytes
    from {{ ix }}._documents_of(array(
      select {{ m.first_id("s.id") }} + unnest(sqlir.to_docs(s.mask)) from (select unnest(q.segments) as id, unnest(q.masks) as mask) s)) d;
  end if;

  if counts_terms then
    select array[{{ m.each(fields, "stats.tokens[@] + coalesce(sum(sqlir.masked_length(s.mask, l.starts, l.lengths_@)), 0)", ",\n      ") }}]
    into stats.tokens
    from (select unnest(q.segments) as id, unnest(q.masks) as mask) s, {{ ix }}._lengths_of(s.id) l;
    for counted in
      select t.clause, array_agg(t.term) as terms from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t group by t.clause
    loop
      df[counted.clause] := {{ ix }}._count_documents(q, counted.terms);
      cf[counted.clause] := case when visible -> 'needs' @> '"cf"' then {{ ix }}._count_occurrences(q, counted.terms) else df[counted.clause] end;
    end loop;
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

-- How often `terms` occur in the documents of the masks.
create function {{ ix }}._count_occurrences(q {{ ix }}._search, terms text[]) returns bigint
language plpgsql stable as {% filter body %}
declare
  mask varbit;
  total bigint := 0;
begin
  for place in 1..cardinality(q.segments) loop
    mask := q.masks[place];
    total := total + (
      select coalesce(sum(coalesce(h.tf, 1)), 0)
      from (
        select unnest(p.repeated || p.once) as doc, {{ m.each(fields, "unnest(p.tf_@)", " + ") }} as tf
        from unnest(terms) t (term), {{ ix }}._postings_of(q.segments[place], t.term) p
      ) h
      where get_bit(mask, h.doc) = 1);
  end loop;
  return total;
end
{% endfilter %};
