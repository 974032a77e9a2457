{% import "index/macros.sql" as m with context %}
{% import "index/access/macros.sql" as a with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% set as_owner = a.as_owner ~ "\n" ~ m.steady_plans() %}
{# A segment with more combinations of the deciding values than this is not worth probing. #}
{% set most_combinations = 128 %}
{# Microseconds, measured on integer keys: to find a key's document, and to test one document's key against a hash table. #}
{% set key_lookup = 2.7 %}
{% set key_test = 0.12 %}
{% set equals = "=" if composite_key else keys.key_1.equals %}
{% macro key_of(row) -%}
{{ "coalesce(row(" ~ m.each(keys, row ~ ".@") ~ ")::" ~ key_type ~ ")" if composite_key else row ~ ".key_1" }}
{%- endmacro %}
-- Searching on behalf of a caller from whom row-level security hides some rows.
--
-- Such a caller may not read the segments, and the owner cannot tell which rows the caller sees. A view can do both: it
-- reads the source as its caller, and the store as its owner. So _on_behalf finds out what the caller sees, and hands
-- that to a function that runs as the owner. To prove where it came from, it adds the access token, which only the view
-- can read.

create type {{ ix }}._answer as (hits {{ ix }}.hit[], keys {{ ix }}.key[], labels text[], counts bigint[]);

create function {{ ix }}._is_restricted() returns boolean
language sql stable return row_security_active({{ a.source }});

create function {{ store }}.verify_token(given uuid) returns boolean
language plpgsql stable as {% filter body %}
begin
  -- Hashes are compared, so that the time taken tells nothing.
  return exists (
    select from {{ store }}.access_token t, {{ store }}.source_table s
    where sha256(uuid_send(t.token)) = sha256(uuid_send(given))
      -- An owner under FORCE ROW LEVEL SECURITY sees the rows of its own policies, and so can search for nobody else.
      and not row_security_active(s.source)
      -- Until the store is concealed, pg_read_all_data can read the token. It must then open nothing but the store.
      and ((select c.relrowsecurity from pg_class c where c.oid = t.tableoid)
        or not exists (select from {{ store }}.marks) and {{ store }}.stale_partitions() = '{}'));
end
{% endfilter %};

-- The documents that have these keys: each segment's as a bitmap in hex, and the ids of the pending ones.
create function {{ store }}.visible_documents(the_scope {{ scope.type }}, visible_keys {{ key_type }}[]) returns jsonb
language plpgsql stable set work_mem = '32MB' as {% filter body %}
declare
  segments int[];
  sizes int[];
  documents float8;
  masks varbit[];
begin
  select array_agg(s.id), array_agg(s.size), sum(s.size) into segments, sizes, documents
  from {{ ix }}._segments s where {{ m.in_scope("s", "the_scope") }};
{% if key_block %}
  if cardinality(visible_keys) * {{ key_lookup }}::float8 > documents * {{ key_test }}::float8 then
    -- To EXECUTE the keys are a constant, which PostgreSQL hashes several times as fast as a subquery.
    execute {% filter body %}
      select array(
        select (
          select string_agg(case when d.key::{{ key_type }} = any ($2) then '1' else '0' end, '')::varbit
          from (select unnest(b.keys) as key from (select b.keys from {{ ix }}._keys b where b.segment = s.id order by b.block) b) d)
        from unnest($1) s (id))
    {% endfilter %} into masks using segments, visible_keys;
  end if;
{% endif %}
  if masks is null then
    select array_agg(segments[p.place]), array_agg(sqlir.to_bits(p.docs, sizes[p.place])) into segments, masks
    from sqlir.by_segment(array(select i.id from {{ ix }}._ids_of(visible_keys) i), segments) p;
  end if;
  return jsonb_build_object(
    'most', cardinality(visible_keys),
    'masks', (select jsonb_object_agg(s.id, encode(substr(varbit_send(s.mask), 5), 'hex')) from unnest(segments, masks) s (id, mask)),
    'pending', (
      -- Only the few pending keys are hashed. "is true" keeps each test a hashed subplan.
      with pending as materialized (select p.id, {{ key_of("p") }} as key from {{ ix }}._pending_of(the_scope) p)
      select jsonb_object_agg(p.id, true) from pending p
      where (p.key {{ equals }} any (
        select v.key from (select unnest(visible_keys) as key) v where (v.key {{ equals }} any (select key from pending)) is true)) is true));
end
{% endfilter %};

-- Runs the call that the setting sqlir.call describes, over the rows that pass `visible_filter`, or those that have
-- `visible_keys`, or with neither over all of the scope. Null if it declines. The caller may have written any call.
create function {{ ix }}._search_as_owner(token uuid, the_scope {{ scope.argument_type }}, visible_filter jsonb, visible_keys {{ key_type }}[])
returns {{ ix }}._answer
{{ as_owner }}
as {% filter body %}
declare
  call constant jsonb := current_setting('sqlir.call');
  name constant text := call ->> 'function';
  selection text;
  visible jsonb;
  answer {{ ix }}._answer;
begin
  selection := case
    when name = 'match' then 'null, array(select row(r.*)::%1$s.key from %2$s r), null, ''{}'''
    when name = 'count' then 'null, null, null, array[%2$s]'
    when name = '_reply_to' then 'null, null, array[%2$s], ''{}'''
    -- Any other column would be read from the source, with the owner's privileges.
    when name = 'facets' and call -> 'arguments' ->> 'by' = any ({{ f.names() }})
    then 'null, null, array_agg(r.value), coalesce(array_agg(r.count), ''{}'') from %2$s r'
    -- A made-up query could turn the bounds of a ranking, which cover hidden rows too, into a test of them.
    when call -> 'arguments' ->> 'syntax' = 'resolved' then null
    when to_regproc(format('sqlir.%I', 'model_' || name)) is not null or to_regproc(format('%s.%I', {{ ix | literal }}, '_own_score_' || name)) is not null
    then 'array(select row(r.*)::%1$s.hit from %2$s r), null, null, ''{}'''
  end;
  if selection is null or not {{ store }}.verify_token(token) then
    return null;
  elsif visible_filter is not null then
    visible := jsonb_build_object('filter', visible_filter);
  elsif visible_keys is not null then
    -- Until a deferred key is checked, a caller's row can share it with a hidden one.
    if exists (select from pg_index i where i.indrelid = (select s.source from {{ store }}.source_table s) and not i.indimmediate) then
      return null;
    end if;
    visible := {{ store }}.visible_documents(({{ ix }}._start(the_scope)).scope, visible_keys);
  end if;
  if name = 'facets' and visible is not null and call -> 'arguments' ->> 'ranges' is null
    and not sqlir.has_one_spelling({{ index.name | literal }}, array_position({{ f.names() }}, call -> 'arguments' ->> 'by'))
  then
    return null;
  end if;
  perform set_config('sqlir.visible', coalesce((visible || jsonb_build_object('needs', call -> 'needs'))::text, ''), true);
  execute format('select ' || selection, {{ ix | literal }}, format('%s.%I(%s{{ ", scope => $1" if index.scope else "" }})', {{ ix | literal }}, name,
    (select string_agg(format('%I => %L', given.key, given.value), ', ') from jsonb_each_text(call -> 'arguments') given)))
  into answer using the_scope;
  perform set_config('sqlir.visible', '', true);
  return answer;
-- The filter of many combinations can pass a limit. One that the caller's own query passes is met again without the owner.
exception when sqlstate 'SQ001' or program_limit_exceeded then
  return null;
end
{% endfilter %};
{% if filters %}

-- The key of one row for each combination of values in these filter columns. Null if there are too many.
create function {{ ix }}._witnesses(token uuid, the_scope {{ scope.argument_type }}, columns text[]) returns {{ key_type }}[]
{{ as_owner }}
as {% filter body %}
declare
  numbers constant int[] := array(select substr(c, length('filter_') + 1)::int from unnest(columns) c where c <> 'scope');
  asked sqlir.parsed_query;
  collected record;
  q {{ ix }}._search;
  docs int[];
  ids bigint[];
begin
  if not {{ store }}.verify_token(token) then
    return null;
  end if;
  perform set_config('sqlir.visible', '', true);
  asked.matches_termless := true;
  asked.qtf := '{}';
  collected := {{ ix }}._collect_statistics({{ ix }}._start(the_scope), asked, false);
  q := collected.q;
  ids := array(
    select -min(l.ordinality) from unnest(q.buffered) with ordinality l
    group by {% for name in filters %}case when {{ loop.index }} = any (numbers) then to_jsonb(l.{{ name }}) end{{ ", " if not loop.last else "" }}{% endfor %});
  for place in 1..cardinality(q.segments) loop
    docs := {{ ix }}._filter_witnesses(q.segments[place], q.sizes[place], numbers, q.masks[place], {{ most_combinations }});
    if docs is null then
      return null;
    end if;
    ids := ids || array(select {{ m.first_id("q.segments[place]") }} + unnest(docs));
  end loop;
  return array(select {{ key_of("w") }} from {{ ix }}._with_keys(q.buffered, ids, null) w);
end
{% endfilter %};
{% endif %}

-- One row: the answer to the call in sqlir.call, or null. It takes the first way that the policies allow.
create view {{ ix }}._on_behalf with (security_barrier) as
select case
    -- The access views are open, or there is nothing to see.
    when c.columns = '{}' then null
    -- Whoever sees one row of the scope sees them all.
    when c.columns = '{scope}' then {{ ix }}._search_as_owner(t.token, c.scope, null,
      case when not exists (select from {{ ix }}._source s where {{ m.in_scope("s", "c.scope") }}) then '{}'::{{ key_type }}[] end)
{% if filters %}
    -- Whoever sees one row with a combination of values sees them all. The values are taken from that visible row.
    when w.witnesses is not null then {{ ix }}._search_as_owner(t.token, c.scope, sqlir.combinations_filter(array(
      select v.combination
      from (select unnest(w.witnesses) as key) witness,
      lateral (
        select '{}'::jsonb
{% for name in filters %}
          || case when '{{ name }}' = any (c.columns) then jsonb_build_object({{ index.filters[loop.index0].name | literal }}, jsonb_build_array(s.{{ name }})) else '{}' end
{% endfor %}
        from {{ ix }}._source s
        where {{ m.has_key("s", "witness.key") }} and {{ m.in_scope("s", "c.scope") }}
        offset 0
      ) v (combination))), null)
{% endif %}
    else {{ ix }}._search_as_owner(t.token, c.scope, null, array(
      select {{ key_of("s") }} from {{ ix }}._source s where {{ m.in_scope("s", "c.scope") }}))
  end as answer
from {{ store }}.access_token t,
  (select (current_setting('sqlir.call', true)::jsonb ->> 'scope')::{{ scope.argument_type }} as scope,
     {{ a.deciding_columns() }} as columns
   offset 0) c
{%- if filters %},
  lateral (select case when not c.columns <@ '{scope}' and 'other' <> all (c.columns) then {{ ix }}._witnesses(t.token, c.scope, c.columns) end offset 0) w (witnesses)
{%- endif %}

where t.id and c.scope is not null{{ " and " ~ a.may_read() if index.links }};

-- A view takes no arguments, so they travel in a setting. A policy may search another index while this call waits there,
-- so each call puts back what it found.
create function {{ ix }}._ask_owner(name text, the_scope text, needs text[], arguments jsonb) returns {{ ix }}._answer
language plpgsql stable as {% filter body %}
declare
  waiting constant text := current_setting('sqlir.call', true);
  answer {{ ix }}._answer;
begin
  perform set_config('sqlir.call', jsonb_build_object('function', name, 'scope', the_scope, 'needs', needs, 'arguments', arguments)::text, true);
  answer := (select b.answer from {{ ix }}._on_behalf b);
  if waiting <> '' then
    perform set_config('sqlir.call', waiting, true);
  end if;
  return answer;
end
{% endfilter %};
