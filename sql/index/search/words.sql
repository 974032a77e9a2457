{% import "index/macros.sql" as m with context %}
{% set max_expansion = 200000 %}
-- From words as they were written to terms.

-- The scope's words whose folded form is at least `low` and below `high`. A word may have several rows, whose
-- counts add up. `holding`, if given, is text that the word must contain.
create function {{ ix }}._words_between(the_scope {{ scope.type }}, low text, high text, holding text default '')
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.folded, w.word, w.term, w.count
  from (
    select b.*
    from {{ ix }}._open_segments s,
    lateral (
      select unnest(string_to_array(b.folded, ' ')) as folded, unnest(string_to_array(b.words, ' ')) as word,
        unnest(string_to_array(b.terms, ' ')) as term, unnest(b.counts) as count
      from {{ ix }}._open_words b
      where b.segment = s.id and b.last >= low collate "C" and b.first < high collate "C" and strpos(b.folded, holding) > 0
    ) b
    where {{ m.in_scope("s", "the_scope") }}
    union all
    select sqlir.fold(l.word, {{ analyzer }}) collate "C", l.word, l.term, l.sign
    from (
      select unnest(sqlir.tokens(l.words)) as word, unnest(sqlir.tokens(l.terms)) as term, l.sign
      from {{ ix }}._loose_words l
      where {{ m.in_scope("l", "the_scope") }}
    ) l
  ) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0
{% endfilter %};

-- The terms for which a prefix or a lone Chinese, Japanese or Korean character stands.
create function {{ ix }}._expand(the_scope {{ scope.type }}, kind text, pattern text) returns text[]
language plpgsql stable as {% filter body %}
declare
  last_character constant text := E'\U0010ffff';
  expansion text[];
begin
  expansion := array(
    select distinct w.term
    from {{ ix }}._words_between(
      the_scope,
      case kind when 'prefix' then pattern else E'\u1100' end,
      case kind when 'prefix' then pattern || last_character else last_character end,
      case kind when 'prefix' then '' else pattern end) w
    group by w.word, w.term
    having sum(w.count) > 0
    limit {{ max_expansion + 1 }});
  if cardinality(expansion) > {{ max_expansion }} then
    raise exception '%* stands for more terms than the limit of {{ max_expansion }}: type more of the word', pattern
      using errcode = 'program_limit_exceeded';
  end if;
  return expansion;
end
{% endfilter %};
