{% import "runtime/reports/macros.sql" as t with context %}
create or replace function sqlir.passages(
  r sqlir.report, scope anyelement, among anycompatiblearray, asked sqlir.passage_selection,
  method text, top bigint, lexicon regclass, fallback text, top_keywords bigint
) returns table (
  group_key text, category text, category_rank bigint, rank bigint, keyword text, word text, score float8, key jsonb,
  text text, label boolean
)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as $$
declare
  sentences sqlir.sentence[];
  g sqlir.group_documents;
begin
  {{ t.check_parameter("method", reports.method) | indent(2) }}
  {{ t.check_top("top") | indent(2) }}
  {{ t.check_top("top_keywords") | indent(2) }}
  if asked.lexicon_on is not null and lexicon is null then
    perform sqlir.refuse_parameter('lexicon', null, 'a table of terms and categories, since lexicon_on is given');
  end if;
  sentences := array(select s from sqlir.read_sentences(r, scope, among, asked) s);
  g := sqlir.method_groups(r, scope, among, asked.group_by, sentences, method);

  return query
  with joined as (
    select s.*, string_agg(nullif(s.text, ''), ' ') over {{ t.passage("s", "asked.neighbours") }} as passage
    from unnest(sentences) s
  ),
  scored as (
    select s.group_number, s.group_key, s.place, s.key, s.passage, s.label, k.term, k.score,
      coalesce(s.category, l.category, fallback) collate "C" as category
    from joined s
    left join sqlir.score_passages(r, g, sentences, asked.neighbours, method, top_keywords) k on k.place = s.place
    left join sqlir.categorize(r, lexicon, sentences, asked.lexicon_on is not null) l on l.place = s.place
    where s.is_selected
  ),
  listed as materialized (
    select * from (
      select s.*, row_number() over in_category as rank, first_value(s.score) over in_category as best
      from scored s
      window in_category as (partition by s.group_number, s.category order by s.score desc nulls last, s.place)
    ) s
    where top is null or s.rank <= top
  )
  select s.group_key, s.category, dense_rank() over (partition by s.group_number order by s.best desc nulls last, s.category),
    s.rank, s.term, w.word, s.score, s.key, s.passage, s.label
  from listed s
  left join sqlir.commonest_words(r, scope, among, g, array(select distinct s.term from listed s where s.term is not null)) w
    on w.term = s.term
  order by s.group_number, 3, s.rank;
end
$$;
