{% import "index/macros.sql" as m with context %}
-- The commonest words that begin with some letters, without reading all that do.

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
    from {{ ix }}._unstored_words(the_scope, ' ' || sqlir.holding_pattern(prefix)) w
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

-- The `top` commonest words that begin with a folded prefix, and their occurrences.
create function {{ ix }}._commonest_words(the_scope {{ scope.type }}, prefix text, top bigint, out words text[], out counts bigint[])
language plpgsql stable as {% filter body %}
declare
  depth bigint := 2 * least(top, {{ 2 ** 29 }});
  is_exact boolean;
begin
  if sqlir.is_masked() then
    select array_agg(w.word), array_agg(w.count) into words, counts
    from (
      select w.word collate "C", sum(w.count) as count from {{ ix }}._visible_words_between(the_scope, prefix, sqlir.past(prefix), prefix, coalesce(top, {{ 2 ** 62 }})) w
      group by 1 order by 2 desc, 1 limit top
    ) w;
    return;
  end if;
  loop
    select array_agg(c.word), array_agg(c.count), bool_and(c.is_exact) into words, counts, is_exact
    from {{ ix }}._completions(the_scope, prefix, sqlir.past(prefix), top, depth) c;
    exit when is_exact is not false;
    depth := least(depth * 4, {{ 2 ** 30 }});
  end loop;
end
{% endfilter %};
