{% import "runtime/query/macros.sql" as reading %}
{% set analyzer, stop_words = "federation.members[1].analyzer", "nullif(federation.members[1].stop_words, '{}')" %}
-- Reading a query for all members, and putting it in the terms of each.

-- The synonyms of every member count for all.
create or replace function sqlir.federation_synonyms(found jsonb[]) returns jsonb
language sql immutable parallel safe as $$
  select jsonb_object_agg(s.key, s.alternatives)
  from (
    select e.key, jsonb_agg(distinct a.text collate "C" order by a.text collate "C") as alternatives
    from unnest(found) f (synonyms), jsonb_each(f.synonyms) e, jsonb_array_elements_text(e.value) a (text)
    group by e.key
  ) s
$$;

-- Each member lists its own terms for the patterns, and their counts add up. The commonest completions are those of all.
create or replace function sqlir.federated_expansions(federation sqlir.federation, patterns sqlir.clause[]) returns jsonb
language plpgsql stable as $$
declare
  request sqlir.request;
  expansions jsonb;
begin
  select jsonb_object_agg(
    sqlir.pattern_key(p), sqlir.commonest_expansion(c.words, c.counts, {{ analyzer }}, {{ stop_words }}))
  into expansions
  from unnest(array(select p from unnest(patterns) p where p.kind = 'commonest')) p,
    lateral (select array_agg(c.suggestion), array_agg(c.count) from sqlir.commonest_completions(federation, p.terms[1], sqlir.completions_to_list()) c) c (words, counts);
  request.step := 'expansions';
  request.patterns := array(select p from unnest(patterns) p where p.kind <> 'commonest');
  if request.patterns = '{}' then
    return expansions;
  end if;
  return coalesce(expansions, '{}') || (
    select jsonb_object_agg(p.key, p.expansion)
    from (
      select t.key, coalesce(jsonb_object_agg(t.term, t.count) filter (where t.term is not null), '{}') as expansion
      from (
        select p.key, t.key as term, sum(t.value::bigint) as count
        from unnest(sqlir.ask_all(federation, request)) r, jsonb_each(r.expansions) p left join jsonb_each(p.value) t on true
        group by 1, 2
      ) t
      group by t.key
    ) p);
end
$$;

-- What an index's _parse gives. Fields have their numbers in the federation.
create or replace function sqlir.parse_federated(federation sqlir.federation, query text, syntax text, operator text, out program sqlir.clause[], out expansions jsonb)
language plpgsql stable as $$
declare
  patterns sqlir.clause[];
begin
  {% filter indent(2) %}{% call reading.parse(analyzer, stop_words, "federation.fields", "federation.synonyms") %}sqlir.federated_expansions(federation, patterns){% endcall %}{% endfilter %}

end
$$;

-- What an index's _read_query gives.
create or replace function sqlir.read_federated(federation sqlir.federation, query text, syntax text, operator text, all_rows boolean)
returns sqlir.parsed_query
language plpgsql stable as $$
declare
  asked sqlir.parsed_query;
  parsed record;
begin
  {% filter indent(2) %}{% call reading.read(analyzer, stop_words, "federation.synonyms") %}sqlir.parse_federated(federation, query, syntax, operator){% endcall %}{% endfilter %}

end
$$;

-- Whether a member can take the query as it is.
create or replace function sqlir.suits_fields(asked sqlir.parsed_query, federation_fields text[], own_fields text[]) returns boolean
language sql immutable parallel safe as $$
  select own_fields = federation_fields or asked.program is null and 0 = all (asked.fields)
$$;

-- The query with a member's own numbers for its fields. What it asks of a field that the member lacks has no terms there.
create or replace function sqlir.in_own_fields(asked sqlir.parsed_query, federation_fields text[], own_fields text[]) returns sqlir.parsed_query
language plpgsql stable parallel safe as $$
declare
  step sqlir.clause;
  program sqlir.clause[] := '{}';
  fields constant int[] := array(select case f when 0 then 0 else array_position(own_fields, federation_fields[f]) end from unnest(asked.fields) f);
