-- The best passage among a row's fields, with its marks. Those are of `leaves`, or of bare `terms` if that is NULL.
create or replace function sqlir.snippet(
  texts text[], kinds text[], terms text[], leaves sqlir.clause[], analyzer text, stop_words text[],
  length int, start_mark text, end_mark text, ellipsis text, escape boolean
) returns text
language plpgsql stable parallel safe as $$
declare
  found record;
  best record;
  -- The best field so far.
  content text collate "C" := '';
  has_values boolean;
  parts int := 0;
  starts int[];
  ends int[];
  low int;
  high int;
  passage int4range;
begin
  if texts is null then
    return null;
  end if;
  for n in 1..cardinality(kinds) loop
    continue when texts[n] is null;
    if leaves is null then
      found := sqlir.find_terms(texts[n], terms, analyzer, stop_words, false);
      best := sqlir.best_marks(found.starts, found.ends, found.terms, length);
    else
      found := sqlir.find_marks(texts[n], kinds[n] <> 'text', n, leaves, analyzer, stop_words);
      best := sqlir.best_marks(found.starts, found.ends, found.labels, length);
    end if;
    -- Of fields that do equally well the longest wins, since a page shows a title anyway.
    continue when best.parts < parts or best.parts = parts and octet_length(texts[n]) <= octet_length(content);
    content := texts[n];
    has_values := kinds[n] <> 'text';
    parts := best.parts;
    starts := found.starts;
    ends := found.ends;
    low := starts[best.first];
    high := ends[best.last];
  end loop;

  passage := case
    when length(content) > length then sqlir.passage(content, coalesce(low, 1), coalesce(high, 1), length)
    else int4range(1, length(content) + 2)
  end;
  return case when lower(passage) > 1 then ellipsis else '' end
    || replace(
      sqlir.write_marks(substr(content, lower(passage), upper(passage) - lower(passage)), lower(passage), starts, ends, start_mark, end_mark, escape),
      sqlir.value_separator(), case when has_values then E' \u00b7 ' else ' ' end)
    || case when upper(passage) <= length(content) then ellipsis else '' end;
end
$$;
