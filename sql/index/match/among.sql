{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{# Those of `rows`, which must have the alias `r`, whose key is in `among`. Only their keys are hashed, and `among`
   is read once. "is true" keeps each test a hashed subplan: as a join it could become a nested loop. #}
{% macro listed(rows) -%}
{{ rows }}
where ({{ k.as_value("r") }} {{ k.equals }} any (
  select k.key from (select unnest(among) as key) k
  where (k.key {{ k.equals }} any (select {{ k.as_value("r") }} from {{ rows }})) is true)) is true
{%- endmacro %}
{# Microseconds, measured on integer keys: to find a key's document, to find a document's key, and to load the terms' bitmaps. #}
{% set key_lookup = 2.7 %}
{% set document_lookup = 0.7 if key_block else 2.7 %}
{% set bitmap_loading = 2000 %}
-- Keeping the rows whose keys the caller lists.

create function {{ ix }}._apply_among(q {{ ix }}._search, asked sqlir.parsed_query, stats sqlir.statistics, among {{ key_type }}[])
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  lists {{ ix }}._list[];
  ids bigint[];
  docs int[];
  part record;
  -- Else it is quicker to find the key of each document that holds a term of the query.
  looks_up_keys constant boolean := asked.matches_termless
    or cardinality(among) * {{ key_lookup }}::float8 < {{ bitmap_loading }} + sqlir.total(stats.df) * {{ document_lookup }}::float8;
begin
  if cardinality(q.buffered) > 0 then
    q.buffered := array(
      select r from {{ listed("unnest(q.buffered) r") | indent(6) }});
  end if;
  if looks_up_keys then
    ids := array(select id from {{ ix }}._ids_of(among, q.segments));
    for part in select * from sqlir.by_segment(ids, q.segments) loop
      lists[part.place] := row(part.docs)::{{ ix }}._list;
    end loop;
  end if;
  for place in 1..cardinality(q.segments) loop
    if looks_up_keys then
      docs := lists[place].docs;
    else
      docs := sqlir.to_docs(sqlir.narrow(q.masks[place], {{ ix }}._term_bits(q.segments[place], q.sizes[place], asked.terms, 0)));
      docs := array(
        with held as materialized (
          {{ k.keys_of("q.segments[place]", "docs", {"number": "docs"}) | indent(10) }}
        )
        select r.number from {{ listed("held r") | indent(8) }});
    end if;
    q := {{ ix }}._narrow(q, place, null, docs);
  end loop;
  return q;
end
{% endfilter %};

-- Those of a few documents whose keys are in `among`.
create function {{ ix }}._ids_among(buffered {{ ix }}._buffered[], ids bigint[], among {{ key_type }}[]) returns bigint[]
language plpgsql stable as {% filter body %}
begin
  return array(
    with held as materialized (select * from {{ ix }}._with_keys(buffered, ids, null))
    select r.id from {{ listed("held r") | indent(4) }});
end
{% endfilter %};
