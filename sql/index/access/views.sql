{% import "index/access/macros.sql" as a with context %}
{% import "index/format/view_macros.sql" as v with context %}
{# These hold counts over whole segments, which a mask of the visible documents cannot correct. #}
{% set counted_tables = ["words", "frequent_words", "spellings", "norms"] %}
-- The access views. Searches run as their caller and read only these. Each raises an error unless the caller may read
-- the source's indexed columns, and those of the index's contents are empty unless the caller sees every row. Their
-- conditions name no column, so they are decided before any row is read. They therefore need no security barrier, which
-- would keep some key types from using their index.
--
-- A view of a plain table could be written through, with its owner's rights, by any role that was granted too much.
-- A view of a subquery cannot, and gets the same plan.

-- One row, also after a restore of the schema alone, when the store has none.
create view {{ ix }}._state as
select s.is_ready, {{ index.source | literal }}::regclass as source, {{ a.sees_all() | indent(2) }} as sees_all
from (select) one left join {{ store }}.state s on true
where {{ a.may_read() }};

-- It holds nothing but what the catalog shows to all.
create view {{ ix }}._guard as
select k.* from (
  select k.is_sound and k.xmin = k.written_by as is_sound, k.catalog_fingerprint, k.handler, k.derivation{{ ", k.link_triggers" if index.links }} from {{ store }}.guard k
) k;
{% for table in searched_tables %}

create view {{ ix }}._{{ table }} as
select t.* from ({{ v.rows_of(table) }}) t
where {{ a.may_read() }} and {{ a.sees_all() }}{{ " and sqlir.is_unmasked()" if table in counted_tables else "" }};
{% endfor %}

{% include "index/access/marks.sql" %}
