{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as postings with context %}
-- The statistics for a query. It also fills a search that has just started, with the segments and with the buffered
-- documents that bear on the query. Matching alone needs no df and cf, and gets zeros unless it `counts_terms`.
-- The search then serves only this query: it keeps the query's hits in small segments, and may hide those without a match.
create function {{ ix }}._collect_statistics(
  inout q {{ ix }}._search, asked sqlir.parsed_query, counts_terms boolean default true, out stats sqlir.statistics
)
language plpgsql stable as {% filter body %}
declare
  large int[];
  may_be_pending boolean;
  collected record;
begin
  -- Under row-level security there are no segments to see. The largest comes first: ranking it gives a high threshold.
  select coalesce(sum(s.documents::float8), 0), coalesce(sum(s.bytes::float8), 0),
    array[{{ m.each(fields, "coalesce(sum(s.tokens_@::float8), 0)") }}],
    coalesce(array_agg(s.id), '{}'), coalesce(array_agg(s.size), '{}'), coalesce(array_agg(s.live), '{}'), '{}',
    array_agg(s.id) filter (where not {{ m.is_small("s.id") }}), exists (select from {{ ix }}._may_be_pending)
  into stats.documents, stats.bytes, stats.tokens, q.segments, q.sizes, q.masks, q.buffered, large, may_be_pending
  from (select * from {{ ix }}._segments s where {{ m.in_scope("s", "q.scope") }} order by s.size desc) s;

  if counts_terms and not sqlir.is_masked() and asked.terms <> '{}' then
    select array_agg(c.df), array_agg(c.cf) into stats.df, stats.cf
    from (select unnest(asked.terms) as term) t,
    lateral (
      select coalesce(sum(p.df), 0)::float8 as df, coalesce(sum(p.cf), 0)::float8 as cf
      from (select unnest(large) as id) s, {{ ix }}._large_postings_of(s.id, t.term) p
    ) c;
    -- Those are the clauses' counts already, if no segment is small and each clause is one term.
    if q.segments is distinct from large or asked.has_multi_term or cardinality(asked.terms) <> cardinality(asked.qtf) then
      collected := {{ ix }}._count_clauses(q, asked, stats);
      q := collected.q;
      stats := collected.stats;
    end if;
  else
    stats.df := array_fill(0::float8, array[cardinality(asked.qtf)]);
    stats.cf := stats.df;
  end if;
  if may_be_pending or q.sees_all is not true then
    collected := {{ ix }}._add_buffered(q, asked, counts_terms, may_be_pending, stats);
    q := collected.q;
    stats := collected.stats;
  end if;
  if sqlir.is_masked() then
    collected := {{ ix }}._keep_visible(q, asked, counts_terms);
    q := collected.q;
    stats := collected.stats;
  end if;
  if asked.program is not null and q.segments <> coalesce(large, '{}') then
    q := {{ ix }}._rule_out_small(q, asked);
  end if;
end
{% endfilter %};

-- From each term's counts in the large segments to each clause's in all.
create function {{ ix }}._count_clauses(inout q {{ ix }}._search, asked sqlir.parsed_query, inout stats sqlir.statistics)
language plpgsql stable as {% filter body %}
declare
  df float8[] := sqlir.sum_by_clause(asked, stats.df);
  cf float8[] := sqlir.sum_by_clause(asked, stats.cf);
  counted record;
begin
  q.small_hits := {{ ix }}._read_small_segments(q, asked);
  if q.small_hits <> '{}' then
    for counted in
      select h.clause, sum(btint4cmp(h.tf, 0)) as df, sum(h.tf) as cf
      from (select unnest(s.clauses) as clause, {{ m.each(fields, "unnest(s.tf_@)", " + ") }} as tf from unnest(q.small_hits) s) h
      group by h.clause
    loop
      df[counted.clause] := df[counted.clause] + counted.df;
      cf[counted.clause] := cf[counted.clause] + counted.cf;
    end loop;
  end if;
  -- A document that holds several terms of one clause counts once.
  if asked.has_multi_term then
    perform sqlir.check_postings(sqlir.total(df), sqlir.total(stats.tokens));
    q.postings_per_document := sqlir.total(df) / greatest(stats.documents, 1);
    for counted in
      select t.clause, array_agg(t.term) as terms
      from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause) t
      group by t.clause
      having count(*) > 1
    loop
      df[counted.clause] := {{ ix }}._count_documents(q, counted.terms);
    end loop;
  end if;
  stats.df := df;
  stats.cf := cf;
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
{{ m.steady_plans() }} {{ postings.hashing() }}
as {% filter body %}
declare
  surveyed int[];
  terms bigint;
begin
  select r.surveyed, r.terms into surveyed, terms from {{ ix }}._reference r where {{ m.in_scope("r", "the_scope") }};
  if surveyed is null then
    return (select count(*) from {{ ix }}._unsurveyed_vocabulary v where {{ m.in_scope("v", "the_scope") }} and v.df > 0);
  end if;
  return terms + (
    with since as (select v.term, v.df from {{ ix }}._unsurveyed_vocabulary v where {{ m.in_scope("v", "the_scope") }} and v.df <> 0)
    select coalesce(sum((c.before + c.added > 0)::int - (c.before > 0)::int), 0)
    from (
      select sum(c.before) as before, sum(c.added) as added
      from (
        select s.term, 0 as before, s.df::int as added from since s
        union all
        select c.term, c.df::int, 0 from {{ ix }}._counted_dfs(surveyed, array(select s.term from since s)) c
      ) c
      group by c.term
    ) c);
end
{% endfilter %};
