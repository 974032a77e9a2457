{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{# To find a word, so many documents are read first, and then so many times more. #}
{% set first_portion, portion_growth = 16, 4 %}
-- Words under a mask of the visible documents: see match/visible.sql. The index knows how often a word occurs in all rows,
-- and which documents hold its term, but not which hold the word. Where that leaves a doubt, the source's rows decide.

-- How often the `wanted` words occur in some documents of `q`, as sqlir.count_in_pieces gives it.
create function {{ ix }}._read_words(q {{ ix }}._search, ids bigint[], wanted sqlir.word_count[]) returns jsonb
language plpgsql stable set work_mem = '32MB' as {% filter body %}
declare
  buffered constant {{ ix }}._buffered[] := q.buffered;
  pattern constant text := sqlir.piece_pattern(wanted);
begin
  return (
    select sqlir.count_in_pieces(array_agg(p.piece), array_agg(p.count), {{ "array_agg(p.language)" if index.language_column else "null" }}, {{ analyzer }}, {{ stop_words }})
    from (
      select (regexp_matches(concat_ws(' '
        {%- for field in index.fields %}, {{ "s.field_%d" % loop.index if field.kind == "text" else "replace(s.field_%d, sqlir.value_separator(), ' ')" % loop.index }}{% endfor %}) collate "C", pattern, 'gi'))[1] as piece,
        {{ "s.language, " if index.language_column }}count(*)
      from {{ ix }}._with_many_keys(buffered, ids, null) k, lateral (select * from {{ ix }}._source s where {{ m.same_key("s", "k") }} limit 1) s
      group by 1{{ ", 2" if index.language_column }}
    ) p);
end
{% endfilter %};

-- Those of `listed` that occur in the `visible` rows. With `needs_counts` each has its count there. Else each has 1, and the
-- reading stops once a word is found.
--
-- `listed` has the counts in all rows. The caller has lifted the mask to get those, and this function puts it back.
create function {{ ix }}._visible_words(the_scope {{ scope.type }}, visible text, listed sqlir.word_count[], needs_counts boolean)
returns setof sqlir.word_count
language plpgsql stable as {% filter body %}
declare
  asked sqlir.parsed_query := sqlir.clause_for_each(listed);
  whole record;
  part record;
  q {{ ix }}._search;
  sorted record;
  masks varbit[];
  docs int[];
  ids bigint[];
  portion bigint := case when not needs_counts then {{ first_portion }} end;
begin
  if asked.terms is not null then
    perform sqlir.unmask();
    asked.matches_termless := true;
    whole := {{ ix }}._collect_statistics({{ ix }}._start(the_scope), asked);
    asked.matches_termless := false;
    part := {{ ix }}._keep_visible(whole.q, asked, true, visible::jsonb || '{"needs": ["cf"]}');
    sorted := sqlir.sort_out_words(listed, (whole.stats).cf, (part.stats).cf, needs_counts);
    return query select * from unnest(sorted.known);
    listed := sorted.doubtful;
    q := part.q;
    masks := q.masks;
    if sorted.are_fewer_hidden then  -- Read the hidden rows, and subtract.
      masks := array(select sqlir.narrow(unnest((whole.q).masks), ~unnest(masks)));
      q.buffered := array(select l from unnest((whole.q).buffered) l where l.id not in (select b.id from unnest(q.buffered) b));
    end if;
    ids := array(select -generate_series(1, cardinality(q.buffered)));
  end if;
  while listed <> '{}' loop
    asked := sqlir.clause_for_each(listed);
    for place in 1..cardinality(q.segments) loop
      docs := sqlir.first_docs(masks[place] & {{ ix }}._term_bits(q.segments[place], q.sizes[place], asked.terms, 0), coalesce(portion, q.sizes[place]));
      ids := ids || {{ m.ids_of("q.segments[place]", "docs") }};
      masks[place] := case when not needs_counts then sqlir.without(masks[place], docs, q.sizes[place]) end;
    end loop;
    part := sqlir.take_found_words(listed, {{ ix }}._read_words(q, ids, listed), needs_counts, sorted.are_fewer_hidden);
    return query select * from unnest(part.known);
    exit when needs_counts or ids = '{}';
    listed := part.doubtful;
    ids := '{}';
    portion := {{ portion_growth }} * portion;
  end loop;
  perform sqlir.mask(visible);
end
{% endfilter %};

-- What _words_between gives under a mask: words, whole values and languages, but no stop words. With a `top`, it gives only
-- some completions of `low`, among which are the `top` commonest.
create function {{ ix }}._visible_words_between(the_scope {{ scope.type }}, low text, high text, holding text, top bigint default null)
returns table (folded text, word text, term text, count int)
language plpgsql stable as {% filter body %}
declare
  visible constant text := sqlir.unmask();
  listed constant sqlir.word_count[] := array(
    select row(w.word, w.term, sum(w.count))::sqlir.word_count
    from {{ ix }}._words_between(the_scope, low, high, holding) w
    -- Whole values and languages begin with a control character.
    where w.word collate "C" < '!' or not sqlir.is_hidden(w.term) and (top is null or sqlir.is_completion(w.word, low, {{ analyzer }}))
    group by w.word, w.term
    having sum(w.count) > 0);
  counted sqlir.word_count[] := '{}';
  wanted sqlir.word_count[];
begin
  for round in 1..2 loop
    wanted := sqlir.words_to_count(listed, counted, top, round);
    counted := counted || array(select w from {{ ix }}._visible_words(the_scope, visible, wanted, true) w);
  end loop;
  return query select {{ v.fold("w") }}, w.word, w.term, w.count::int from unnest(counted) w;
end
{% endfilter %};
