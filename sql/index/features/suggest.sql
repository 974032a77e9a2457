{% import "index/macros.sql" as m with context %}
{% import "index/features/macros.sql" as features with context %}
{# Up to this many matches are read to find the words in them, at about 10 microseconds each. #}
{% set matches_to_read = 3000 %}
-- Completing a word.

-- The `top` commonest words that begin with a folded prefix, judged from each segment's `depth` commonest. Rows that
-- are not exact give only a bound, on one word or on all that were not seen: if there is any, read deeper.
create function {{ ix }}._completions(the_scope {{ scope.type }}, prefix text, past text, top bigint, depth bigint)
returns table (word text, count bigint, is_exact boolean)
language sql stable as {% filter body %}
  with heads as materialized (
    select s.id, h.folded, h.words, h.counts, cardinality(h.words) = depth as is_cut
    from {{ ix }}._segments s,
    lateral (
      select coalesce(array_agg(f.word), '{}') as words, array_agg(f.folded) as folded, array_agg(f.count) as counts
      from (
        select * from {{ ix }}._frequent_words f
        where f.segment = s.id and f.initial = ascii(prefix) and f.folded >= prefix collate "C" and f.folded < past collate "C"
        order by f.place
        limit depth
      ) f
    ) h
    where {{ m.in_scope("s", "the_scope") }}
  ),
  -- No word that a cut segment has not shown is commoner there than the last that it has.
  cut as materialized (select h.id, h.words, h.words[depth] as last, h.counts[depth] as bound from heads h where h.is_cut),
  seen as (
    select unnest(h.folded) as folded, unnest(h.words) as word, unnest(h.counts) as count, h.counts[depth] as bound from heads h where h.is_cut
    union all
    select w.folded, w.word, w.count, 0
    from heads h, lateral (select * from {{ ix }}._stored_words(h.id, prefix, past) where not h.is_cut offset 0) w
    where not sqlir.is_hidden(w.term)
    union all
    select w.folded, w.word, w.count, 0
    from {{ ix }}._unstored_words(the_scope, prefix) w
    where starts_with(w.folded, prefix) and not sqlir.is_hidden(w.term)
  ),
  candidates as (
    select s.word, min(s.folded) as folded, sum(s.count) as count, sum(s.count - s.bound) + (select coalesce(sum(c.bound), 0) from cut c) as most
    from seen s
    where sqlir.is_completion(s.word, prefix, {{ analyzer }})
    group by s.word
    order by most desc, s.word
    limit depth + 1
  ),
  counted as (
    select c.word, c.place <= depth as is_exact,
      case when c.place > depth then c.most else c.count + (
        select coalesce(sum(f.count), 0)
        from cut, lateral (select * from {{ ix }}._stored_forms(cut.id, c.folded) where c.word <> all (cut.words) offset 0) f
        where f.word = c.word and not sqlir.is_hidden(f.term))
      end as count
    from (select c.*, row_number() over (order by c.most desc, c.word) as place from candidates c) c
    union all
    select max(c.last) || ' ', false, sum(c.bound) from cut c
  )
  select c.word, c.count::bigint, c.is_exact from counted c where c.count > 0 order by c.count desc, c.word collate "C" limit top
{% endfilter %};

-- The words that begin with a folded prefix, each with its terms, its occurrences, and a bound on how many of a search's
-- matches hold it. The bound is exact unless `is_rough`: with many matches, counting for every word would cost too much.
create function {{ ix }}._completions_among(q {{ ix }}._search, prefix text)
returns table (word text, terms text[], occurrences bigint, matches bigint, is_rough boolean)
language plpgsql stable set work_mem = '32MB' as {% filter body %}
declare
  total constant bigint := {{ ix }}._count_matches(q);
  ids bigint[];
begin
  if total = 0 then
    return;
  elsif total <= {{ matches_to_read }} then
    ids := array(
      select {{ m.first_id("s.id") }} + unnest(sqlir.to_docs(s.mask)) from unnest(q.segments, q.masks) s (id, mask));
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
    select t.term, count(distinct t.id) as matches
    from (
      select d.id, unnest(sqlir.indexed_terms(d.terms)) as term from {{ ix }}._documents_of(ids) d
      union all
      select -l.ordinality, unnest(sqlir.indexed_terms(l.terms)) from unnest(q.buffered) with ordinality l
    ) t
    where ids is not null and (t.term in (select w.term from words w)) is true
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
  q {{ ix }}._search := {{ ix }}._start({{ m.scope_argument() }});
  words text[];
  head text := '';
  beginning text collate "C";
  depth bigint := 2 * least(top, {{ 2 ** 29 }});
  counts bigint[];
  is_exact boolean;
  context text;
  candidate record;
  matches bigint;
  best sqlir.tally := sqlir.empty_tally(top);
begin
  {{ m.take_language() }}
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
    loop
      select array_agg(c.word), array_agg(c.count), bool_and(c.is_exact) into words, counts, is_exact
      from {{ ix }}._completions(q.scope, beginning, sqlir.past(beginning), top, depth) c;
      exit when is_exact is not false;
      depth := least(depth * 4, {{ 2 ** 30 }});
    end loop;
    return query select unnest(words), unnest(counts);
    return;
  end if;

  -- The words before tell which completions are worth trying. A search for each of those has the last word.
  context := sqlir.context_of(head, {{ analyzer }}, {{ stop_words }});
  q := {{ ix }}._matches(context, 'web', 'and', filter, among, {{ m.scope_argument() }});
  for candidate in
    select c.*, case when head = '' then c.occurrences else c.matches end as bound
    from {{ ix }}._completions_among(q, beginning) c
    order by bound desc, c.word collate "C"
  loop
    exit when not sqlir.would_enter(best, head || candidate.word, candidate.bound);
    if candidate.is_rough and head <> '' then
      continue when not sqlir.would_enter(best, head || candidate.word, {{ ix }}._count_documents(q, candidate.terms) + cardinality(q.buffered));
    end if;
    matches := {{ features.count_rows("head || candidate.word", "'and'") }};
    continue when matches = 0;
    best := sqlir.with_entry(best, head || candidate.word, case when head = '' then candidate.occurrences else matches end);
  end loop;
  return query select unnest(best.entries), unnest(best.counts);
end
{% endfilter %};
{{ m.describe("function", "suggest", "completions of the last word that was typed, which find the most rows") }}
