{% import "index/macros.sql" as m with context %}
-- Queries that are made from rows.

-- Adds weight to terms of a search that is not measured yet. Those that it lacks get clauses of their own.
create function {{ ix }}._add_terms(q {{ ix }}._search, added text[], amounts float8[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  clause int;
  boosts float8[] := q.boosts;
begin
  for i in 1..coalesce(cardinality(added), 0) loop
    clause := (select min(s) from unnest(array_positions(q.labels, added[i])) s where q.fields[s] = 0);
    if clause is null then
      clause := cardinality(q.labels) + 1;
      q.terms := array_append(q.terms, added[i]);
      q.term_clauses := array_append(q.term_clauses, clause);
      q.labels := array_append(q.labels, added[i]);
      q.fields := array_append(q.fields, 0);
      q.qtf := array_append(q.qtf, 1::float8);
    end if;
    boosts[clause] := coalesce(boosts[clause], 0) + amounts[i] / q.qtf[clause];
  end loop;
  q.boosts := boosts;
  return q;
end
{% endfilter %};

-- RM3. `asked` is a query as it was read; `q` is the same once measured, and `ids` and `scores` are its best documents.
create function {{ ix }}._widen(
  asked {{ ix }}._search, q {{ ix }}._search, ids bigint[], scores float8[], docs int, term_count int, original_weight float8,
  query text, syntax text, operator text
) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  stand_in constant text := 'x0x0x0x0x0';
  query_weight constant float8 := (select sum(t.qtf * t.boost) from unnest(q.qtf, q.boosts, q.df) t (qtf, boost, df) where t.df > 0);
  added text[];
  amounts float8[];
  beside {{ ix }}._search;
  step sqlir.clause;
begin
  select array_agg(b.id), array_agg(b.score) into ids, scores
  from (
    select s.id, s.score
    from (select unnest(ids) as id, unnest(scores) as score order by 2 desc fetch first (docs) rows with ties) s
    left join lateral (select {{ m.each(keys, "d.@") }} from {{ ix }}._documents d where d.id = s.id offset 0) d on true
    left join unnest(q.buffered) with ordinality l on l.ordinality = -s.id
    where s.score > 0
    order by s.score desc, {{ m.each(keys, "coalesce(d.@, l.@)") }}
    limit docs
  ) b;

  with offered as (
    select v.*, row_number() over (partition by v.id order by v.tf desc, v.df, v.term collate "C") as place
    from {{ ix }}._vectors(q, ids) v
    -- A common term says little about the topic, but in a small table every term is common.
    where v.df <= greatest(q.documents / 10, 100)
  ),
  shares as (
    select o.term, scores[array_position(ids, o.id)] * o.tf / sum(o.tf) over (partition by o.id) as share
    from offered o
    where o.place <= term_count
  ),
  chosen as (
    select s.term, sum(s.share order by s.share) as weight from shares s group by s.term
    order by weight desc, s.term collate "C"
    limit term_count
  )
  select array_agg(c.term), array_agg((1 - original_weight) * query_weight * c.weight / c.total) into added, amounts
  from (select c.*, sum(c.weight) over () as total from chosen c) c;
  if added is null or original_weight = 1 then
    return asked;
  end if;

  -- The added terms match as a further bare word would, so that + and - stay in force. Under 'and' all is required.
  if operator = 'or' then
    if syntax = 'web' then
      -- An operator at the start is ignored, and must not get an operand now.
      query := regexp_replace(query collate "C", E'^([\\s)]*(AND|OR)(?=[\\s()"]))+', '');
    end if;
    beside := {{ ix }}._read_query(asked, stand_in || ' ' || query, syntax, operator);
    asked.program := case when beside.program is not null then '{}'::sqlir.clause[] end;
    foreach step in array coalesce(beside.program, '{}') loop
      if stand_in = any (step.terms) then
        step.terms := array_remove(step.terms, stand_in) || added;
      end if;
      asked.program := asked.program || step;
    end loop;
    asked.matches_termless := beside.matches_termless;
  elsif asked.program is null then
    asked.program := {{ ix }}._any_term(asked);
  end if;
  asked.boosts := array(select original_weight * unnest(asked.boosts));
  return {{ ix }}._add_terms(asked, added, amounts);
end
{% endfilter %};
