{% import "runtime/reports/macros.sql" as t with context %}
-- From rows that are sentences to scored passages.

-- Each sentence once, in no order.
create or replace function sqlir.read_sentences(r sqlir.report, scope anyelement, among anycompatiblearray, asked sqlir.passage_selection)
returns setof sqlir.sentence
language plpgsql stable
{{ t.settings() }}
as $$
declare
  columns jsonb := jsonb_build_object('group_by', asked.group_by, 'order_by', asked.order_by)
    || jsonb_strip_nulls(to_jsonb(asked) - '{neighbours,written_columns}'::text[]);
  group_value constant text := sqlir.grouping_expression(r, asked.group_by, 'group_by');
  flag text;
  texts text[] := (r.sql).fields;
begin
  {{ t.check_parameter("neighbours", reports.neighbours, "asked.neighbours") | indent(2) }}
  if not sqlir.has_order(sqlir.column_type(r.source, asked.order_by, 'order_by')) then
    perform sqlir.refuse_parameter('order_by', quote_literal(asked.order_by), 'a column whose values have an order');
  end if;
  foreach flag in array array['selected', 'label'] loop
    continue when not columns ? flag;
    if sqlir.column_type(r.source, columns ->> flag, flag) <> 'boolean'::regtype then
      perform sqlir.refuse_parameter(flag, quote_literal(columns ->> flag), 'a boolean column');
    end if;
  end loop;
  for field in 1..cardinality(texts) loop
    continue when not exists (
      select from pg_catalog.pg_attribute a where a.attrelid = r.source and a.attname = asked.written_columns[field]);
    columns := columns || jsonb_build_object('written_' || field, asked.written_columns[field]);
    texts[field] := 's.written_' || field;
  end loop;

  return query execute format(
    $query$
      with given as (
        select s.scope, %1$s, %2$s as value, s.order_by, %3$s as text_by, s.is_listed and %4$s as is_selected, %5$s as text,
          %6$s::boolean as label, %7$s::text as category, %8$s::text as lexicon_on
        from (%9$s) s
      ),
      numbered as (
        select s.*, dense_rank() over by_group as group_number, first_value(s.value::text) over one_group as group_key,
          row_number() over in_order as place,
          -- A sentence without a text or a position has no known neighbours.
          case when num_nulls(s.text_by, s.order_by) = 0 then dense_rank() over by_text else -row_number() over in_order end as run
        from given s
        where num_nulls(s.value) = 0
        window in_order as (order by s.value, s.text_by, s.order_by, %1$s),
          by_text as (order by s.value, s.text_by), by_group as (order by s.value), one_group as (partition by s.value)
      ),
      in_passages as materialized (
        select * from (select n.*, bool_or(n.is_selected) over {{ t.passage("n", "$4") }} as is_needed from numbered n) n
        where n.is_needed
      )
      select s.place, s.run, s.group_number::int, s.group_key, %10$s, s.is_selected, s.terms, s.text, s.label, s.category, s.lexicon_on
      from (%11$s union all %12$s) s
    $query$,
    (r.sql).key_columns,
    group_value,
    case when columns ? 'text_by' then sqlir.grouping_expression(r, asked.text_by, 'text_by') else 'true' end,
    case when columns ? 'selected' then 's.selected is true' else 'true' end,
    case
      when asked.written_columns is null then 'null::text'
      when columns ? 'show' then 's.show::text'
      else format('replace(concat_ws('' '', %s), sqlir.value_separator(), '' '')', array_to_string(texts, ', '))
    end,
    case when columns ? 'label' then 's.label' else 'null' end,
    case when columns ? 'category' then 's.category' else 'null' end,
    case when columns ? 'lexicon_on' then 's.lexicon_on' else 'null' end,
    -- Unlisted rows are needed as neighbours, so the list is said to be long.
    sqlir.rows_query(r, columns, case when among is not null then {{ 2 ** 31 - 1 }} end),
    (r.sql).key_json,
    sqlir.stored_rows_query(r, 'in_passages'),
    sqlir.unstored_rows_query(r, 'in_passages'))
  using scope, among, r, asked.neighbours;
end
$$;

-- The rows from which a method takes its keyword statistics: under A those of the passages, under B all.
create or replace function sqlir.method_groups(
  r sqlir.report, scope anyelement, sample anycompatiblearray, group_by text, sentences sqlir.sentence[], method text
) returns sqlir.group_documents
language sql stable as $$
  select sqlir.gather_groups(
    r, scope, case method when 'A' then sqlir.typed_keys(r, array(select s.key from unnest(sentences) s), sample) end, group_by)
$$;

-- The best keyword of each passage that has one, by the place of its selected sentence. Of equals, the first term.
create or replace function sqlir.score_passages(
  r sqlir.report, g sqlir.group_documents, sentences sqlir.sentence[], neighbours int, method text, top_keywords bigint
) returns table (place bigint, term text, score float8)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as $$
begin
  return query
  with placed as materialized (
    -- Method A numbers only the groups that have a passage.
    select s.place, s.run, s.is_selected, s.terms,
      case method when 'A' then dense_rank() over (order by s.group_number) else s.group_number end as group_number
    from unnest(sentences) s
  ),
  occurrences as not materialized (select s.place, s.group_number, unnest(sqlir.tokens(s.terms)) as term from placed s),
  keywords as materialized (
    select k.*, row_number() over (order by k.score desc, k.term) as rank
    from sqlir.best_terms(r, g, top_keywords, case
      when method = 'B' and top_keywords is null then array(select distinct o.term from occurrences o)
    end) k
  ),
  sentence_best as (
    select o.place, min(k.rank) as rank
    from occurrences o join keywords k on k.group_number = o.group_number and k.term = o.term
    group by o.place
  ),
  passage_best as (
    select s.place, s.is_selected, min(b.rank) over {{ t.passage("s", "neighbours") }} as rank
    from placed s left join sentence_best b on b.place = s.place
  )
  select b.place, k.term, k.score from passage_best b join keywords k on k.rank = b.rank where b.is_selected;
end
$$;
