{% import "index/macros.sql" as m with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% import "index/access/macros.sql" as a with context %}
{% import "index/format/analysis.sql" as analysis with context %}
{% import "index/format/view_macros.sql" as v with context %}
{% set may_see_all %}{{ a.may_read() }} and {{ a.sees_all() }}{% endset %}
{% set is_current %}(t.partition = 0 or t.partition <> all ((select {{ ix }}._stale_partitions())::regclass[])){% endset %}
{% set may_have_marks %}(pg_catalog.pg_relation_filenode({{ index.source | literal }}::regclass) is null or exists (select from {{ store }}.marks)){% endset %}
-- The access views that leave out stale partitions (write/partitions.sql), and add marked rows (write/marks.sql).

-- It tells nothing about any row.
create or replace function {{ ix }}._stale_partitions() returns regclass[]
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as {% filter body %}
begin
  return {{ store }}.stale_partitions();
end
{% endfilter %};

-- With those of stale partitions: quicker, for finding a segment whose id is known.
create view {{ ix }}._all_segments as select t.* from (select * from {{ store }}.segments) t where {{ may_see_all }};
create view {{ ix }}._segments as select t.* from {{ ix }}._all_segments t where {{ is_current }};
create view {{ ix }}._stored_pending as select t.* from (select * from {{ store }}.pending) t where {{ may_see_all }} and {{ is_current }};
create view {{ ix }}._reference as
select t.* from ({{ v.rows_of("reference") }}) t
where {{ may_see_all }} and sqlir.is_unmasked() and (select {{ ix }}._stale_partitions()) = '{}';

-- Only the owner can list a partition's keys. The access token shows that the call comes from the view below.
create or replace function {{ ix }}._list_marked_keys(token uuid) returns {{ k.table() }}
{{ a.as_owner }} as {% filter body %}
begin
  if not exists (select from {{ store }}.access_token k where k.token = _list_marked_keys.token) then
    raise exception 'the index "%" cannot be searched, because it was restored without its data: run `sqlir maintain %`',
      {{ index.name | literal }}, {{ index.name | literal }} using errcode = 'object_not_in_prerequisite_state';
  end if;
  return query select distinct * from {{ store }}.marked_keys();
end
{% endfilter %};
create view {{ ix }}._marked_keys as select k.* from {{ ix }}._list_marked_keys((select k.token from {{ store }}.access_token k)) k where {{ may_see_all }};

create or replace function {{ ix }}._analyze_row(entry {{ ix }}._source)
returns table ({{ m.each(fields, "length_@ int") }}, bytes int, terms text, words text)
language plpgsql stable rows 1 as {% filter body %}
declare
  stemmer constant regdictionary := sqlir.stemmer({{ analyzer }});
  stop_list constant text[] := sqlir.stop_list({{ stop_words }}, {{ analyzer }});
begin
  return query
  select {{ analysis.outcome() | indent(2) }}
  from {{ analysis.of_row("(entry)") | indent(2) }} a;
end
{% endfilter %};

-- The entries that make the index agree with the marked rows, which are read as the caller.
create or replace function {{ ix }}._marked_entries() returns setof {{ ix }}._stored_pending
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
begin
  if not exists (select from {{ ix }}._marks) and {{ ix }}._stale_partitions() = '{}' then
    return;
  end if;
  return query
  with wanted as materialized (select * from {{ ix }}._marked_keys)
  select '{{ 2 ** 63 - 1 }}'::xid8, -row_number() over (), e.partition, e.text_hash, e.sign, e.scope::{{ scope.type }},
    {% for name, column in carried.items() %}e.{{ name }}::{{ column.type }}, {% endfor %}{{ m.each(fields, "e.length_@") }}, e.bytes, e.terms, e.words
  from (
    {% filter indent(4) %}{% call m.net_entries() %}
select 0::regclass as partition, {{ m.text_hash("s") }} as text_hash, 1 as sign, s.scope, {{ m.each(carried, "s.@") }},
  {{ m.each(fields, "a.length_@") }}, a.bytes, a.terms collate "C", a.words collate "C"
from wanted k, lateral (select s.*, s as entry from {{ ix }}._source s where {{ m.same_key("s", "k") }} and s.scope is not null offset 0) s,
  {{ ix }}._analyze_row(s.entry) a
union all
select 0, u.text_hash, u.sign, u.scope, {{ m.content("u") }}, u.words
from wanted k, lateral {{ m.undone("k", ix ~ "._documents", ix ~ "._segments", ix ~ "._stored_pending") }} u
{% endcall %}{% endfilter %}

  ) e;
end
{% endfilter %};

create view {{ ix }}._pending as
select * from {{ ix }}._stored_pending
union all
select * from {{ ix }}._marked_entries() where {{ may_have_marks }};

-- A row unless _pending is sure to be empty. The sizes of two files tell that for far less than reading it would cost.
create view {{ ix }}._may_be_pending as
select from (select) one
where {{ may_see_all }} and (pg_catalog.pg_relation_filenode({{ index.source | literal }}::regclass) is null
  or {% for table in ("pending", "marks") %}pg_catalog.pg_relation_size({{ (store ~ "." ~ table) | literal }}::regclass, 'main') > 0{{ " or " if not loop.last }}{% endfor %});

-- Under row-level security: each row that the caller sees, with the terms that the index has for its text. The index
-- is read only by the keys of those rows, so not even a plan's row counts depend on the others.
create view {{ ix }}._visible_documents with (security_barrier) as
select 0::bigint as id, 1::smallint as sign, s.scope, {{ m.each(carried, "s.@") }}, {{ m.each(fields, "d.length_@") }}, d.bytes, d.terms
from {{ ix }}._source s,
lateral (
  select {{ m.each(fields, "k.length_@") }}, k.bytes, k.terms from {{ m.known_terms("s") | indent(2) }} k
  union all
  select {{ m.each(fields, "a.length_@") }}, a.bytes, a.terms collate "C" from {{ ix }}._analyze_row(s) a
  limit 1
) d
where not {{ a.sees_all() }}{{ " and s.scope is not null" if index.scope else "" }};
