{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% macro key_columns(row) -%}
{{ m.each(keys, row ~ ".@") }}
{%- endmacro %}
{% set weighted_length = m.each(fields, "(r).weights[@] * d.length_@", " + ") %}
{# The inverted lists `l` of the report's segments `s`: those of `terms`, or all. #}
{% macro lists(terms=none) -%}
unnest((r).segments, (r).shifts) n (id, shift),
lateral (select n.*, s.main_field from {{ ix }}._segments s where s.id = n.id offset 0) s,
{% if terms %}
(select unnest({{ terms }}) as term) w,
lateral (select w.term, l.* from {{ ix }}._postings_of(s.id, w.term) l) l
{%- else %}
lateral (select * from {{ ix }}._lists_of(s.id) l where not sqlir.is_hidden(l.term) offset 0) l
{%- endif %}
{%- endmacro %}
{% macro count_lists(terms=none) -%}
select l.term, c.*
from {{ lists(terms) | indent(2) }},
lateral (
  select g.stored_groups[s.shift + h.doc] as number, {{ m.each(fields, "sum(coalesce(h.in_@, (s.main_field = @)::int) - coalesce(h.joined_@, 0)) as tf_@") }}
  from (select unnest(l.repeated || l.once) as doc, {{ m.each(fields, "unnest(l.tf_@) as in_@, unnest(l.joined_@) as joined_@") }}) h
  group by 1
) c
{%- endmacro %}
-- What sql/runtime/reports reads of this index.

create function {{ ix }}._start_report(
  the_scope {{ scope.argument_type }}{% for name, parameter in reports.keyword_parameters.items() %}, {{ name }} {{ parameter.sql_type }}{% endfor %}

) returns sqlir.report
language plpgsql stable
{{ m.steady_plans() }} set enable_nestloop = on
as {% filter body %}
declare
  r sqlir.report;
begin
  r.sees_all := ({{ ix }}._start(the_scope)).sees_all;
  perform sqlir.check_keyword_parameters({{ reports.keyword_parameters | join(", ") }});
  select {{ index.name | literal }}, s.source, {{ analyzer }}, {{ stop_words }}, k1, b, idf, {{ ix }}._field_weights(weights)
  into r.index_name, r.source, r.analyzer, r.stop_words, r.k1, r.b, r.idf, r.weights
  from {{ ix }}._state s;
  r.sql := row(
    {{ m.in_scope("s", "$1") | literal }}, array[{{ m.each(fields, "'s.field_@'") }}], {{ key_columns("s") | literal }},
    {{ k.as_json("s") | literal }}, {{ m.same_key("s", "d") | literal }},
    {% filter literal %}unnest($2){% if keys.key_1.collation and not composite_key %} collate {{ keys.key_1.collation }}{% endif %}{% endfilter %}, {{ m.has_key("s", "k.key") | literal }});

  select coalesce(array_agg(s.id), '{}'), array_agg(s.size), array_agg(s.shift), coalesce(sum(s.size), 0)
  into r.segments, r.sizes, r.shifts, r.size
  from (
    select s.id, s.size, (1 + sum(s.size) over (order by s.id) - s.size)::int as shift
    from {{ ix }}._segments s
    where {{ m.in_scope("s", "the_scope") }}
  ) s;
  r.removed := array(select e.id from {{ ix }}._pending_fates(the_scope) e where e.fate = 'removed');
  return r;
end
{% endfilter %};

create function {{ ix }}._pending_fates(the_scope {{ scope.argument_type }}) returns table (fate text, id bigint)
language sql stable as {% filter body %}
  {{ m.resolve(ix ~ "._pending_of(the_scope)", readable) | indent(2) }}
{% endfilter %};

create function {{ ix }}._stored_documents(r sqlir.report)
returns table ({% for name, key in keys.items() %}{{ name }} {{ key.type }}, {% endfor %}segment int, doc int, length float8, terms text)
language sql stable as {% filter body %}
  select {{ key_columns("d") }}, {{ m.segment_of("d.id") }}, {{ m.doc_of("d.id") }}, {{ weighted_length }}, d.terms
  from {{ ix }}._documents d
  where (cardinality((r).removed) = 0 or d.id <> all ((r).removed))
    and case when {{ m.segment_of("d.id") }} = any ((r).segments) then true end  -- CASE keeps this out of the estimates.
{% endfilter %};

create function {{ ix }}._unstored_documents(r sqlir.report, the_scope {{ scope.argument_type }})
returns table ({% for name, key in keys.items() %}{{ name }} {{ key.type }}, {% endfor %}length float8, terms text)
language sql stable as {% filter body %}
  select {{ key_columns("d") }}, {{ weighted_length }}, d.terms
  from {{ ix }}._pending_of(the_scope) d
  where d.id in (select e.id from {{ ix }}._pending_fates(the_scope) e where e.fate = 'added') is true
  union all
  select {{ key_columns("d") }}, {{ weighted_length }}, d.terms from {{ ix }}._visible_documents d where {{ m.in_scope("d", "the_scope") }}
{% endfilter %};

-- The occurrences of `terms`, or of all, in each group.
create function {{ ix }}._term_counts(r sqlir.report, g sqlir.group_documents, terms text[])
returns table (group_number int, term text, tf bigint, weighted_tf float8)
language plpgsql stable as {% filter body %}
begin
  return query
  select c.number, c.term, {{ m.each(fields, "sum(c.tf_@::int)", " + ") }}, {{ m.each(fields, "r.weights[@] * sum(c.tf_@::int)", " + ") }}
  from (
    {{ count_lists() | indent(4) }}
    where g.stored_groups is not null and _term_counts.terms is null
    union all
    {{ count_lists("_term_counts.terms") | indent(4) }}
    where g.stored_groups is not null
    union all
    select o.term, o.number, {{ m.each(fields, "(o.field = @)::int") }}
    from (
      select d.number, f.field, unnest(sqlir.tokens({{ m.field_terms("d.terms", "f.field") }})) as term
      from rows from (unnest(g.member_groups), unnest(g.members)) d (number), (values {{ m.each(fields, "(@)") }}) f (field)
    ) o
    where _term_counts.terms is null or o.term in (select unnest(_term_counts.terms))
  ) c
  where c.number > 0
  group by c.term, c.number
  having {{ m.each(fields, "sum(c.tf_@::int)", " + ") }} > 0;
end
{% endfilter %};

create function {{ ix }}._sample_lists(the_segment int, min_cf int) returns table (term text, cf int, docs int[])
language sql stable as {% filter body %}
  select l.term, l.counted_cf, l.repeated || l.once
  from {{ ix }}._lists_of(the_segment) l
  where (min_cf is null or l.counted_cf >= min_cf) and not sqlir.is_hidden(l.term)
{% endfilter %};

create function {{ ix }}._keys_with_terms(r sqlir.report, stored_groups int[], terms text[]) returns setof jsonb
language sql stable as {% filter body %}
  select {{ k.as_json("d") }}
  from (
    select distinct {{ m.first_id("s.id") }} + h.doc as id
    from {{ lists("$3") | indent(6) }},
    lateral (select unnest(l.repeated || l.once) as doc) h
    where stored_groups[s.shift + h.doc] > 0
  ) h,
  lateral {{ m.document("h.id", readable) | indent(2) }} d
{% endfilter %};

-- Signed counts of the ways in which `terms` are written. IS TRUE makes a test a probe of one hash table, never a join.
create function {{ ix }}._word_counts(r sqlir.report, the_scope {{ scope.argument_type }}, terms text[])
returns table (word text, term text, count int)
language sql stable as {% filter body %}
  select * from (
    select w.word, w.term, w.count
    from unnest((r).segments) s (id),
    lateral (
      select * from {{ ix }}._words b
      where b.segment = s.id and exists (select from (select unnest(string_to_array(b.terms, ' ')) as term) o where o.term in (select unnest($3)) is true)
      offset 0
    ) b,
    sqlir.block_words(b.folded, b.words, b.terms, b.counts) w
    union all
    select w.word, w.term, l.sign from {{ ix }}._pending_of(the_scope) l, sqlir.written_words(l.words, l.terms) w
  ) w
  where w.term in (select unnest($3)) is true
{% endfilter %};

create function {{ ix }}._typed_keys(keys jsonb[]) returns {{ key_type }}[]
language plpgsql stable set array_nulls = on as {% filter body %}
begin
{% if composite_key or keys.key_1.is_array or not keys.key_1.is_narrow %}
  return array(select (jsonb_populate_record(null::{{ ix }}.key, k.key)){{ "." ~ key_names.key_1 if not composite_key }} from unnest(keys) k (key));
{% else %}
  -- RETURN reads these as a parameter would, so one that the column would round or refuse is just no row's key.
  return array(select r.* from unnest(keys) k (key), jsonb_to_record(k.key) r ({{ key_names.key_1 }} text));
{% endif %}
end
{% endfilter %};
