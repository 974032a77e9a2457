{% import "index/macros.sql" as m with context %}
{% set low = "sqlir.language_word('')" %}
-- The analyzers of the scope's rows that the caller sees, and the index's own. One more would change the scores of `search`.
create function {{ ix }}._analyzers(q {{ ix }}._search) returns text[]
language plpgsql stable as {% filter body %}
begin
  if sqlir.is_masked() then
    return array(
      select {{ analyzer }} collate "C"
      union select substr(w.word, 2) from {{ ix }}._visible_words_between(q.scope, {{ low }}, sqlir.past({{ low }}), {{ low }}) w
      order by 1);
  end if;
  return array(
    select a.analyzer
    from (
      select {{ analyzer }} collate "C" as analyzer, 1 as count
      union all
      select sqlir.analyzer_of(s.language, {{ analyzer }}), 1 from {{ ix }}._source s where q.sees_all is not true and {{ m.in_scope("s", "q.scope") }}
      union all
      select substr(w.word, 2), w.count
      from {{ ix }}._segments s, {{ ix }}._stored_words(s.id, {{ low }}, sqlir.past({{ low }})) w
      where {{ m.in_scope("s", "q.scope") }}
      union all
      select sqlir.analyzer_in(p.terms), p.sign from {{ ix }}._pending_of(q.scope) p
    ) a
    group by a.analyzer
    having sum(a.count) > 0
    order by 1);
end
{% endfilter %};
