-- The members of a search, and one round with all of them.

-- It is immutable, as is each member's account of itself. So a session works it out once, and again when a member changes.
create or replace function sqlir.federation_of(name text, members sqlir.member[]) returns sqlir.federation
language plpgsql immutable as $$
declare
  federation sqlir.federation := row(name, members, '{}', '{}', '{}', null, null, null, null, null, null);
  first constant sqlir.member := members[1];
  member sqlir.member;
  difference text;
begin
  foreach member in array members loop
    if member.analyzer is null then
      raise exception 'the member "%" of the group "%" has a language column, and all members must have one analyzer', member.index, name
        using errcode = 'object_not_in_prerequisite_state';
    end if;
    difference := case
      when member.analyzer <> first.analyzer then format('analyzers, %s and %s', first.analyzer, member.analyzer)
      when member.segmenter is distinct from first.segmenter then 'segmenters'
      when not (member.stop_words @> first.stop_words and member.stop_words <@ first.stop_words) then 'stop words'
    end;
    if difference is not null then
      raise exception 'the members "%" and "%" of the group "%" have different %: make them alike with `sqlir alter`',
        first.index, member.index, name, difference using errcode = 'object_not_in_prerequisite_state';
    end if;
    federation.fields := federation.fields || array(select f from unnest(member.fields) f where f <> all (federation.fields));
    for place in 1..cardinality(member.filters) loop
      continue when member.filters[place] = any (federation.filters);
      federation.filters := federation.filters || member.filters[place];
      federation.filter_kinds := federation.filter_kinds || member.filter_kinds[place];
    end loop;
  end loop;
  return federation;
end
$$;

-- One round: each member's reply to its request. No other round of the search follows one that `is_last`.
create or replace function sqlir.ask(federation sqlir.federation, requests sqlir.request[], is_last boolean default false) returns sqlir.reply[]
language plpgsql stable as $$
declare
  replies sqlir.reply[];
begin
  if federation.key_type is not null then
    return sqlir.ask_shards(federation, requests, is_last);
  end if;
  for place in 1..cardinality(requests) loop
    replies[place] := sqlir.answer(federation.members[place], requests[place]);
  end loop;
  return replies;
end
$$;

-- A round in which all get the same request.
create or replace function sqlir.ask_all(federation sqlir.federation, request sqlir.request, is_last boolean default false) returns sqlir.reply[]
language plpgsql stable as $$
begin
  request.scope := federation.scope;
  return sqlir.ask(federation, array_fill(request, array[cardinality(federation.members)]), is_last);
end
$$;

-- The labels of all replies, with their counts. `member` is the reply's number, and `place` the label's in it.
create or replace function sqlir.labels_in(replies sqlir.reply[]) returns table (member int, place int, label text, count float8)
language sql immutable parallel safe as $$
  select r.ordinality::int, generate_series(1, cardinality(r.counts)), unnest(r.labels), unnest(r.counts) from unnest(replies) with ordinality r
$$;

-- The df of each of `terms` in all members together.
create or replace function sqlir.federated_dfs(federation sqlir.federation, terms text[]) returns float8[]
language plpgsql stable as $$
declare
  request sqlir.request;
  dfs jsonb;
begin
  request.step := 'dfs';
  request.terms := array(select distinct unnest(terms));
  dfs := (select jsonb_object_agg(t.label, t.df) from (select l.label, sum(l.count) as df from sqlir.labels_in(sqlir.ask_all(federation, request)) l group by 1) t);
  return array(select (dfs -> unnest(terms))::float8);
end
$$;

create or replace function sqlir.federated_vocabulary_size(federation sqlir.federation) returns bigint
language plpgsql stable as $$
declare
  request sqlir.request;
begin
  request.step := 'dfs';
  return (select count(*) from (select from sqlir.labels_in(sqlir.ask_all(federation, request)) l group by l.label) terms);
end
$$;
