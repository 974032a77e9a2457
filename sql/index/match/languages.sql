{% import "index/macros.sql" as m with context %}
-- The analyzers that the scope's rows may have, and the index's own.
create function {{ ix }}._analyzers(q {{ ix }}._search) returns text[]
language plpgsql stable as {% filter body %}
declare
  sees_all constant boolean := q.sees_all and coalesce(current_setting('sqlir.visible', true), '') = '';
begin
  return array(
    select {{ analyzer }} collate "C"
    union
    select unnest(sqlir.languages()) where not sees_all
    union
    select substr(w.word, 2)
    from {{ ix }}._segments s, {{ ix }}._stored_words(s.id, sqlir.language_word(''), sqlir.past(sqlir.language_word(''))) w
    where sees_all and {{ m.in_scope("s", "q.scope") }}
    union
    select sqlir.analyzer_in(p.terms) from {{ ix }}._pending_of(q.scope) p where sees_all and p.sign > 0
    order by 1);
end
{% endfilter %};
