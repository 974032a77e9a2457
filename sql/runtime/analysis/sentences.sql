-- The sentences of a text, numbered from 1, with their white space reduced to single spaces. A blank line always ends
-- one; with `by_line`, any line break does. Each rule is one pass that sets or takes back a mark, in linear time.
create or replace function sqlir.sentences(content text, by_line boolean default false)
returns table (number int, sentence text)
language plpgsql immutable strict parallel safe rows 20 as $$
declare
  paragraph constant text := E'\x1d';
  mark constant text := E'\x1e';
  closers constant text := E'"''”’»)\\]」』）】';
  word_start constant text := '(?<![^ (["“' || paragraph || mark || '])';
  lower_case constant text := '[a-zß-öø-ÿά-ώа-џ]';
  marked text collate "C" := paragraph || translate(content, paragraph || mark, '  ');
begin
  marked := regexp_replace(marked, E'\r\n?|[\u0085\u2028]', E'\n', 'g');
  marked := regexp_replace(marked, E'[ \t\f\x0b\u00a0\u3000]+', ' ', 'g');
  marked := regexp_replace(marked, case when by_line then E'[\n\u2029]' else E'\n ?\n|\u2029' end, paragraph, 'g');
  marked := regexp_replace(marked, E'[ \n]+', ' ', 'g');

  -- Chinese and Japanese need no space. A quotation that と or って takes up goes on.
  marked := regexp_replace(marked,
    '[。！？｡](?![。！？｡' || closers || '])|[。！？｡][' || closers || ']{1,4}(?![とっ' || closers || '])', E'\\&' || mark, 'g');
  marked := regexp_replace(marked, '([.!?…।؟۔։።][' || closers || ']{0,4}) ', E'\\1' || mark, 'g');
  -- Never the end: a title, an initial, the number of an item in a list.
  marked := regexp_replace(marked, word_start
    || '(Mr|Mrs|Ms|Dr|Prof|Rev|Gen|Capt|Lt|Sgt|St|Ste|Mt|Ft|Mme|Sra|Hr|TP|ThS|vs|cf|viz|[eE][.]g|[iI][.]e|z[.]B|bzw|[A-HJ-Z](?:[.][A-Z]){0,3})[.]'
    || mark, E'\\1. ', 'g');
  marked := regexp_replace(marked, '(' || paragraph || ' ?[0-9]{1,3}[.])' || mark, E'\\1 ', 'g');
  -- Not the end if a number follows.
  marked := regexp_replace(marked, word_start
    || '(No|Nos|Nr|[Ff]ig|[Vv]ol|pp?|ca|approx|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)[.]' || mark || '(?=[0-9])', E'\\1. ', 'g');
  -- Not the end if lower case follows: a quotation, a pause, other abbreviations.
  marked := regexp_replace(marked,
    '([' || closers || '…]|[.][.]|[.][a-z][.]|' || word_start || '(?:etc|approx|ca|al|Inc|Ltd|Co|Jr|Sr|Ave|Rd|km|min|hrs?)[.])'
    || mark || '(?=' || lower_case || ')', E'\\1 ', 'g');

  return query
  select row_number() over (order by s.n)::int, btrim(s.part) collate "default"
  from unnest(string_to_array(replace(marked, paragraph, mark), mark)) with ordinality s (part, n)
  where btrim(s.part) <> '';
end
$$;
