{# A longer value has words enough to be found by them. #}
{% set max_letters, max_characters = 32, 48 %}
-- Whole values. A short value of a field, such as a name or a title, ends in one more token, by which `search` finds it.

-- A test that reads no text.
create or replace function sqlir.may_be_value(content text) returns boolean
language sql immutable parallel safe as $$
  select octet_length(content) <= {{ 4 * max_characters }}
$$;

create or replace function sqlir.fold_value(content text, analyzer text) returns text
language plpgsql stable strict parallel safe as $$
declare
  piece text collate "C";
  value text;
begin
  -- Most words lose a ++, but libgeos++ and libgeos are two names.
  foreach piece in array string_to_array(content collate "C", '++') loop
    piece := replace(sqlir.split_compounds(piece, analyzer) collate "C", ' ', '');
    value := concat(value || '++', sqlir.fold(piece, analyzer));
  end loop;
  return case when btrim(value, '+') <> '' and length(value) <= {{ max_letters }} and not sqlir.is_overlong(sqlir.value_word(value)) then value end;
end
$$;

-- All the words of a short text as one, folded and not stemmed. Null for a long text, or one without words.
create or replace function sqlir.whole_value(content text, analyzer text) returns text
language sql stable parallel safe as $$
  select case when sqlir.may_be_value(content) and length(content) <= {{ max_characters }} then sqlir.fold_value(content, analyzer) end
$$;

create or replace function sqlir.value_term(value text) returns text
language sql immutable parallel safe as $$
  select 'W' || value
$$;

create or replace function sqlir.is_value_term(term text) returns boolean
language sql immutable parallel safe as $$
  select starts_with(term collate "C", 'W')
$$;

create or replace function sqlir.value_of(term text) returns text
language sql immutable parallel safe as $$
  select substr(term, 2)
$$;

-- Its entry among the words as written. No word has a control character, so values sort before all words.
create or replace function sqlir.value_word(value text) returns text
language sql immutable parallel safe as $$
  select E'\x01' || value
$$;

create or replace function sqlir.longest_value_word() returns int
language sql immutable parallel safe as $$
  select {{ max_letters + 1 }}
$$;
