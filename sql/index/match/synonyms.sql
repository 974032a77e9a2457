{% import "index/macros.sql" as m with context %}
-- The synonyms of any run of a query's terms, as sqlir.add_synonyms takes them. NULL if there are none.
create function {{ ix }}._look_up_synonyms(query text, syntax text, operator text) returns jsonb
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  terms text[] collate "C";
begin
  if octet_length(query) > 5000 then
    perform sqlir.check_query(query, syntax, operator, {{ analyzer }});
  end if;
  terms := sqlir.synonym_terms(query, {{ analyzer }}, {{ stop_words }});
  return (
    -- A run grows only while some synonym goes on from it. An exclamation mark is what follows a space.
    with recursive runs (key, last) as (
      select unnest(terms), generate_series(1, cardinality(terms))
      union all
      select r.key || ' ' || terms[r.last + 1], r.last + 1
      from runs r
      where r.last < cardinality(terms)
        and exists (select from {{ ix }}._synonyms s where s.key > r.key || ' ' and s.key < r.key || '!' offset 0)
    )
    select jsonb_object_agg(r.key, a.alternatives)
    from (select distinct r.key from runs r) r,
    lateral (
      select jsonb_agg(s.alternative order by s.alternative collate "C") as alternatives from {{ ix }}._synonyms s where s.key = r.key
    ) a
    where a.alternatives is not null);
end
{% endfilter %};

-- Most indexes never get a synonym, and the size of the table tells so for less than a statement would cost.
create function {{ ix }}._synonyms_in(query text, syntax text, operator text) returns jsonb
language plpgsql stable as {% filter body %}
begin
  return case when pg_relation_size({{ (ix ~ ".synonyms") | literal }}, 'main') > 0 then {{ ix }}._look_up_synonyms(query, syntax, operator) end;
end
{% endfilter %};
