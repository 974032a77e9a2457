{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% set max_expansion = 200000 %}
-- From words as they were written to terms. A word may have a row in each segment and buffered document, and their
-- signed counts add up. All but the last of these functions are inlined.

-- A segment's words whose folded form is at least `low`, below `high`, and contains `holding`.
create function {{ ix }}._stored_words(the_segment int, low text, high text, holding text default '')
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.*
  from (
    select {{ v.entries("b") | indent(4) }}
    from {{ v.blocks("_words", "b.segment = the_segment", "low", "high") | indent(4) }} b
    where strpos(coalesce(b.folded, b.words), holding) > 0
  ) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0
{% endfilter %};

-- A segment's words that have one folded form.
create function {{ ix }}._stored_forms(the_segment int, form text) returns table (word text, term text, count int)
language sql stable as {% filter body %}
  select split_part(b.words, ' ', b.place), split_part(b.terms, ' ', b.place), b.counts[b.place]
  from (
    select b.words, b.terms, b.counts, unnest(array_positions({{ v.folded("b") }}, form collate "C")) as place
    from (select * from {{ ix }}._words b where b.segment = the_segment and b.last >= form collate "C" order by b.last limit 1) b
  ) b
{% endfilter %};

-- The words of the scope's buffered documents, from those that may have a folded word that contains `holding`.
create function {{ ix }}._unstored_words(the_scope {{ scope.type }}, holding text)
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select sqlir.fold(l.word, {{ analyzer }}) collate "C", l.word, l.term, l.sign
  from (
    select unnest(sqlir.tokens(l.words)) as word, unnest(sqlir.tokens(l.terms)) as term, l.sign
    from {{ ix }}._buffered_words l
    where {{ m.in_scope("l", "the_scope") }} and (strpos(l.words, holding) > 0 or not sqlir.is_ascii(l.words))
  ) l
{% endfilter %};

-- The same as _stored_words, for all of a scope.
create function {{ ix }}._words_between(the_scope {{ scope.type }}, low text, high text, holding text default '')
returns table (folded text, word text, term text, count int)
language sql stable as {% filter body %}
  select w.*
  from {{ ix }}._segments s, lateral (select * from {{ ix }}._stored_words(s.id, low, high, holding) offset 0) w
  where {{ m.in_scope("s", "the_scope") }}
  union all
  select w.*
  from {{ ix }}._unstored_words(the_scope, holding) w
  where w.folded >= low collate "C" and w.folded < high collate "C" and strpos(w.folded, holding) > 0
{% endfilter %};

-- The terms for which a prefix or a lone Chinese, Japanese or Korean character stands.
create function {{ ix }}._expand(the_scope {{ scope.type }}, kind text, pattern text) returns text[]
language plpgsql stable as {% filter body %}
declare
  low constant text := case kind when 'prefix' then pattern else E'\u1100' end;
  high constant text := sqlir.past(case kind when 'prefix' then pattern else '' end);
  expansion text[];
begin
  expansion := array(
    select distinct w.term
    from {{ ix }}._words_between(the_scope, low, high, pattern) w
    where not sqlir.is_hashed(w.word)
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
