{% import "index/macros.sql" as m with context %}
{% import "index/format/postings.sql" as postings with context %}
-- The documents that the caller sees, wherever they are kept. Under row-level security all of them are buffered.

-- These three are inlined.
create or replace function {{ ix }}._pending_of(the_scope {{ scope.argument_type }}) returns setof {{ ix }}._pending
language sql stable as {% filter body %}
  select * from {{ m.pending_of("the_scope", readable) | indent(2) }} p
{% endfilter %};

create or replace function {{ ix }}._lists_of(the_segment int) returns setof {{ ix }}._postings
language sql stable as {% filter body %}
  {{ postings.lists_of("the_segment", readable) | indent(2) }}
{% endfilter %};

create or replace function {{ ix }}._dfs_in(the_segment int) returns table (term text, df int)
language sql stable as {% filter body %}
  {{ postings.dfs_in("the_segment", readable) | indent(2) }}
{% endfilter %};

create or replace view {{ ix }}._buffered_entries as
select p.id, p.sign, p.scope, {{ m.content("p") }} from {{ ix }}._pending p
union all
select * from {{ ix }}._visible_documents;

create or replace view {{ ix }}._buffered_vocabulary as
select c.scope, c.term, sum(c.df) as df, sum(c.cf) as cf
from (
  select l.scope, t.term, l.sign as df, l.sign * t.tf::int as cf from {{ ix }}._buffered_entries l, sqlir.term_counts(l.terms) t
) c
where sqlir.is_unmasked()
group by c.scope, c.term;

-- What must be added to the last survey's counts: see write/survey.sql.
create or replace view {{ ix }}._unsurveyed_vocabulary as
select c.scope, c.term, sum(c.df) as df
from (
  select v.scope, v.term, v.df::int from {{ ix }}._buffered_vocabulary v
  union all
  select s.scope, l.term, l.df
  from {{ ix }}._segments s, lateral (select * from {{ ix }}._dfs_in(s.id) offset 0) l
  where l.df <> 0 and not exists (select from {{ ix }}._reference r where {{ m.in_scope("r", "s.scope") }} and s.id = any (r.surveyed))
) c
group by c.scope, c.term;

-- Stored documents keep no words, so under row-level security those come from the source.
create or replace view {{ ix }}._buffered_words as
select p.scope, p.sign, p.words, p.terms from {{ ix }}._pending p where sqlir.is_unmasked()
union all
select s.scope, 1::smallint, a.words collate "C", a.terms collate "C"
from {{ ix }}._source s, {{ ix }}._analyze_row(s) a
where (select not t.sees_all from {{ ix }}._state t);

create or replace view {{ ix }}._live_documents as
with resolved as (
  {{ m.resolve(ix ~ "._pending", readable) | indent(2) }}
)
select s.scope, {{ m.content("d") }}
from {{ ix }}._documents d, lateral (select s.scope from {{ ix }}._segments s where s.id = {{ m.segment_of("d.id") }} offset 0) s
where d.id not in (select r.id from resolved r where r.fate = 'removed')
union all
select p.scope, {{ m.content("p") }}
from {{ ix }}._pending p
where p.id in (select r.id from resolved r where r.fate = 'added')
union all
select v.scope, {{ m.content("v") }} from {{ ix }}._visible_documents v;
