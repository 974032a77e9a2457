-- The table `words` of a store. For a segment with a large vocabulary, lists made from it spare searches from reading all of it.

-- The words of one of its blocks. It is inlined.
create or replace function sqlir.block_words(folded text, words text, terms text, counts int[])
returns table (folded text, word text, term text, count int)
language sql immutable parallel safe as $$
  select w.folded, coalesce(w.word, w.folded), w.term, coalesce(w.count, 1)
  from (
    select unnest(string_to_array(folded, ' ')) as folded, unnest(string_to_array(words, ' ', '')) as word,
      unnest(string_to_array(terms, ' ')) as term, unnest(counts) as count
  ) w
$$;

-- A segment's rows of `frequent_words`, for one of `parts` shares of the initials: of the words that begin with each, the
-- commonest sixteenth, but for stop words.
create or replace function sqlir.frequent_words(store regnamespace, the_segment int, part int, parts int)
returns table (segment int, initial int, place int, count int, folded text, word text)
language plpgsql stable as $$
begin
  return query execute format(
    $query$
      select $1, i.initial, w.place::int, w.count, w.folded, w.word
      from (
        select ascii(w.folded) as initial, array_agg(w.count) as counts, array_agg(w.folded) as folded, array_agg(w.word) as words
        from (select b.*, lag(b.last) over (order by b.last) as before from %s.words b where b.segment = $1) b,
          sqlir.block_words(b.folded, b.words, b.terms, b.counts) w
        where (ascii(b.last) %% $3 = $2 or ascii(b.last) is distinct from ascii(b.before))
          and ascii(w.folded) %% $3 = $2 and w.count > 0 and not sqlir.is_hidden(w.term)
        group by 1
      ) i,
      lateral (
        select w.*, row_number() over (rows unbounded preceding) as place
        from (
          select unnest(i.counts) as count, unnest(i.folded) as folded, unnest(i.words) as word order by 1 desc, 3, 2 limit cardinality(i.counts) / 16
        ) w
      ) w
    $query$,
    store)
  using the_segment, part, parts;
end
$$;

-- Its rows of `spellings`, for one of `parts` shares of the words' lengths.
create or replace function sqlir.spellings(store regnamespace, analyzer text, the_segment int, part int, parts int)
returns table (segment int, letters smallint, third smallint, last text, folded text)
language plpgsql stable as $$
begin
  return query execute format(
    $query$
      with spellings as materialized (
        select length(w.folded) as letters, array_agg(w.folded) as words
        from (
          select distinct w.folded
          from (select unnest(string_to_array(b.folded, ' ')) as folded from %s.words b where b.segment = $1) w
          where length(w.folded) %% $3 = $2
        ) w
        where sqlir.has_spelling(w.folded, $4)
        group by 1
      )
      select $1, t.letters::smallint, t.third::smallint, b.last, b.folded
      from (select s.*, third, sqlir.third_offset(s.letters, third) as skipped from spellings s, generate_series(0, 2) third offset 0) t,
      lateral (
        select max(n.turned) as last, string_agg(n.folded, ' ') as folded
        from (
          select w.*, row_number() over (order by w.turned rows unbounded preceding) / {{ block_words }} as block
          from (
            select w.folded, substr(w.folded, t.skipped + 1) || left(w.folded, t.skipped) as turned from (select unnest(t.words) as folded) w
          ) w
        ) n
        group by n.block
      ) b
    $query$,
    store)
  using the_segment, part, parts, analyzer;
end
$$;

-- The segments whose lists are not those of their words. A small one, whose id is odd, has none.
create or replace function sqlir.count_wrong_word_lists(store regnamespace, analyzer text, large_vocabulary int) returns bigint
language plpgsql stable as $$
declare
  wrong bigint;
begin
  execute format(
    $query$
      select count(*)
      from (
        select b.segment, sum(cardinality(b.counts)) > $3 and b.segment & 1 = 0 as has_lists
        from %1$s.words b join %1$s.segments s on s.id = b.segment
        group by b.segment
      ) s
      where (select sum(hashtextextended(l::text, 0)) from %1$s.frequent_words l where l.segment = s.segment)
          is distinct from (select sum(hashtextextended(l::text, 0)) from sqlir.frequent_words($1, s.segment, 0, 1) l where s.has_lists)
        or (select sum(hashtextextended(l::text, 0)) from %1$s.spellings l where l.segment = s.segment)
          is distinct from (select sum(hashtextextended(l::text, 0)) from sqlir.spellings($1, $2, s.segment, 0, 1) l where s.has_lists)
    $query$,
    store)
  into wrong using store, analyzer, large_vocabulary;
  return wrong;
end
$$;
