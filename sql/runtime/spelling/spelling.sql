-- Comparing words as they are written.

-- Whether a word is what sqlir.shorten makes of an overlong one.
create or replace function sqlir.is_hashed(word text) returns boolean
language sql immutable parallel safe as $$
  select octet_length(word) = 33 and word collate "C" ~ '^#[0-9a-f]+$'
$$;

-- Whether a word can be meant by a typo.
create or replace function sqlir.has_spelling(word text, analyzer text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.is_hashed(word) and (analyzer = 'whitespace' or not sqlir.has_pairs(word))
$$;

-- Whether a word that begins with `prefix` is worth suggesting. A compound is only past its first word, since that is
-- suggested by itself: wi gives wi, and wif gives wi-fi.
create or replace function sqlir.is_completion(word text, prefix text, analyzer text) returns boolean
language sql immutable parallel safe as $$
  select not sqlir.is_hashed(word) and (
    analyzer = 'whitespace' or not sqlir.has_joiner(word)
    or not starts_with(word, prefix) and not starts_with(sqlir.fold(split_part(sqlir.blank_joiners(word), ' ', 1), analyzer), prefix))
$$;

-- Sorts after every word that begins with `prefix`, and before all later ones.
create or replace function sqlir.past(prefix text) returns text
language sql immutable parallel safe as $$
  select prefix || E'\U0010ffff'
$$;

-- How many letters must be added, removed, replaced or swapped with a neighbour to turn one word into the other.
-- NULL if that is more than two.
{# The letters that each kind of edit takes from the one word and from the other. #}
{% set kinds = [(1, 1), (1, 0), (0, 1), (2, 2)] %}
create or replace function sqlir.edits(one text, other text) returns int
language plpgsql immutable strict parallel safe as $$
declare
  head int := 1;
  tail int := 1;
  surplus constant int := length(one) - length(other);
  shorter constant int := least(length(one), length(other));
begin
  while head <= shorter and left(one, head) = left(other, head) loop
    head := head + 1;
  end loop;
  while head + tail <= shorter + 1 and right(one, tail) = right(other, tail) loop
    tail := tail + 1;
  end loop;
  one := substr(one, head, length(one) - head - tail + 2);
  other := substr(other, head, length(other) - head - tail + 2);
  -- What is left differs at both ends, so two edits can only be one at each, with the same letters between.
  return case
    when length(one) = 2 and one = reverse(other) then 1
    when greatest(length(one), length(other)) <= 2 then greatest(length(one), length(other))
    when
{% for first in kinds %}{% for last in kinds %}
      {{ "or " if (first, last) != (kinds[0], kinds[0]) else "" }}surplus = {{ first[0] + last[0] - first[1] - last[1] }}
{%- if first[0] == 2 %} and left(one, 2) = reverse(left(other, 2)){% endif %}
{%- if last[0] == 2 %} and right(one, 2) = reverse(right(other, 2)){% endif %}
{%- if first[0] + last[0] == 4 %} and length(one) >= 4{% endif %}

{% set between = "greatest(length(one) - " ~ (first[0] + last[0]) ~ ", 0)" %}
        and substr(one, {{ first[0] + 1 }}, {{ between }}) = substr(other, {{ first[1] + 1 }}, {{ between }})
{% endfor %}{% endfor %}
    then 2
  end;
end
$$;

-- A quick test that most distant words fail: each letter that one word lacks takes an edit.
create or replace function sqlir.may_be_near(candidate text, word text, most int) returns boolean
language sql immutable parallel safe as $$
  select case
    when abs(length(word) - length(candidate)) > most then false
    when length(translate(candidate, word, '')) > most - greatest(length(word) - length(candidate), 0) then false
    else length(translate(word, candidate, '')) <= most + least(length(word) - length(candidate), 0)
  end
$$;

-- The letters before a word's third 0, 1 or 2.
create or replace function sqlir.third_offset(letters int, third int) returns int
language sql immutable parallel safe as $$
  select case when letters < 3 or third = 0 then 0 when third = 1 then (letters + 1) / 3 else letters - (letters + 1) / 3 end
$$;

-- Two edits leave one third of a word as it was. So each word within `most` edits of `word`, 1 or 2, has the length
-- `letters` of one of these rows, and `part` as that third.
create or replace function sqlir.intact_thirds(word text, most int) returns table (letters int, third int, part text)
language sql immutable parallel safe as $$
  select l.letters, t.third, t.part
  from (
    select letters, sqlir.third_offset(letters, 1) as side, length(word) - letters as surplus
    from generate_series(greatest(length(word) - most, 1), length(word) + most) letters
  ) l,
  lateral (
    select 0, left(word, l.side)
    union all
    select 2, right(word, l.side) where l.side > 0
    union all
    select 1, substr(word, l.side + 1 + shift, l.letters - 2 * l.side)
    from generate_series(-1, 1) shift
    where most = 2 and l.side > 0 and abs(l.surplus - shift) <= 1
    union all
    -- But a swap across a border spoils two thirds, and the other edit may spoil the last.
    select * from (values
      (0, left(word, l.side - 1) || substr(word, l.side + 1, 1)),
      (2, left(right(word, l.side + 1), 1) || right(word, l.side - 1))) swapped
    where most = 2 and l.side > 0 and abs(l.surplus) <= 1
  ) t (third, part)
  where length(t.part) = case t.third when 1 then l.letters - 2 * l.side else l.side end
$$;

-- The edits that a word is allowed where nobody says how many.
create or replace function sqlir.usual_edits(word text) returns int
language sql immutable parallel safe as $$
  select case when length(word) < 6 then 1 else 2 end
$$;

{% set max_lookups = 200 %}
-- One more than `lookups`, unless that passes the limit.
create or replace function sqlir.count_typo_lookup(lookups int) returns int
language plpgsql immutable parallel safe as $$
begin
  if lookups >= {{ max_lookups }} then
    raise exception 'the query has more words to check for typos than the limit of {{ max_lookups }}: shorten it' using errcode = '54000';
  end if;
  return lookups + 1;
end
$$;
