{% import "index/macros.sql" as m with context %}
{% import "index/features/reports/macros.sql" as t with context %}
{# IS TRUE makes it a probe of one hash table, never a join. #}
{% macro is_one_of(term, terms) -%}
{{ term }} in (select unnest({{ terms }})) is true
{%- endmacro %}
-- The commonest written form of each of the distinct `terms` in the pools' rows. Of equals, the first.
--
-- The index counts words by segment, not by row. That settles it where the pools hold every row, and for a term that
-- is always written one way. For the other terms, the rows that hold them are analysed again.
create function {{ ix }}._written_words(r {{ ix }}._report, p {{ ix }}._pools, terms text[])
returns table (term text, word text)
language plpgsql stable
{{ t.settings() }}
as {% filter body %}
declare
  unsettled text[] := terms;
  settled text[];
  words text[];
  holders {{ key_type }}[];
begin
  if p.owners is not null then
    select array_agg(w.term) filter (where w.is_settled), array_agg(w.word) filter (where w.is_settled),
      array_agg(w.term) filter (where not w.is_settled)
    into settled, words, unsettled
    from (
      select w.term, (array_agg(w.word order by w.count desc, w.word))[1] as word, p.is_whole or count(*) = 1 as is_settled
      from (
        select w.term, w.word collate "C", sum(w.count) as count
        from (
          select unnest(string_to_array(b.words, ' ')) as word, unnest(string_to_array(b.terms, ' ')) as term, unnest(b.counts) as count
          from unnest(r.segments) s (id),
          lateral (select * from {{ ix }}._words b where b.segment = s.id offset 0) b
          where exists (select from (select unnest(string_to_array(b.terms, ' ')) as term) o where {{ is_one_of("o.term", "_written_words.terms") }})
          union all
          select unnest(sqlir.tokens(l.words)), unnest(sqlir.tokens(l.terms)), l.sign
          from {{ ix }}._pending l
          where {{ m.in_scope("l", "r.scope") }}
        ) w
        where {{ is_one_of("w.term", "_written_words.terms") }}
        group by 1, 2
        having sum(w.count) > 0
      ) w
      group by w.term
    ) w;
    return query select * from unnest(settled, words);
  end if;
  if coalesce(unsettled, '{}') = '{}' then
    return;
  end if;

  holders := array(
    select {{ t.key_of("d") }}
    from (
      select distinct {{ m.first_id("s.id") }} + h.doc as id
      from {{ t.lists("unsettled") | indent(8) }},
      lateral (select unnest(l.repeated || l.once) as doc) h
      where p.owners is not null and p.owners[s.shift + h.doc] > 0
    ) h,
    lateral (select * from {{ ix }}._documents d where d.id = h.id offset 0) d
    union all
    select {{ t.key_of("o") }}
    from (select {{ m.each(keys, "d.@") }}, unnest(sqlir.tokens(d.terms)) as term from unnest(p.members) d) o
    where {{ is_one_of("o.term", "unsettled") }}
    group by {{ m.each(keys, "o.@") }});

  return query execute
    'with holders as (' || {{ ix }}._rows_query(r, '{}', cardinality(holders)) || {% filter body %}
    ),
    batches as (
      select array_agg(f.content) as contents
      from (
        select f.content, sum(octet_length(f.content)) over (rows unbounded preceding) / {{ batch_bytes }} as batch
        from (select unnest(array[{{ m.each(fields, "h.field_@") }}]) as content from holders h where h.is_listed) f
      ) f
      group by f.batch
    ),
    written as (
      select unnest(sqlir.tokens(a.terms)) collate "C" as term, unnest(sqlir.tokens(a.words)) collate "C" as word
      from batches b, sqlir.analyze(b.contents, {{ analyzer }}, {{ stop_words }}) a
    )
    select distinct on (w.term) w.term, w.word
    from written w
    where w.term = any ($3)
    group by w.term, w.word
    order by w.term, count(*) desc, w.word
{% endfilter %}
    using r.scope, holders, unsettled;
end
{% endfilter %};