begin
  select coalesce(array_agg(t.term), '{}'), coalesce(array_agg(t.clause), '{}') into asked.terms, asked.term_clauses
  from unnest(asked.terms, asked.term_clauses) t (term, clause)
  where fields[t.clause] is not null;
  asked.fields := array_replace(fields, null, 0);
  if asked.program is not null then
    foreach step in array asked.program loop
      if step.field > 0 then
        step.field := array_position(own_fields, federation_fields[step.field]);
      end if;
      if step.field is null then
        step.field := 0;
        step := case when step.arity = 0 and step.kind <> 'all' then sqlir.leaf(step, 'term', '{}', 0) else step end;
      end if;
      program := program || step;
    end loop;
    asked.program := program;
  end if;
  return asked;
end
$$;

-- A valid filter for a member that has only the columns `names`. A condition on another passes none of its rows, and
-- null is a filter that passes none.
create or replace function sqlir.in_own_columns(filter jsonb, names text[]) returns jsonb
language plpgsql immutable parallel safe as $$
declare
  key text;
  given jsonb;
  parts jsonb[];
begin
  for key, given in select * from jsonb_each(filter) loop
    continue when key = any (names);
    if key not in ('$and', '$or', '$not') then
      return null;
    end if;
    parts := array(
      select sqlir.in_own_columns(p.value, names) from jsonb_array_elements(case key when '$not' then jsonb_build_array(given) else given end) p);
    given := case
      when key = '$not' then case when parts[1] is null then '{}' when parts[1] <> '{}' then parts[1] end
      when key = '$and' then case when array_position(parts, null) is null then to_jsonb(array_remove(parts, '{}')) end
      when '{}' = any (parts) then '{}'
      else nullif(to_jsonb(array_remove(parts, null)), '[]')
    end;
    if given is null then
      return null;
    end if;
    filter := case when given in ('{}', '[]') then filter - key else filter || jsonb_build_object(key, given) end;
  end loop;
  return filter;
end
$$;

-- `requests`, narrowed to the rows that pass. `among` has objects {member, key}, where a null key stands for all
-- rows of the member. A key without a member goes to every shard.
create or replace function sqlir.narrow_requests(federation sqlir.federation, requests sqlir.request[], filter jsonb, among jsonb) returns sqlir.request[]
language plpgsql stable as $$
declare
  request sqlir.request;
  member sqlir.member;
  stranger constant text := (
    select min(k.member) from jsonb_to_recordset(among) k (member text) where k.member not in (select m.index from unnest(federation.members) m));
begin
  if stranger is not null then
    raise exception 'among names "%", which is no member of the group "%"', stranger, federation.name using errcode = 'invalid_parameter_value';
  end if;
  filter := nullif(filter, 'null');
  if filter is not null then
    perform sqlir.read_filter(federation.name, filter, federation.filters, federation.filter_kinds);
  end if;
  for place in 1..cardinality(requests) loop
    member := federation.members[place];
    request := requests[place];
    if filter is not null then
      request.filter := sqlir.in_own_columns(filter, member.filters);
    end if;
    if among is not null then
      request.among := array(select k.key from jsonb_to_recordset(among) k (member text, key jsonb) where k.member = member.index or k.member is null and federation.key_type is not null);
    end if;
    if array_position(request.among, null) is not null then
      request.among := null;
    end if;
    if filter is not null and request.filter is null then
      -- It is asked all the same, so that a member which is stale or closed to the caller always refuses.
      request.among := '{}';
    end if;
    requests[place] := request;
  end loop;
  return requests;
end
$$;

-- For each member, a request about the query.
create or replace function sqlir.requests_for(federation sqlir.federation, step text, asked sqlir.parsed_query) returns sqlir.request[]
language plpgsql stable as $$
declare
  request sqlir.request;
  requests sqlir.request[];
begin
  request.step := step;
  request.scope := federation.scope;
  for place in 1..cardinality(federation.members) loop
    request.asked := case
      when sqlir.suits_fields(asked, federation.fields, federation.members[place].fields) then asked
      else sqlir.in_own_fields(asked, federation.fields, federation.members[place].fields)
    end;
    requests[place] := request;
  end loop;
  return requests;
end
$$;
