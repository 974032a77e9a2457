{% import "runtime/reports/macros.sql" as t with context %}
-- A user's table of terms and categories. An entry stands for its words as the index analyses them, and for itself,
-- since a stem need not be its own stem. `phrase` has a space before and after each term, and a stop word is empty.
create or replace function sqlir.read_lexicon(r sqlir.report, lexicon regclass) returns table (phrase text, category text)
language plpgsql stable as $$
begin
  if (select count(*) from pg_catalog.pg_attribute a where a.attrelid = lexicon and a.attname in ('term', 'category')) < 2 then
    perform sqlir.refuse_parameter('lexicon', lexicon::text, 'a table or view with the columns term and category');
  end if;
  return query execute format(
    $query$
      select distinct ' ' || f.phrase || ' ', e.category collate "C"
      from (select l.term::text, l.category::text from %s l) e,
        sqlir.analyze(array[e.term], $1, $2) a,
        lateral (values (btrim(a.terms) collate "C"), (btrim(e.term))) f (phrase)
      where f.phrase <> '' and e.category is not null
    $query$, lexicon)
  using r.analyzer, r.stop_words;
end
$$;

-- For each selected sentence that holds an entry, the category of the first; of those that start there, the longest.
create or replace function sqlir.categorize(r sqlir.report, lexicon regclass, sentences sqlir.sentence[], has_own_text boolean)
returns table (place bigint, category text)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as $$
begin
  if lexicon is null then
    return;
  end if;
  return query
  with entries as (
    select e.phrase collate "C", e.category, split_part(e.phrase, ' ', 2) collate "C" as first_term
    from sqlir.read_lexicon(r, lexicon) e
  ),
  searched as materialized (
    select s.place, case
      when has_own_text then (select ' ' || a.terms || ' ' from sqlir.analyze(array[s.lexicon_on], r.analyzer, r.stop_words) a) collate "C"
      else sqlir.blank_hidden(s.terms)
    end as terms
    from unnest(sentences) s
    where s.is_selected
  ),
  suggested as (
    select distinct o.place, e.phrase, e.category
    from (select s.place, unnest(sqlir.tokens(s.terms)) as term from searched s) o
    join entries e on e.first_term = o.term
  )
  select distinct on (s.place) s.place, e.category
  from suggested e join searched s on s.place = e.place
  where strpos(s.terms, e.phrase) > 0
  order by s.place, strpos(s.terms, e.phrase), length(e.phrase) desc, e.category collate "C";
end
$$;
