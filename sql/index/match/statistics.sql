{% import "index/macros.sql" as m with context %}
{% macro read_buffered(view) -%}
patterns := case when asked.matches_termless or is_masked then array['%'] else sqlir.term_patterns(asked.terms) end;
select stats.documents + coalesce(sum(l.sign), 0), stats.bytes + coalesce(sum(l.sign * l.bytes), 0),
  array[{{ m.each(fields, "stats.tokens[@] + coalesce(sum(l.sign * l.length_@), 0)") }}],
  coalesce(array_agg(row(l.id, l.sign, l.scope, {{ m.content("l") }})::{{ ix }}._buffered)
    filter (where l.terms like any (patterns)), '{}'),
  bool_or(l.sign < 0 and l.terms like any (patterns))
into stats.documents, stats.bytes, stats.tokens, q.buffered, has_deletions
from {{ ix }}.{{ view }} l
where {{ m.in_scope("l", "q.scope") }}
{%- endmacro %}
{% macro count_terms(has_small) -%}
select array_agg(c.df), array_agg(c.cf) into df, cf from (select unnest(asked.terms) as term) t, {{ ix }}._counts_of(q.segments, t.term, {{ has_small }}) c;
{%- endmacro %}
-- The statistics for a query. It also fills a search that has just started, with the segments and with the buffered
-- documents that bear on the query. Matching alone needs no df and cf, and gets zeros unless it `counts_terms`.
create function {{ ix }}._collect_statistics(
  inout q {{ ix }}._search, asked sqlir.parsed_query, counts_terms boolean default true, out stats sqlir.statistics
)
language plpgsql stable as {% filter body %}
declare
  patterns text[];
  df float8[];
  cf float8[];
  has_small boolean;
  may_be_pending boolean;
  counted record;
  has_deletions boolean;
  is_masked constant boolean := sqlir.is_masked();
begin
  -- Under row-level security there are no segments to see. The largest comes first: ranking it gives a high threshold.
  select coalesce(sum(s.documents::float8), 0), coalesce(sum(s.bytes::float8), 0),
    array[{{ m.each(fields, "coalesce(sum(s.tokens_@::float8), 0)") }}],
    coalesce(array_agg(s.id), '{}'), coalesce(array_agg(s.size), '{}'), coalesce(array_agg(s.live), '{}'), '{}', bool_or({{ m.is_small("s.id") }}),
    exists (select from {{ ix }}._may_be_pending)
  into stats.documents, stats.bytes, stats.tokens, q.segments, q.sizes, q.masks, q.buffered, has_small, may_be_pending
  from (select * from {{ ix }}._segments s where {{ m.in_scope("s", "q.scope") }} order by s.size desc) s;
  if may_be_pending then
    {{ read_buffered("_pending_of(q.scope)") | indent(4) }};
  elsif q.sees_all is not true then
    {{ read_buffered("_visible_documents") | indent(4) }};
  end if;

  if counts_terms and not is_masked then
    if has_small then
      {{ count_terms("true") }}
    else
      {{ count_terms("false") }}
    end if;
    if cardinality(asked.terms) <> cardinality(asked.qtf) or asked.has_multi_term then
      df := sqlir.sum_by_clause(asked, df);
      cf := sqlir.sum_by_clause(asked, cf);
    end if;
    -- A document that holds several terms of one clause counts once.
    if asked.has_multi_term then
      perform sqlir.check_postings(sqlir.total(df), sqlir.total(stats.tokens));
      for counted in
        select t.clause, array_agg(t.term) as terms
        from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t
        group by t.clause
        having count(*) > 1
      loop
        df[counted.clause] := {{ ix }}._count_documents(q, counted.terms);
      end loop;
    end if;
    if cardinality(q.buffered) > 0 then
      for counted in
        select c.clause, sum(c.sign) as df, sum(c.sign * ({{ m.each(fields, "c.tf_@", " + ") }})) as cf
        from {{ ix }}._buffered_counts(q, asked) c
        group by c.clause
      loop
        df[counted.clause] := df[counted.clause] + counted.df;
        cf[counted.clause] := cf[counted.clause] + counted.cf;
      end loop;
    end if;
  end if;
  stats.df := coalesce(df, array_fill(0::float8, array[cardinality(asked.qtf)]));
  stats.cf := coalesce(cf, stats.df);
  if has_deletions then
    q := {{ ix }}._apply_deletions(q);
  end if;
  if is_masked then
    counted := {{ ix }}._keep_visible(q, asked, counts_terms);
    q := counted.q;
    stats := counted.stats;
  end if;
end
{% endfilter %};

-- Takes the buffered deletions out of a search, along with the documents that they delete.
create function {{ ix }}._apply_deletions(q {{ ix }}._search) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  removed bigint[];
  part record;
  masks varbit[] := q.masks;
begin
  with resolved as (
    {{ m.resolve("unnest(q.buffered)", readable) | indent(4) }}
  )
  select array(select l from unnest(q.buffered) l where l.id in (select r.id from resolved r where r.fate = 'added')),
    array(select r.id from resolved r where r.fate = 'removed')
  into q.buffered, removed;
  for part in select * from sqlir.by_segment(removed, q.segments) loop
    masks[part.place] := sqlir.without(masks[part.place], part.docs, q.sizes[part.place]);
  end loop;
  q.masks := masks;
  return q;
end
{% endfilter %};

-- The live documents of all segments that hold any of `terms`.
create function {{ ix }}._count_documents(q {{ ix }}._search, terms text[]) returns bigint
language plpgsql stable as {% filter body %}
declare
  total bigint := 0;
begin
  for place in 1..cardinality(q.segments) loop
    total := total + bit_count(sqlir.narrow(q.masks[place], {{ ix }}._term_bits(q.segments[place], q.sizes[place], terms, 0)));
  end loop;
  return total;
end
{% endfilter %};

create or replace function {{ ix }}._vocabulary_size(the_scope {{ scope.type }}) returns bigint
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  surveyed int[];
  terms bigint;
begin
  select r.surveyed, r.terms into surveyed, terms from {{ ix }}._reference r where {{ m.in_scope("r", "the_scope") }};
  return coalesce(terms, 0) + (
    select coalesce(sum((c.df + v.df > 0)::int - (c.df > 0)::int), 0)
    from {{ ix }}._unsurveyed_vocabulary v,
    lateral (select coalesce(sum(p.counted_df), 0) as df from unnest(surveyed) s (id), {{ ix }}._large_postings_of(s.id, v.term) p) c
    where {{ m.in_scope("v", "the_scope") }});
end
{% endfilter %};
