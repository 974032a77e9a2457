{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as postings with context %}
{# A look-up in a small segment costs as much as reading this much of its merge cost. #}
{% set small_look_up = 60 %}
{# Reading a large segment's vocabulary costs as many look-ups as this many times the root of its merge cost. #}
{% set look_ups_per_root = 5 %}
-- How searches read postings, lengths and documents. Only these functions and key_macros.sql know how those are
-- stored. Those in SQL are inlined, so a caller pays only for the columns that it uses.

{% macro postings_of(name, list) -%}
create function {{ ix }}.{{ name }}(the_segment int, the_term text)
returns table (
  df int, cf int, counted_df int, once int[], repeated int[], {{ m.each(fields, "tf_@ int[], joined_@ int[]") }},
  bits varbit, champions int[], shallow_impacts int, impact_lengths int[], {{ m.each(fields, "impact_tf_@ int[]") }}
)
language sql stable as {% filter body %}
  select p.df, p.cf, p.counted_df, p.once, p.repeated, {{ m.each(fields, "p.tf_@, p.joined_@") }},
    {{ m.stored_bits("p") }}, p.champions, p.shallow_impacts, p.impact_lengths, {{ m.each(fields, "p.impact_tf_@") }}
  from (
    {{ list | indent(4) }}
  ) p
  offset 0
{% endfilter %};
{%- endmacro %}
-- A term's postings in a segment: one row, or none. Only a frequent term of a large segment has `champions`, and with
-- them a bitmap and impacts. The arrays may still be TOAST pointers.
{{ postings_of("_postings_of", postings.list_of("the_segment", "the_term", readable)) }}

-- The same, with less to set up, where the segment is known to be a large one.
{{ postings_of("_large_postings_of", postings.large_list_of("the_segment", "the_term", readable)) }}

create function {{ ix }}._read_small_segments(q {{ ix }}._search, asked sqlir.parsed_query) returns {{ ix }}._small_hits[]
language plpgsql stable as {% filter body %}
begin
  return array(
    select row(s.place, h.docs, h.clauses, {{ m.each(fields, "h.tf_@") }})::{{ ix }}._small_hits
    from (select unnest(q.segments) as id, generate_series(1, cardinality(q.segments)) as place) s,
    lateral (
      select array_agg(h.doc) as docs, array_agg(t.clause) as clauses, {{ m.each(fields, "array_agg(h.tf_@) as tf_@") }}
      from (select unnest(asked.terms) as term, unnest(asked.term_clauses) as clause, s.id) t,
      lateral {{ postings.hits_of("s.id", "t.term", readable) | indent(6) }} h
    ) h
    where {{ m.is_small("s.id") }} and h.docs is not null);
end
{% endfilter %};

-- A large segment's terms from `low` up to `high`, each with its documents.
create function {{ ix }}._lists_between(the_segment int, low text, high text) returns table (term text, df int, docs int[])
language sql stable as {% filter body %}
  select p.term, p.df, p.repeated || p.once
  from (
    {{ postings.large_lists_between("the_segment", "low", "high", readable) | indent(4) }}
  ) p
  where p.term < high collate "C"
{% endfilter %};

-- Rows that add up to the dfs in `segments` of distinct terms that are not hidden, without their joined forms.
-- A segment is read whole where that costs less than to look each term up.
create function {{ ix }}._counted_dfs(segments int[], terms text[]) returns table (term text, df bigint)
language plpgsql stable as {% filter body %}
declare
  large int[];
  small int[];
  whole int[];
begin
  if terms = '{}' then
    return;
  end if;
  select array_agg(s.id) filter (where not s.is_whole and not {{ m.is_small("s.id") }}),
    array_agg(s.id) filter (where not s.is_whole and {{ m.is_small("s.id") }}), array_agg(s.id) filter (where s.is_whole)
  into large, small, whole
  from (
    select s.id, cardinality(terms) > case
      when {{ m.is_small("s.id") }} then s.merge_cost / {{ small_look_up }} else {{ look_ups_per_root }} * sqrt(s.merge_cost::float8) end as is_whole
    from {{ ix }}._all_segments s
    where s.id = any (segments) and sqlir.is_unmasked()
  ) s;
  if large is not null then
    return query
    select t.term, p.counted_df::bigint
    from (select unnest(large) as id) s, lateral (select unnest(terms) as term, s.id) t, {{ ix }}._large_postings_of(t.id, t.term) p;
  end if;
  if small is not null then
    return query
    select t.term, (
      select coalesce(sum({{ postings.sign(postings.counted_tf("h")) }}), 0)
      from (select unnest(small) as id, t.term) s, lateral {{ postings.hits_of("s.id", "s.term", readable) | indent(6) }} h)
    from (select unnest(terms) as term) t;
  end if;
  if whole is not null then
    return query
    select c.term, sum(c.df)
    from (select unnest(whole) as id) s, lateral (select * from {{ ix }}._dfs_in(s.id) offset 0) c
    where (c.term in (select unnest(terms) collate "C")) is true
    group by c.term;
  end if;
end
{% endfilter %};

-- No counted term is in more of these segments' documents. It goes by lists, since a df may count other segments' deletions.
create function {{ ix }}._most_df(segments int[]) returns table (df bigint)
language sql stable as {% filter body %}
  select coalesce(sum(greatest(
    {{ packed_df }},
    (select max({{ postings.listed_at_most("p") }}) from {{ ix }}._postings p where p.segment = s.id and not sqlir.is_hidden(p.term)),
    (select max(cardinality(b.docs)) from {{ postings.counted_buckets("s.id", readable) | indent(4) }} b))), 0)
  from (select unnest(segments) as id) s
  having sqlir.is_unmasked()
{% endfilter %};

-- The lengths of a segment's documents, as sqlir.lengths has them and for each field.
-- Concatenating fetches an array once, where each use would fetch it again.
create function {{ ix }}._lengths_of(the_segment int)
returns table (segment int, size int, main_field int, min_bytes_per_token float8, starts int[], lengths int[], {{ m.each(fields, "lengths_@ int[]") }})
language sql stable as {% filter body %}
  select s.id, s.size, s.main_field, s.min_bytes_per_token, s.starts || '{}',
    array[{{ m.each(fields, "s.lengths_@") }}], {{ m.each(fields, "s.lengths_@ || '{}'") }}
  from {{ ix }}._all_segments s
  where s.id = the_segment
  offset 0
{% endfilter %};

-- Stored documents, by their distinct ids in a search: segment << {{ doc_bits }} | number in the segment.
create function {{ ix }}._documents_of(ids bigint[]) returns table (id bigint, bytes int, terms text, {{ m.each(fields, "length_@ int") }})
language sql stable as {% filter body %}
  select w.id, d.bytes, d.terms, {{ m.each(fields, "d.length_@") }}
  from (select unnest(ids) as id) w, lateral {{ m.document("w.id", readable) | indent(2) }} d
{% endfilter %};

create function {{ ix }}._max_tf_of(the_id bigint) returns table (max_tf int)
language sql stable as {% filter body %}
  select {{ m.stored_max_tf("the_id", readable) | indent(2) }}
{% endfilter %};

-- The ids of the stored documents that have these keys, in any scope. One that was written to one of `segments` has not moved.
{% set id %}case when {{ m.segment_of("d.row_id") }} = any (segments) then d.row_id else d.id end as id{% endset %}
create function {{ ix }}._ids_of(wanted {{ key_type }}[], segments int[] default null) returns table (id bigint)
language sql stable as {% filter body %}
{% if composite_key or keys.key_1.equals != "=" %}
  select d.id
  from (select unnest(wanted) as key) k,
  lateral (select {{ id }} from {{ ix }}._documents d where {{ m.has_key("d", "k.key") }} offset 0) d
{% else %}
  select {{ id }} from {{ ix }}._documents d where d.key_1 = any (wanted)
{% endif %}
{% endfilter %};
