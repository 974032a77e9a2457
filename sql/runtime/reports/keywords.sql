{% import "runtime/reports/macros.sql" as t with context %}
-- The commonest written form of each of the distinct `terms` in the groups' rows. Of equals, the first. `sample` only
-- gives the type of a list of keys.
--
-- The index counts words by segment, not by row. That settles it where the groups hold every row, and for a term that
-- is always written one way. For the other terms, the rows that hold them are analysed again.
create or replace function sqlir.commonest_words(
  r sqlir.report, scope anyelement, sample anycompatiblearray, g sqlir.group_documents, terms text[]
) returns table (term text, word text)
language plpgsql stable
{{ t.settings() }}
as $$
declare
  unsettled text[] := terms;
  settled text[];
  words text[];
  keys jsonb[];
begin
  if g.stored_groups is not null then
    execute format(
      $query$
        select array_agg(w.term) filter (where w.is_settled), array_agg(w.word) filter (where w.is_settled),
          array_agg(w.term) filter (where not w.is_settled)
        from (
          select w.term, (array_agg(w.word order by w.count desc, w.word))[1] as word, $4 or count(*) = 1 as is_settled
          from (
            select w.term, w.word collate "C", sum(w.count) as count from %I._word_counts($1, $2, $3) w
            group by 1, 2
            having sum(w.count) > 0
          ) w
          group by w.term
        ) w
      $query$, r.index_name)
    into settled, words, unsettled using r, scope, terms, g.is_whole;
    return query select * from unnest(settled, words);
  end if;
  if coalesce(unsettled, '{}') = '{}' then
    return;
  end if;

  execute format(
    $query$
      select array(
        select * from %I._keys_with_terms($1, $2, $3) where $2 is not null
        union all
        select distinct m.key
        from (select m.key, unnest(sqlir.tokens(m.terms)) as term from unnest($4) m) m
        where m.term in (select unnest($3)) is true)
    $query$, r.index_name)
  into keys using r, g.stored_groups, unsettled, g.members;

  return query execute format(
    $query$
      with batches as (
        select array_agg(f.content) as contents
        from (
          select f.content, sum(octet_length(f.content)) over (rows unbounded preceding) / {{ batch_bytes }} as batch
          from (select unnest(array[%1$s]) as content from (%2$s) s where s.is_listed) f
        ) f
        group by f.batch
      ),
      written as (
        select unnest(sqlir.tokens(a.terms)) collate "C" as term, unnest(sqlir.tokens(a.words)) collate "C" as word
        from batches b, sqlir.analyze(b.contents, ($4).analyzer, ($4).stop_words) a
      )
      select distinct on (w.term) w.term, w.word
      from written w
      where w.term = any ($3)
      group by w.term, w.word
      order by w.term, count(*) desc, w.word
    $query$, array_to_string((r.sql).fields, ', '), sqlir.rows_query(r, '{}', cardinality(keys)))
  using scope, sqlir.typed_keys(r, keys, sample), unsettled, r;
end
$$;

create or replace function sqlir.keywords(r sqlir.report, scope anyelement, among anycompatiblearray, group_by text, top bigint)
returns table (group_key text, term text, word text, tf bigint, score float8)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as $$
declare
  g sqlir.group_documents;
begin
  {{ t.check_top("top") | indent(2) }}
  g := sqlir.gather_groups(r, scope, among, group_by);
  return query
  with best as materialized (select * from sqlir.best_terms(r, g, top))
  select n.name, k.term, w.word, k.tf, k.score
  from best k
  join unnest(g.names) with ordinality n (name, group_number) on n.group_number = k.group_number
  left join sqlir.commonest_words(r, scope, among, g, array(select distinct k.term from best k)) w on w.term = k.term
  order by k.group_number, k.score desc, k.term;
end
$$;
