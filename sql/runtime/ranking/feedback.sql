{# A word that every analyzer leaves as it is, and that no query is likely to have. #}
{% set stand_in = "'70707070707070707070'" %}
-- Queries that are made from rows.

-- Adds weight to terms of a query. Those that it lacks get clauses of their own.
create or replace function sqlir.add_terms(asked sqlir.parsed_query, added text[], amounts float8[]) returns sqlir.parsed_query
language plpgsql stable as $$
declare
  clause int;
  boosts float8[] := asked.boosts;
begin
  for i in 1..coalesce(cardinality(added), 0) loop
    clause := (select min(s) from unnest(array_positions(asked.labels, added[i])) s where asked.fields[s] = 0);
    if clause is null then
      clause := cardinality(asked.labels) + 1;
      asked.terms := array_append(asked.terms, added[i]);
      asked.term_clauses := array_append(asked.term_clauses, clause);
      asked.labels := array_append(asked.labels, added[i]);
      asked.fields := array_append(asked.fields, 0);
      asked.qtf := array_append(asked.qtf, 1::float8);
    end if;
    boosts[clause] := coalesce(boosts[clause], 0) + amounts[i] / asked.qtf[clause];
  end loop;
  asked.boosts := boosts;
  return asked;
end
$$;

-- RM3's new terms, and the weight that each gets. `best` has the feedback rows. The arrays have all their terms.
create or replace function sqlir.feedback_terms(
  model sqlir.model, asked sqlir.parsed_query, stats sqlir.statistics, best sqlir.scored, ids bigint[], terms text[], tfs float8[], dfs float8[],
  out added text[], out amounts float8[]
)
language plpgsql stable as $$
declare
  query_weight constant float8 := (select sum(t.qtf * t.boost) from unnest(asked.qtf, asked.boosts, stats.df) t (qtf, boost, df) where t.df > 0);
begin
  with offered as (
    select v.*, row_number() over (partition by v.id order by v.tf desc, v.df, v.term collate "C") as place
    from unnest(ids, terms, tfs, dfs) v (id, term, tf, df)
    -- A common term says little about the topic, but in a small table every term is common.
    where v.df <= greatest(stats.documents / 10, 100)
  ),
  shares as (
    select o.term, best.scores[array_position(best.ids, o.id)] * o.tf / sum(o.tf) over (partition by o.id) as share
    from offered o
    where o.place <= model.feedback_terms
  ),
  chosen as (
    select s.term, sum(s.share order by s.share) as weight from shares s group by s.term
    order by weight desc, s.term collate "C"
    limit model.feedback_terms
  )
  select array_agg(c.term), array_agg((1 - model.original_weight) * query_weight * c.weight / c.total) into added, amounts
  from (select c.*, sum(c.weight) over () as total from chosen c) c;
end
$$;

-- Whether a further bare word only adds matches. Under a forgiving syntax it would change how the others are read.
create or replace function sqlir.takes_stand_in(syntax text, operator text) returns boolean
language sql immutable parallel safe as $$
  select operator = 'or' and syntax not in ('forgiving', 'typing')
$$;

-- The query with a further bare word, whose place in the program shows where added terms belong.
create or replace function sqlir.with_stand_in(query text, syntax text) returns text
language sql immutable parallel safe as $$
  select {{ stand_in }} || ' ' || case
    -- An operator at the start is ignored, and must not get an operand now.
    when syntax = 'web' then regexp_replace(query collate "C", E'^([\\s)]*(AND|OR)(?=[\\s()"]))+', '')
    else query
  end
$$;

-- RM3's query. The added terms match as a further bare word would, so that + and - stay in force: `beside` is the query
-- with the stand-in. Where it takes none that is null, and they only score.
create or replace function sqlir.widen(model sqlir.model, asked sqlir.parsed_query, added text[], amounts float8[], beside sqlir.parsed_query)
returns sqlir.parsed_query
language plpgsql stable as $$
declare
  step sqlir.clause;
begin
  if added is null or model.original_weight = 1 then
    return asked;
  elsif beside.terms is not null then
    asked.program := case when beside.program is not null then '{}'::sqlir.clause[] end;
    foreach step in array coalesce(beside.program, '{}') loop
      if {{ stand_in }} = any (step.terms) then
        step.terms := array_remove(step.terms, {{ stand_in }}) || added;
      end if;
      asked.program := asked.program || step;
    end loop;
    asked.matches_termless := beside.matches_termless;
  elsif asked.program is null then
    asked.program := sqlir.any_term(asked);
  end if;
  asked.boosts := array(select model.original_weight * unnest(asked.boosts));
  return sqlir.add_terms(asked, added, amounts);
end
$$;
