{# Completions are asked for this many times as deep as `top`, and then again as much deeper, until the best are certain. #}
{% set deepening = 8 %}
-- Suggestions over several members, as index/features/suggest.sql has them for one.

-- A member that gave as many completions as it was asked for has no other that is commoner than its last. That bounds
-- what each word may still get. The best are certain once nothing can be added to them, and no other can reach them.
create or replace function sqlir.commonest_completions(federation sqlir.federation, prefix text, top bigint) returns table (suggestion text, count bigint)
language plpgsql stable as $$
declare
  request sqlir.request;
  depth bigint := case when top < {{ 2 ** 20 }} then {{ deepening }} * top end;
  replies sqlir.reply[];
  words text[];
  counts bigint[];
  is_certain boolean;
begin
  request.step := 'suggest';
  loop
    request.options := jsonb_build_object('prefix', prefix, 'top', depth);
    replies := sqlir.ask_all(federation, request);
    with cut as materialized (
      select coalesce(sum(r.counts[depth]), 0) as bound, max(r.labels[depth]) || ' ' as first_unseen from unnest(replies) r
    ),
    candidates as (
      select l.label as word, sum(l.count) as count, sum(l.count) + min(cut.bound) - coalesce(sum(replies[l.member].counts[depth]), 0) as most
      from sqlir.labels_in(replies) l, cut
      group by l.label
      union all
      select cut.first_unseen, 0, cut.bound from cut where cut.bound > 0
    )
    select array_agg(c.word), array_agg(c.count), bool_and(c.count = c.most) into words, counts, is_certain
    from (select * from candidates c order by c.most desc, c.word collate "C" limit top) c;
    exit when is_certain is not false;
    depth := case when depth < {{ 2 ** 20 }} then {{ deepening }} * depth end;
  end loop;
  return query select unnest(words), unnest(counts);
end
$$;

-- For each of `terms`, how many of the rows that `requests` match hold it.
create or replace function sqlir.matches_with_terms(federation sqlir.federation, requests sqlir.request[], terms text[]) returns jsonb
language plpgsql stable as $$
begin
  for place in 1..cardinality(requests) loop
    requests[place].step := 'terms';
    requests[place].terms := terms;
  end loop;
  return (select jsonb_object_agg(t.label, t.count) from (select l.label, sum(l.count) as count from sqlir.labels_in(sqlir.ask(federation, requests)) l group by 1) t);
end
$$;

-- A member's rows may match a word that only another member has, through its stem. So after other words, or with a filter,
-- all members count for every member's completions. That gives bounds, and a search for the best of them has the last word.
create or replace function sqlir.suggest_federated(federation sqlir.federation, prefix text, top bigint, filter jsonb, among jsonb)
returns table (suggestion text, count bigint)
language plpgsql stable as $$
declare
  analyzer constant text := federation.members[1].analyzer;
  stop_words constant text[] := nullif(federation.members[1].stop_words, '{}');
  typed text[];
  head text := '';
  words text[];
  occurrences bigint[];
  term_matches jsonb;
  candidate record;
  matches bigint;
  best sqlir.tally := sqlir.empty_tally(top);
begin
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  end if;
  perform sqlir.check_query(prefix, 'plain', 'or', analyzer);
  typed := sqlir.words_of(sqlir.split_compounds(prefix, analyzer), sqlir.seam(), analyzer);
  if cardinality(typed) > 1 then
    head := left(prefix, (sqlir.typed_words(prefix, analyzer)).starts[cardinality(typed)] - 1);
  end if;
  if top = 0 or head = '' and filter is null and among is null then
    return query select * from sqlir.commonest_completions(federation, prefix, top);
    return;
  end if;

  select array_agg(c.suggestion), array_agg(c.count) into words, occurrences from sqlir.commonest_completions(federation, typed[cardinality(typed)], null) c;
  term_matches := sqlir.matches_with_terms(
    federation, sqlir.matching_requests(federation, 'terms', sqlir.context_of(head, analyzer, stop_words), 'web', 'and', filter, among),
    array(select distinct unnest(sqlir.query_terms(w.word, analyzer, stop_words)) from unnest(words) w (word)));
  for candidate in
    select w.word, case when head = '' then w.occurrences else h.most end as bound
    from unnest(words, occurrences) w (word, occurrences),
      lateral (select min((term_matches -> t.term)::bigint) from unnest(sqlir.query_terms(w.word, analyzer, stop_words)) t (term)) h (most)
    where h.most > 0
    order by bound desc, w.word collate "C"
  loop
    exit when not sqlir.would_enter(best, head || candidate.word, candidate.bound);
    matches := sqlir.count_federated(federation, sqlir.matching_requests(federation, 'count', head || candidate.word, 'web', 'and', filter, among), false);
    continue when matches = 0;
    best := sqlir.with_entry(best, head || candidate.word, case when head = '' then candidate.bound else matches end);
  end loop;
  return query select unnest(best.entries), unnest(best.counts);
end
$$;
