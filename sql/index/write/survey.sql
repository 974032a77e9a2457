{% import "index/macros.sql" as m with context %}
-- Two figures depend on every term's df in all segments together: the number of distinct terms, and the lower bounds of
-- cosine norms (write/norms.sql). Keeping them up would cost a writer more than all else. So a survey works them out
-- for a scope's large segments, and a search adds what came since. It only saves time: nothing is wrong without one.

-- Tells what it has spent: nothing, if another transaction is surveying, or replacing one of the segments.
create function {{ store }}.survey(the_scope {{ scope.type }}) returns bigint
language plpgsql as {% filter body %}
declare
  reference {{ store }}.reference;
  cost bigint;
begin
  select array_agg(s.id order by s.size desc), greatest(max(s.size), 1), greatest(sum(s.documents), 1), sum(s.merge_cost)
  into reference.surveyed, reference.size, reference.most_documents, cost
  from {{ store }}.segments s
  where {{ m.in_scope("s", "the_scope") }} and not {{ m.is_small("s.id") }};
  -- These locks keep merges from replacing the segments, and let deletions through.
  if reference.surveyed is null
    or not pg_try_advisory_xact_lock({{ (store ~ ".surveys") | literal }}::regclass::oid::int, 0)
    or cardinality(reference.surveyed) > (
      select count(*) from (select from {{ store }}.segments s where s.id = any (reference.surveyed) for key share skip locked) s)
  then
    return 0;
  end if;
  delete from {{ store }}.norms t where t.segment = any (reference.surveyed);
  delete from {{ store }}.surveys t where t.segment = any (reference.surveyed);
  delete from {{ store }}.idf_overrides t where t.segment = any (reference.surveyed);
  reference.segment := reference.surveyed[1];
  reference.scope := the_scope;
  reference.has_idf_overrides := false;
  with idfs as (
    select p.term, ln(reference.most_documents / sum(p.counted_df)) as idf,
      {{ m.reference_idf(stored, "p.term", "min(p.counted_df) filter (where p.segment = reference.segment)") | indent(6) }} as reference_idf
    from unnest(reference.surveyed) s (id), {{ store }}.lists_of(s.id) p
    group by p.term
    having sum(p.counted_df) > 0
  ),
  idf_overrides as (
    insert into {{ store }}.idf_overrides
    select reference.segment, i.term, i.idf from idfs i where i.idf < {{ least_idf_ratio }}::float8 * i.reference_idf
    returning 1
  )
  select least(min(i.idf / i.reference_idf) filter (where i.idf >= {{ least_idf_ratio }}::float8 * i.reference_idf), 1),
    exists (select from idf_overrides), count(*)
  into reference.ratio, reference.has_idf_overrides, reference.terms
  from idfs i;
  insert into {{ store }}.surveys select (reference).*;
  perform {{ store }}.write_norms(s, reference) from {{ store }}.segments s where s.id = any (reference.surveyed) and s.size > 0;
  return cost + {{ statement_cost }};
end
{% endfilter %};

-- Those of `scopes` in which more than `share` of the large segments have had no survey.
create function {{ store }}.unsurveyed_scopes(scopes {{ scope.type }}[], share float8) returns table (scope {{ scope.type }}, cost bigint)
language sql stable as {% filter body %}
  select s.scope, sum(s.merge_cost)::bigint
  from {{ store }}.segments s
  where {{ m.in_scope("s", "any (scopes)") }} and not {{ m.is_small("s.id") }}
  group by s.scope
  having share * sum(s.merge_cost) < sum(s.merge_cost) filter (
    where not exists (select from {{ store }}.reference r where {{ m.in_scope("r", "s.scope") }} and s.id = any (r.surveyed)))
{% endfilter %};
