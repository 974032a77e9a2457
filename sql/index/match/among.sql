{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% set equals = "=" if composite_key else keys.key_1.equals %}
{# Without coalesce, the parser would compare a row with a subquery column by column. #}
{% macro key_of(row) -%}
{{ "coalesce(row(" ~ m.each(keys, row ~ ".@") ~ ")::" ~ key_type ~ ")" if composite_key else row ~ ".key_1" }}
{%- endmacro %}
{# Those of `rows`, which must have the alias `r`, whose key is in `among`. Only their keys are hashed, and `among`
   is read once. "is true" keeps each test a hashed subplan: as a join it could become a nested loop. #}
{% macro listed(rows) -%}
{{ rows }}
where ({{ key_of("r") }} {{ equals }} any (
  select k.key from (select unnest(among) as key) k
  where (k.key {{ equals }} any (select {{ key_of("r") }} from {{ rows }})) is true)) is true
{%- endmacro %}
-- Narrows a search to the rows whose keys the caller lists.

create function {{ ix }}._apply_among(q {{ ix }}._search, among {{ key_type }}[]) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  holders int[];
  kept record;
  untouched int[] := q.segments;
  the_segment int;
begin
  if cardinality(q.buffered) > 0 then
    q.buffered := array(
      select r from {{ listed("unnest(q.buffered) r") | indent(6) }});
  end if;

  -- In microseconds: looking up each key, against finding the key of each document that holds a term of the query.
  if q.matches_termless or cardinality(among) * 2.7::float8 < 2000 + sqlir.total(q.df) * {{ 0.7 if key_block else 2.7 }}::float8 then
    for kept in
      select {{ m.segment_of("d.id") }} as segment, array_agg({{ m.doc_of("d.id") }}) as docs
{% if composite_key or equals != "=" %}
      from (select unnest(among) as key) k,
      lateral (select d.id from {{ ix }}._documents d where {{ m.has_key("d", "k.key") }} offset 0) d
{% else %}
      from {{ ix }}._documents d where d.key_1 = any (among)
{% endif %}
      group by 1
    loop
      continue when kept.segment <> all (untouched);  -- It is of another scope.
      untouched := array_remove(untouched, kept.segment);
      q := {{ ix }}._narrow(q, array_position(q.segments, kept.segment), null, kept.docs);
    end loop;
    foreach the_segment in array untouched loop
      q := {{ ix }}._narrow(q, array_position(q.segments, the_segment), null, null);
    end loop;
    return q;
  end if;

  for place in 1..cardinality(q.segments) loop
    holders := sqlir.to_docs(sqlir.narrow(q.masks[place], {{ ix }}._term_bits(q.segments[place], q.sizes[place], q.terms, 0)));
    holders := array(
      with held as materialized (
        {{ k.keys_of("q.segments[place]", "holders", {"number": "holders"}) | indent(8) }}
      )
      select r.number from {{ listed("held r") | indent(6) }});
    q := {{ ix }}._narrow(q, place, null, holders);
  end loop;
  return q;
end
{% endfilter %};

-- Where `among` holds much of the table, it is quicker to rank without it, somewhat deeper than `top`, and to check
-- the keys of those few rows. These are the depths to try; null if there are none that could pay.
create function {{ ix }}._trial_depths(q {{ ix }}._search, keys int, top bigint) returns bigint[]
language plpgsql stable as {% filter body %}
declare
  -- If the keys have nothing to do with the scores, this is deep enough nearly always.
  depth float8 := (top + 3 * sqrt(top::float8) + 3) * greatest(q.documents / greatest(keys, 1), 1);
  depths bigint[];
begin
  -- A place in a ranking costs about as much as looking up 5 keys.
  while depth * 5 < keys loop
    depths := array_append(depths, depth::bigint);
    depth := depth * {{ deepening }};
  end loop;
  return depths;
end
{% endfilter %};

-- The best `top` of `among`, given a ranking that was cut at `depth`. Null if they may lie beyond the cut.
create function {{ ix }}._best_among(ranking {{ ix }}.hit[], depth bigint, among {{ key_type }}[], top bigint) returns {{ ix }}.hit[]
language plpgsql stable as {% filter body %}
declare
  best constant {{ ix }}.hit[] := array(
    select row({{ m.each(keys, "r.@") }}, r.score)::{{ ix }}.hit
    from {{ listed("unnest(ranking) r (" ~ m.each(keys, "@") ~ ", score)") | indent(4) }}
    limit top);
begin
  return case when cardinality(best) = top or cardinality(ranking) < depth then best end;
end
{% endfilter %};
