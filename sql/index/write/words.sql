-- The lists of a large vocabulary: see runtime/spelling/word_lists.sql.

-- Writes one part of a large vocabulary's lists, first of `spellings` and then of `frequent_words`, and tells whether it was the
-- last. All parts must be given the same `share`: the number of words that a part should have.
create function {{ store }}.write_word_lists(new_segment int, part int, share int) returns boolean
language plpgsql as {% filter body %}
declare
  vocabulary constant int := (select coalesce(sum(cardinality(b.counts)), 0) from {{ store }}.words b where b.segment = new_segment);
  parts constant int := least(vocabulary / share + 1, {{ most_spelling_parts }});
begin
  if vocabulary <= {{ large_vocabulary }} then
    return true;
  elsif part < parts then
    insert into {{ store }}.spellings
    select * from sqlir.spellings({{ store | literal }}, {{ analyzer }}, new_segment, part, parts) l order by l.letters, l.third, l.last collate "C";
    return false;
  end if;
  insert into {{ store }}.frequent_words select * from sqlir.frequent_words({{ store | literal }}, new_segment, part - parts, parts) order by 2, 3;
  return part = 2 * parts - 1;
end
{% endfilter %};
