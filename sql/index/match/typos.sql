{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
-- Words that are spelt nearly alike.

-- The scope's words within `most` edits, 1 or 2, of a folded word. For a sqlir.value_word, its whole values.
-- It sifts blocks of a segment's lists by thirds, or of its words if it has no such lists.
create function {{ ix }}._near_words(the_scope {{ scope.type }}, typed text, most int)
returns table (word text, term text, edits int, count bigint)
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  marks constant sqlir.near_marks := sqlir.marks_of(typed, most);
  pattern constant text := sqlir.near_pattern(typed, most);
  visible text;
  unmasked record;
begin
  if sqlir.is_overlong(typed) then
    return;
  elsif sqlir.is_masked() then
    visible := sqlir.unmask();
    select array_agg(row(n.word, n.term, n.count)::sqlir.word_count) as words, jsonb_object_agg(n.word || ' ' || n.term, n.edits) as edits
    into unmasked from {{ ix }}._near_words(the_scope, typed, most) n;
    return query
    select w.word, w.term, (unmasked.edits -> (w.word || ' ' || w.term))::int, w.count from {{ ix }}._visible_words(the_scope, visible, unmasked.words, true) w;
    return;
  end if;
  return query
  with thirds as materialized (select t.*, sqlir.past(t.part) as past from sqlir.intact_thirds(typed, most) t),
  candidates as (
    select distinct s.id, c.folded
    from (
      select s.id, (select true from {{ ix }}._spellings b where b.segment = s.id limit 1) as is_shelved
      from {{ ix }}._segments s
      where {{ m.in_scope("s", "the_scope") }}
      offset 0
    ) s,
    lateral (
      select string_agg(b.folded, ' ') as folded
      from (
        select b.folded
        from thirds t, lateral {{ v.blocks("_spellings", "b.segment = s.id and b.letters = t.letters and b.third = t.third", "t.part", "t.past") | indent(8) }} b
        where s.is_shelved
        union all
        select b.folded
        from {{ ix }}._words b
        where b.segment = s.id and s.is_shelved is null and sqlir.may_hold_near(b.folded, b.last, marks)
      ) b
    ) b,
    sqlir.near_words_in(b.folded, pattern) c
    where sqlir.may_be_near(c.folded, typed, most)
  ),
  near as (
    select f.word, f.term, c.edits, f.count
    from (select c.*, sqlir.edits(c.folded, typed collate "C") as edits from candidates c offset 0) c,
      lateral (select * from {{ ix }}._stored_forms(c.id, c.folded) where c.edits <= most offset 0) f
    union all
    select w.word, w.term, sqlir.edits(w.folded, typed collate "C"), sum(w.count)::int
    from (select * from {{ ix }}._unstored_words(the_scope, pattern) offset 0) w
    where sqlir.may_be_near(w.folded, typed, most)
    group by w.folded, w.word, w.term
  )
  select n.word, n.term, n.edits, sum(n.count)
  from near n
  where n.edits <= most and sqlir.has_spelling(n.word, {{ analyzer }})
    and case when starts_with(typed, sqlir.value_word('')) then sqlir.is_value_term(n.term) else not sqlir.is_hidden(n.term) end
  group by n.word, n.term, n.edits
  having sum(n.count) > 0;
end
{% endfilter %};
