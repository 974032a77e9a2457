{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
-- From rows that are sentences to scored passages.

-- A sentence of some passage. Sentences that follow each other in one text have the same `run`, and rising places.
create type {{ ix }}._sentence as (
  place bigint,
  run bigint,
  pool int,
  group_key text,
  {{ m.declare(keys) }},
  is_selected boolean,
  terms text collate "C",
  text text,
  label boolean,
  category text,
  lexicon_on text
);

-- How a report finds its passages, and which further columns of the source it reads.
create type {{ ix }}._selection as (
  group_by text,
  order_by text,
  text_by text,
  selected text,
  among {{ key_type }}[],
  neighbours int,
  label text,
  category text,
  lexicon_on text,
  show text,
  has_text boolean
);

-- The expression, over a row `s` of _rows_query, for a sentence's text where the caller names no column for it.
create function {{ ix }}._default_text(r {{ ix }}._report, out expression text, out columns jsonb)
language plpgsql stable as {% filter body %}
declare
  parts text[] := array[{{ m.each(fields, "'s.field_@'") }}];
begin
  columns := '{}';
{% for field in index.fields if index.segmenter and field.expression %}
{% set n = index.fields.index(field) + 1 %}
  -- A segmented field is named like the column that has its text as written.
  if exists (select from pg_catalog.pg_attribute a where a.attrelid = r.source and a.attname = {{ field.name | literal }}) then
    columns := columns || jsonb_build_object('written_{{ n }}', {{ field.name | literal }});
    parts[{{ n }}] := 's.written_{{ n }}';
  end if;
{% endfor %}
  expression := format('replace(concat_ws('' '', %s), sqlir.value_separator(), '' '')', array_to_string(parts, ', '));
end
{% endfilter %};

-- Each sentence once, in no order.
create function {{ ix }}._sentences(r {{ ix }}._report, asked {{ ix }}._selection) returns setof {{ ix }}._sentence
language plpgsql stable
{{ t.settings() }}
as {% filter body %}
declare
  columns jsonb := jsonb_build_object('group_by', asked.group_by, 'order_by', asked.order_by) || jsonb_strip_nulls(
    jsonb_build_object({{ m.each(["text_by", "selected", "label", "category", "lexicon_on", "show"], "'@', asked.@") }}));
  grouping constant text := {{ ix }}._grouping(r, asked.group_by, 'group_by');
  flag text;
  shown text := case when asked.has_text then 's.show::text' else 'null::text' end;
  default_text record;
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
  if asked.has_text and asked.show is null then
    default_text := {{ ix }}._default_text(r);
    shown := default_text.expression;
    columns := columns || default_text.columns;
  end if;

  -- Unlisted rows are needed as neighbours, so the list is said to be long.
  return query execute format(
    'with given as (select s.scope, {{ m.each(keys, "s.@") }}, s.%s as value, s.order_by, %s as text_by, s.is_listed and %s as is_selected, '
      '%s as text, %s as label, %s::text as category, %s::text as lexicon_on from (%s) s),',
    grouping,
    case when columns ? 'text_by' then 's.' || {{ ix }}._grouping(r, asked.text_by, 'text_by') else 'true' end,
    case when columns ? 'selected' then 's.selected is true' else 'true' end,
    shown,
    case when columns ? 'label' then 's.label::boolean' else 'null::boolean' end,
    case when columns ? 'category' then 's.category' else 'null' end,
    case when columns ? 'lexicon_on' then 's.lexicon_on' else 'null' end,
    {{ ix }}._rows_query(r, columns, case when asked.among is not null then 2147483647 end)) || {% filter body %}
    numbered as (
      select g.*, dense_rank() over by_group as pool, first_value(g.value::text) over one_group as group_key,
        row_number() over in_order as place,
        -- A sentence without a text or a position has no known neighbours.
        case when num_nulls(g.text_by, g.order_by) = 0 then dense_rank() over by_text else -row_number() over in_order end as run
      from given g
      where num_nulls(g.value) = 0
      window in_order as (order by g.value, g.text_by, g.order_by, {{ m.each(keys, "g.@") }}),
        by_text as (order by g.value, g.text_by), by_group as (order by g.value), one_group as (partition by g.value)
    ),
    in_passages as materialized (
      select * from (select n.*, bool_or(n.is_selected) over {{ t.passage("n", "$6") }} as is_needed from numbered n) n
      where n.is_needed
    )
    select s.place, s.run, s.pool::int, s.group_key, {{ m.each(keys, "s.@") }}, s.is_selected, s.terms, s.text, s.label, s.category,
      s.lexicon_on
    from (
      {{ t.stored_rows("in_passages") | indent(6) }}
      union all
      {{ t.buffered_rows("in_passages") | indent(6) }}
    ) s
{% endfilter %}
    using {{ t.arguments("asked.among") }}, asked.neighbours;
end
{% endfilter %};

-- The best keyword of each passage that has one, by the place of its selected sentence. Of equals, the first term.
create function {{ ix }}._score_passages(
  r {{ ix }}._report, p {{ ix }}._pools, sentences {{ ix }}._sentence[], neighbours int, method text, top_keywords bigint
) returns table (place bigint, term text, score float8)
language plpgsql stable
{{ t.settings(nested_loops="off") }}
as {% filter body %}
begin
  return query
  with placed as materialized (
    -- Method A has pools only for the groups that have a passage.
    select s.place, s.run, s.is_selected, s.terms, case method when 'A' then dense_rank() over (order by s.pool) else s.pool end as pool
    from unnest(sentences) s
  ),
  occurrences as not materialized (select s.place, s.pool, unnest(sqlir.tokens(s.terms)) as term from placed s),
  keywords as materialized (
    select k.*, row_number() over (order by k.score desc, k.term) as rank
    from {{ ix }}._best_terms(r, p, top_keywords, case
      when method = 'B' and top_keywords is null then array(select distinct o.term from occurrences o)
    end) k
  ),
  sentence_best as (
    select o.place, min(k.rank) as rank from occurrences o join keywords k on k.pool = o.pool and k.term = o.term group by o.place
  ),
  passage_best as (
    select s.place, s.is_selected, min(b.rank) over {{ t.passage("s", "neighbours") }} as rank
    from placed s left join sentence_best b on b.place = s.place
  )
  select b.place, k.term, k.score from passage_best b join keywords k on k.rank = b.rank where b.is_selected;
end
{% endfilter %};

-- The rows from which a method takes its keyword statistics.
create function {{ ix }}._method_pools(r {{ ix }}._report, group_by text, sentences {{ ix }}._sentence[], method text)
returns {{ ix }}._pools
language sql stable as {% filter body %}
  select {{ ix }}._pool(r, group_by, case method when 'A' then array(select {{ t.key_of("s") }} from unnest(sentences) s) end)
{% endfilter %};
