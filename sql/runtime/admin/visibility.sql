-- For a search that an index's owner runs on behalf of a caller who sees only some rows: see index/access/tokens.sql.
-- The setting sqlir.visible then says which.

create or replace function sqlir.decline() returns boolean
language plpgsql stable parallel safe as $$
begin
  raise exception 'this search needs more than a mask of the visible documents' using errcode = 'SQ001';
end
$$;

create or replace function sqlir.is_masked() returns boolean
language sql stable parallel safe as $$
  select (pg_catalog.current_setting('sqlir.visible', true) <> '') is true
$$;

-- True, or the end of such a search. It guards whatever was counted over hidden documents too. It is inlined.
create or replace function sqlir.is_unmasked() returns boolean
language sql stable parallel safe as $$
  select case when sqlir.is_masked() then sqlir.decline() else true end
$$;

-- Lifts the mask, and gives what sqlir.mask takes to put it back: '' if there was none.
create or replace function sqlir.unmask() returns text
language plpgsql stable as $$
declare
  visible constant text := coalesce(current_setting('sqlir.visible', true), '');
begin
  return visible || sqlir.mask('');
end
$$;

-- Sets the mask for the rest of the transaction. '' stands for none.
create or replace function sqlir.mask(visible text) returns text
language sql volatile as $$
  select pg_catalog.set_config('sqlir.visible', visible, true)
$$;

-- The query that turns the result of a function of the schema `ix` into an _answer, as a format that takes the schema and
-- the call. Null if the owner must not make that call.
create or replace function sqlir.answer_query(ix text, name text, arguments jsonb, filters text[]) returns text
language plpgsql stable as $$
begin
  return 'select ' || case
    when name = 'match' then 'null, array(select row(r.*)::%1$s.key from %2$s r), null, ''{}'''
    when name = 'count' then 'null, null, null, array[%2$s]'
    when name in ('_reply_to', 'did_you_mean') then 'null, null, array[%2$s], ''{}'''
    when name = 'corrections' then 'null, null, array(select array[r.word, r.kind, r.correction] from %2$s r), ''{}'''
    -- Any other column would be read from the source, with the owner's privileges.
    when name = 'suggest' or name = 'facets' and arguments ->> 'by' = any (filters)
    then 'null, null, array_agg(r.label), coalesce(array_agg(r.count), ''{}'') from %2$s r (label)'
    -- A made-up query could turn the bounds of a ranking, which cover hidden rows too, into a test of them.
    when arguments ->> 'syntax' = 'resolved' then null
    when to_regproc(format('sqlir.%I', 'model_' || name)) is not null or to_regproc(format('%s.%I', ix, '_own_score_' || name)) is not null
    then 'array(select row(r.*)::%1$s.hit from %2$s r), null, null, ''{}'''
  end;
end
$$;

-- Whether no two rows can share the columns that the view `source_key` reads. Until a deferred key is checked, a caller's
-- row can share it with a hidden one.
create or replace function sqlir.has_unique_key(source_key regclass) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select
    from (
      select d.refobjid as source, array_agg(d.refobjsubid::int2) as columns
      from pg_catalog.pg_depend d
      where d.classid = 'pg_catalog.pg_rewrite'::regclass and d.refobjsubid > 0
        and d.objid = (select r.oid from pg_catalog.pg_rewrite r where r.ev_class = source_key)
      group by 1
    ) k,
    lateral (select * from pg_catalog.pg_index i where i.indrelid = k.source offset 0) i
    where i.indisunique and i.indimmediate and i.indisvalid and i.indpred is null and (i.indkey::int2[])[:i.indnkeyatts - 1] <@ k.columns);
end
$$;

-- A value as text that reads the same under any setting.
create or replace function sqlir.portable(value anyelement) returns text
language plpgsql stable strict set datestyle = 'ISO' set intervalstyle = 'postgres' as $$
begin
  return value::text;
end
$$;

-- Whether equal values of an index's filter column look alike, as 1.0 and 1.00 do not. A dictionary keeps just one of
-- them, which may be that of a hidden row.
create or replace function sqlir.has_one_spelling(index text, filter int) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return exists (
    select from pg_attribute given, pg_attribute stored, pg_type t
    where given.attrelid = format('%I._source', index)::regclass and given.attname = 'filter_' || filter
      and stored.attrelid = format('%I._filter_pages', index)::regclass and stored.attname = given.attname and t.typarray = stored.atttypid
      and (t.typtype = 'e'
        or t.oid = any ('{bool,int2,int4,int8,float4,float8,uuid,date,time,timestamp,timestamptz,text,varchar}'::regtype[])
        or t.oid = any ('{numeric,bpchar}'::regtype[]) and given.atttypmod >= 0));
end
$$;

-- The numbers of the filters among some deciding columns.
create or replace function sqlir.filter_numbers(columns text[]) returns int[]
language sql stable parallel safe as $$
  select string_to_array(replace(array_to_string(array_remove(columns, 'scope'), ' '), 'filter_', ''), ' ')::int[]
$$;

create or replace function sqlir.is_subscript(number bigint) returns boolean
language sql immutable parallel safe as $$
  select number between {{ -(2 ** 31) }} and {{ 2 ** 31 - 2 }}
$$;

-- An array that is true at each of `numbers`, which is three times as quick to make and to read as a hash table. Null if
-- they are too large for subscripts, or lie too far apart for a table of so many `rows`.
create or replace function sqlir.flag_numbers(numbers anyarray, rows float8) returns boolean[]
language plpgsql immutable parallel safe as $$
declare
  low bigint;
  high bigint;
  number int;
  flags boolean[];
begin
  select min(n.number), max(n.number) into low, high from (select unnest(numbers) as number) n;
  if sqlir.is_subscript(low) and sqlir.is_subscript(high) and high::numeric - low < least(4 * rows, 2 ^ 26) then
    flags := array_fill(false, array[(high - low + 1)::int], array[low::int]);
    foreach number in array numbers loop
      flags[number] := true;
    end loop;
  end if;
  return flags;
end
$$;

-- A bitmap as text that a cast reads back, filled up to whole bytes.
create or replace function sqlir.to_hex(bits varbit) returns text
language sql immutable parallel safe as $$
  select 'x' || encode(substr(varbit_send(bits), 5), 'hex')
$$;

-- How many documents from `first` up to `past` are in `mask`. A part that begins with a whole byte is several times as quick
-- to take. It is inlined.
create or replace function sqlir.count_between(mask varbit, first int, past int) returns bigint
language sql immutable parallel safe as $$
  select case when past - first < 1000 then bit_count(substring(mask from first + 1 for past - first))
    else bit_count(substring(mask from (first & -8) + 1 for past - (first & -8))) - bit_count(substring(mask from (first & -8) + 1 for first & 7))
  end
$$;
