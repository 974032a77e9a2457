{% import "index/macros.sql" as m with context %}
{% import "index/features/macros.sql" as features with context %}
{% import "index/access/token_macros.sql" as tokens with context %}
{# Among up to this many matches, every word is counted. #}
{% set exact_matches = 3000 %}
-- Completing a word.

-- The words that begin with a folded prefix, each with its terms, its occurrences, and a bound on how many of a search's
-- matches hold it. The bound is exact unless `is_rough`: with many matches, counting for every word would cost too much.
-- Few matches are read, unless the lists of the words' terms cost less.
create function {{ ix }}._completions_among(q {{ ix }}._search, prefix text)
returns table (word text, terms text[], occurrences bigint, matches bigint, is_rough boolean)
language plpgsql stable set work_mem = '32MB' as {% filter body %}
declare
  total constant bigint := {{ ix }}._count_matches(q);
  ids bigint[];
  most_lists float8;
begin
  if total = 0 then
    return;
  elsif total <= {{ exact_matches }} then
    ids := {{ m.ids_in_masks("q.segments", "q.masks") }};
    select sqlir.lists_worth_reading(total, sum(s.bytes::float8), sum(s.size), count(*)) into most_lists
    from {{ ix }}._segments s where s.id = any (q.segments);
  end if;
  return query
  with words as materialized (
    select w.word collate "C", w.term collate "C", sum(w.count) as count
    from {{ ix }}._words_between(q.scope, prefix, sqlir.past(prefix), prefix) w
    where not sqlir.is_hidden(w.term) and sqlir.is_completion(w.word, prefix, {{ analyzer }})
    group by 1, 2
    having sum(w.count) > 0
  ),
  read as (
    select t.term, count(distinct t.id) + sum(t.listed) as matches
    from (
      select sqlir.shared_beginning(min(w.term), max(w.term)) as letters, count(distinct w.term) <= most_lists as is_listed
      from words w having ids is not null and count(*) > 0
    ) b,
    lateral (
      select d.id, t.term, 0 as listed from {{ ix }}._documents_of(ids) d, sqlir.terms_beginning(d.terms, b.letters) t where not b.is_listed
      union all
      select -l.ordinality, t.term, 0 from unnest(q.buffered) with ordinality l, sqlir.terms_beginning(l.terms, b.letters) t
      union all
      select null, w.term, {{ ix }}._count_documents(q, array[w.term]) from words w where b.is_listed group by w.term
      offset 0
    ) t
    where (t.term in (select w.term from words w)) is true
    group by t.term
  )
  select w.word, array_agg(w.term), sum(w.count)::bigint,
    case when ids is null then least(sum(w.of_term), total) else sum(r.matches) end::bigint, ids is null
  -- A full join can only hash or merge.
  from (select w.*, sum(w.count) over (partition by w.term) as of_term from words w) w full join read r on r.term = w.term
  group by w.word
  having ids is null or sum(r.matches) > 0;
end
{% endfilter %};

create or replace function {{ ix }}.suggest(prefix text, top bigint default 10{{ m.scope_parameter() }}, {{ m.row_parameters() }})
returns table (suggestion text, count bigint)
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q {{ ix }}._search;
  words text[];
  head text := '';
  beginning text collate "C";
  context text;
  admitted record;
  required text[] collate "C";
  candidate record;
  counted jsonb := '{}';  -- words may share their terms
  asked sqlir.parsed_query;
  program sqlir.clause[];
  matches bigint;
  best sqlir.tally := sqlir.empty_tally(top);
begin
  {{ m.take_language() }}
  {{ tokens.try_on_behalf("suggest", "prefix, top, filter, among", "counts") | indent(2) }}
  q := {{ ix }}._start({{ m.scope_argument() }});
  if top < 0 then
    perform sqlir.refuse_parameter('top', top::text, '0 or more, or null for all');
  elsif octet_length(prefix) > 1000 then
    perform sqlir.check_query(prefix, 'plain', 'or', {{ analyzer }});
  end if;
  words := sqlir.words_of(sqlir.split_compounds(prefix, {{ analyzer }}), sqlir.seam(), {{ analyzer }});
  if words = '{}' or top = 0 then
    return;
  elsif cardinality(words) > 1 then
    head := left(prefix, (sqlir.typed_words(prefix, {{ analyzer }})).starts[cardinality(words)] - 1);
  end if;
  beginning := sqlir.fold(words[cardinality(words)], {{ analyzer }});

  if head = '' and filter is null and among is null then
    return query select unnest(c.words), unnest(c.counts) from {{ ix }}._commonest_words(q.scope, beginning, top) c;
    return;
  end if;

  -- The words before tell which completions are worth trying. Each is counted among their matches, if it can have no others.
  context := sqlir.context_of(head, {{ analyzer }}, {{ stop_words }});
  admitted := {{ ix }}._boolean_search(context, 'web', 'and', filter, among, {{ m.scope_argument() }});
  q := {{ ix }}._restrict(admitted.q, admitted.program);
  required := case context when '*' then '{}' else sqlir.conjunction(admitted.program) end;
  for candidate in
    select c.*, case when head = '' then c.occurrences else c.matches end as bound
    from {{ ix }}._completions_among(q, beginning) c
    order by bound desc, c.word collate "C"
  loop
    exit when not sqlir.would_enter(best, head || candidate.word, candidate.bound);
    matches := case when not candidate.is_rough then candidate.matches end;
    if candidate.is_rough and head <> '' then
      matches := coalesce((counted -> candidate.terms::text)::bigint, {{ ix }}._count_documents(q, candidate.terms));
      counted := counted || jsonb_build_object(candidate.terms::text, matches);
      continue when not sqlir.would_enter(best, head || candidate.word, matches + cardinality(q.buffered));
    end if;
    asked := {{ ix }}._read_query(q, head || candidate.word, 'web', 'and');
    program := coalesce(asked.program, sqlir.any_term(asked));
    if matches is not null and sqlir.adds_one_term(program, required, candidate.terms) then
      matches := matches + case when candidate.is_rough then cardinality(({{ ix }}._admit(q, program, null)).buffered) else 0 end;
    elsif sqlir.requires_all(program, required) then
      matches := {{ ix }}._count_matches({{ ix }}._restrict({{ ix }}._admit(q, program, null), program));
    else
      matches := {{ features.count_rows("head || candidate.word", "'and'") }};
    end if;
    continue when matches = 0;
    best := sqlir.with_entry(best, head || candidate.word, case when head = '' then candidate.occurrences else matches end);
  end loop;
  return query select unnest(best.entries), unnest(best.counts);
end
{% endfilter %};
{{ m.describe("function", "suggest", "completions of the last word that was typed, which find the most rows") }}
