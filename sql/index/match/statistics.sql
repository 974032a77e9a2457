{% import "index/macros.sql" as m with context %}
{% macro read_buffered(view) -%}
patterns := case when q.matches_termless then array['%'] else sqlir.term_patterns(q.terms) end;
select q.documents + coalesce(sum(l.sign), 0), q.bytes + coalesce(sum(l.sign * l.bytes), 0),
  {{ m.each(fields, "tokens_@ + coalesce(sum(l.sign * l.length_@), 0)") }},
  coalesce(array_agg(row(l.id, l.sign, l.scope, {{ m.content("l") }})::{{ ix }}._buffered)
    filter (where l.terms like any (patterns)), '{}'),
  bool_or(l.sign < 0)
into q.documents, q.bytes, {{ m.each(fields, "tokens_@") }}, q.buffered, has_deletions
from {{ ix }}.{{ view }} l
where {{ m.in_scope("l", "q.scope") }}
{%- endmacro %}
{% set counts_of_term %}
lateral (
  select coalesce(sum(p.df), 0)::float8 as df, coalesce(sum(p.cf), 0)::float8 as cf
  from {{ ix }}._postings p
  where p.segment = any (q.segments) and p.term = t.term
) p
{%- endset %}
-- Adds the collection to a search: its statistics, its segments, and the buffered documents that bear on the query.
-- Matching alone needs no df and cf.
create function {{ ix }}._collect_statistics(q {{ ix }}._search, counts_terms boolean default true) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  patterns text[];
  {{ m.each(fields, "tokens_@ float8 := 0;", "\n  ") }}
  df float8[];
  cf float8[];
  first_pending bigint := 0;
  counted record;
  has_deletions boolean;
  removed bigint[];
  place int;
  masks varbit[];
begin
  if q.sees_all then
    select coalesce(sum(s.documents::float8), 0), coalesce(sum(s.bytes::float8), 0), {{ m.each(fields, "coalesce(sum(s.tokens_@::float8), 0)") }},
      coalesce(array_agg(s.id), '{}'), coalesce(array_agg(s.size), '{}'), coalesce(array_agg(s.live), '{}'), coalesce(max(s.floor), 0)
    into q.documents, q.bytes, {{ m.each(fields, "tokens_@") }}, q.segments, q.sizes, q.masks, first_pending
    -- Largest first, since it gives the others the highest threshold.
    from (select * from {{ ix }}._segments s where {{ m.in_scope("s", "q.scope") }} order by s.size desc) s;
    perform from {{ ix }}._pending l where {{ m.in_scope("l", "q.scope") }} and l.id >= first_pending limit 1;
    if found then
      {{ read_buffered("_pending") | indent(6) }} and l.id >= first_pending;
    end if;

    if counts_terms and not q.is_pooled and cardinality(q.terms) = cardinality(q.qtf) then
      select array_agg(p.df), array_agg(p.cf) into df, cf
      from (select unnest(q.terms) as term) t, {{ counts_of_term | indent(6) }};
    elsif counts_terms then
      df := array_fill(0::float8, array[cardinality(q.qtf)]);
      cf := df;
      for counted in
        select t.clause, sum(p.df) as df, sum(p.cf) as cf, count(*) as terms
        from (select unnest(q.terms) as term, unnest(q.term_clauses) as clause) t, {{ counts_of_term | indent(8) }}
        group by t.clause
      loop
        cf[counted.clause] := counted.cf;
        df[counted.clause] := case when counted.terms = 1 then counted.df else {{ ix }}._count_holders(q, counted.clause) end;
      end loop;
    end if;
  else
    {{ read_buffered("_visible_documents") | indent(4) }};
  end if;
  if df is null then
    df := array_fill(0::float8, array[cardinality(q.qtf)]);
    cf := df;
  end if;
  q.tokens := {{ m.each(fields, "tokens_@", " + ") }};
  q.weighted_tokens := {{ m.each(fields, "q.weights[@] * tokens_@", " + ") }};

  if cardinality(q.buffered) > 0 and counts_terms then
    for counted in
      select c.clause, sum(c.sign) as df, sum(c.sign * ({{ m.each(fields, "c.tf_@", " + ") }})) as cf
      from {{ ix }}._buffered_counts(q) c
      group by c.clause
    loop
      df[counted.clause] := df[counted.clause] + counted.df;
      cf[counted.clause] := cf[counted.clause] + counted.cf;
    end loop;
  end if;
  q.df := df;
  q.cf := cf;

  if has_deletions then
    has_deletions := exists (select from unnest(q.buffered) l where l.sign < 0);
  end if;
  if has_deletions then
    with resolved as (
      {{ m.resolve("unnest(q.buffered)", readable) | indent(6) }}
    )
    select array(select l from unnest(q.buffered) l where l.id in (select r.id from resolved r where r.fate = 'added')),
      array(select r.id from resolved r where r.fate = 'removed')
    into q.buffered, removed;
    masks := q.masks;
    for counted in
      select {{ m.segment_of("r.id") }} as segment, array_agg({{ m.doc_of("r.id") }}) as docs from unnest(removed) r (id) group by 1
    loop
      place := array_position(q.segments, counted.segment);
      masks[place] := sqlir.without(masks[place], counted.docs, q.sizes[place]);
    end loop;
    q.masks := masks;
  end if;
  return q;
end
{% endfilter %};

-- The live documents of all segments that hold any term of a clause.
create function {{ ix }}._count_holders(q {{ ix }}._search, clause int) returns bigint
language plpgsql stable as {% filter body %}
declare
  places constant int[] := array_positions(q.term_clauses, clause);
  terms constant text[] := q.terms[places[1]:places[cardinality(places)]];
  holders bigint := 0;
begin
  for place in 1..cardinality(q.segments) loop
    holders := holders + bit_count(sqlir.narrow(q.masks[place], {{ ix }}._term_bits(q.segments[place], q.sizes[place], terms, 0)));
  end loop;
  return holders;
end
{% endfilter %};

create or replace function {{ ix }}._vocabulary_size(the_scope {{ scope.type }}) returns bigint
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  segments int[];
  stored bigint;
  deleted int;  -- from the largest segment, if its dfs are the lengths of its lists
begin
  select array_agg(s.id order by s.size desc, s.id), coalesce(sum(s.new_terms), 0),
    (array_agg(case when not s.has_corrections then s.size - s.documents end order by s.size desc, s.id))[1]
  into segments, stored, deleted
  from {{ ix }}._segments s
  where {{ m.in_scope("s", "the_scope") }};
  -- Most terms are in too many rows of the largest segment to be new or gone, and need no other look-up.
  return stored + (
    select coalesce(sum(case
      when deleted is not null
        and (select p.df from {{ ix }}._postings p where p.segment = segments[1] and p.term = v.term) > deleted - least(v.df, 0) then 0
      else (
        select (coalesce(sum(p.df), 0) + v.df > 0)::int - (coalesce(sum(p.df), 0) > 0)::int
        from {{ ix }}._postings p
        where p.segment = any (segments) and p.term = v.term)
    end), 0)
    from {{ ix }}._buffered_vocabulary v
    where {{ m.in_scope("v", "the_scope") }});
end
{% endfilter %};
