{% import "index/macros.sql" as m with context %}
{% import "index/access/macros.sql" as a with context %}
{% import "index/format/filter_macros.sql" as f with context %}
{% import "index/format/key_macros.sql" as k with context %}
{% set as_owner = a.as_owner ~ "\n" ~ m.steady_plans() %}
{# Microseconds, measured on integer keys: to find a key's document, and to test one document's key against a hash table. #}
{% set key_lookup = 1.5 %}
{% set key_test = 0.07 %}
{% set key_declaration = keys.key_1.declaration | lower %}
{% set has_integer_key = key_block and key_declaration != "uuid" %}
{# The bitmap of the documents of the segment `s` whose key `d.key` meets a condition. #}
{% macro bits(condition) -%}
select sqlir.to_hex(string_agg(case when {{ condition }} then '1' else '0' end, '')::varbit)
from (select unnest(b.keys) as key from (select b.keys from {{ ix }}._keys b where b.segment = s.id order by b.block) b) d
{%- endmacro %}
{% set scope_of_call %}(current_setting('sqlir.call', true)::jsonb ->> 'scope')::{{ scope.argument_type }}{% endset %}
{% set may_answer %}t.id and c.scope is not null{% if index.links %} and {{ a.may_read() }}{% endif %}{% endset %}
-- Searching on behalf of a caller from whom row-level security hides some rows.
--
-- Such a caller may not read the segments, and the owner cannot tell which rows the caller sees. A view can do both: it
-- reads the source as its caller, and the store as its owner. So a view finds out what the caller sees, and hands that
-- to a function that runs as the owner. To prove where it came from, it adds the access token, which only the view can read.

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

-- The documents that have these keys, in the form that match/visible.sql describes. Few keys are looked up one by one.
-- With many, it costs less to test the key of every document.
create function {{ store }}.visible_documents(the_scope {{ scope.argument_type }}, visible_keys {{ key_type }}[]) returns jsonb
language plpgsql stable set work_mem = '32MB' as {% filter body %}
declare
  segments int[];
  documents float8;
  may_be_pending boolean;
  stored jsonb;
{% if has_integer_key %}
  flags boolean[];
{% endif %}
begin
  select array_agg(s.id), sum(s.size), exists (select from {{ ix }}._may_be_pending) into segments, documents, may_be_pending
  from {{ ix }}._segments s where {{ m.in_scope("s", "the_scope") }};
{% if key_block %}
  if cardinality(visible_keys) * {{ key_lookup }}::float8 > documents * {{ key_test }}::float8 then
{% if has_integer_key %}
    flags := sqlir.flag_numbers(visible_keys, documents);
    if flags is not null then
      select jsonb_object_agg(s.id, (
        {{ bits(("sqlir.is_subscript(d.key) and " if key_declaration == "bigint" else "") ~ "flags[d.key]") | indent(8) }}))
      into stored from unnest(segments) s (id);
    end if;
{% endif %}
    if stored is null then
      -- To EXECUTE the keys are a constant, which PostgreSQL hashes several times as fast as a subquery.
      execute {% filter body %}
        select jsonb_object_agg(s.id, (
          {{ bits("d.key::" ~ key_type ~ " = any ($2)") | indent(10) }}))
        from unnest($1) s (id)
      {% endfilter %} into stored using segments, visible_keys;
    end if;
  end if;
{% endif %}
  if stored is null then
    select coalesce(jsonb_object_agg(g.segment, g.docs::text), '{}') into stored
    from (select {{ m.segment_of("i.id") }} as segment, array_agg({{ m.doc_of("i.id") }}) as docs from {{ ix }}._ids_of(visible_keys, segments) i group by 1) g;
  end if;
  if may_be_pending then
    -- Only the few pending keys are hashed. "is true" keeps each test a hashed subplan.
    with pending as materialized (select p.id, {{ k.as_value("p") }} as key from {{ ix }}._pending_of(the_scope) p)
    select stored || jsonb_build_object('0', array_agg(p.id)::text) into stored from pending p
    where (p.key {{ k.equals }} any (
      select v.key from (select unnest(visible_keys) as key) v where (v.key {{ k.equals }} any (select key from pending)) is true)) is true;
  end if;
  return stored || jsonb_build_object('most', cardinality(visible_keys));
end
{% endfilter %};

-- Whether the index has another version of one of these rows than the source. A statement can search before its triggers
-- have told the index, and a key that the caller sees could then lead to the words of a hidden row that it replaced.
-- Only this transaction's own rows can be ahead, so if all `keys_exist`, no others are compared.
create function {{ store }}.lags_behind(wanted {{ key_type }}[], keys_exist boolean) returns boolean
language plpgsql stable set plan_cache_mode = force_custom_plan set enable_seqscan = on as {% filter body %}
begin
  if pg_current_xact_id_if_assigned() is null then
    return false;
  elsif keys_exist then
    wanted := array(select {{ k.as_value("s") }} from {{ store }}.source_versions s where age(s.version) <= 0 and {{ k.as_value("s") }} {{ k.equals }} any (wanted));
  end if;
  return exists (
    select from (select {{ k.as_columns("w.key") }} from (select unnest(wanted) as key) w) w,
    lateral (
      select from (
        select s.sign, s.scope, {{ m.each(carried, "s.@") }}, {{ m.text_hash("s") }} as text_hash from {{ store }}.source_versions s where {{ m.same_key("s", "w") }}
        union all
        select u.sign, u.scope, {{ m.each(carried, "u.@") }}, u.text_hash
        from {{ m.undone("w", store ~ ".documents", store ~ ".segments", store ~ ".pending") | indent(8) }} u
      ) e
      group by row(e.scope, {{ m.each(carried, "e.@") }}, e.text_hash)::text collate "C"
      having sum(e.sign) <> 0
    ) e
    -- A search reads marked rows from the source.
    where ({{ k.as_value("w") }} {{ k.equals }} any (select {{ k.as_value("m") }} from {{ store }}.marked_keys() m)) is not true);
end
{% endfilter %};

-- Runs the call that the setting sqlir.call describes, over the `visible` documents, or those that have `visible_keys`, or
-- with neither over all of the scope. Null if it declines. The caller may have written any call.
create function {{ ix }}._search_as_owner(token uuid, the_scope {{ scope.argument_type }}, visible jsonb, visible_keys {{ key_type }}[])
returns {{ ix }}._answer
{{ as_owner }}
as {% filter body %}
declare
  call constant jsonb := current_setting('sqlir.call');
  name constant text := call ->> 'function';
  selection constant text := sqlir.answer_query({{ ix | literal }}, name, call -> 'arguments', {{ f.names() }});
  answer {{ ix }}._answer;
begin
  if selection is null or not {{ store }}.verify_token(token) then
    return null;
  elsif visible is not null or visible_keys is not null then
    if not sqlir.has_unique_key({{ (store ~ ".source_key") | literal }}) or name = 'facets' and call -> 'arguments' ->> 'ranges' is null
      and not sqlir.has_one_spelling({{ index.name | literal }}, array_position({{ f.names() }}, call -> 'arguments' ->> 'by'))
      or visible is null and {{ store }}.lags_behind(visible_keys, true)
    then
      return null;
    end if;
    visible := coalesce(visible, {{ store }}.visible_documents(the_scope, visible_keys));
  end if;
  perform sqlir.mask(coalesce((visible || jsonb_build_object('needs', call -> 'needs'))::text, ''));
  execute format(selection, {{ ix | literal }}, format('%s.%I(%s{{ ", scope => $1" if index.scope else "" }})', {{ ix | literal }}, name,
    (select string_agg(format('%I => %L', given.key, given.value), ', ') from jsonb_each_text(call -> 'arguments') given)))
  into answer using the_scope;
  perform sqlir.mask('');
  return answer;
{# Hidden rows may have helped to pass a limit of PostgreSQL's. If the visible rows pass it, it is met again without the owner.
   The limits on what a query stands for count only those rows, and would take very long to meet in that way. #}
exception when sqlstate 'SQ001' or program_limit_exceeded then
  if sqlerrm like '% stands for %' then
    raise;
  end if;
  return null;
end
{% endfilter %};
{% if filters %}

-- A witness stands for the documents of a segment that have one combination of values in `filters`, which its code names.
-- A buffered document stands for itself: its segment is 0, and its code is its id.
create type {{ ix }}._witnessed as (filters int[], keys {{ key_type }}[], segments int[], codes bigint[]);

-- The witnesses for these columns. Null if there are too many, or if one is not as the index has it.
create function {{ ix }}._witnesses(token uuid, the_scope {{ scope.argument_type }}, columns text[]) returns {{ ix }}._witnessed
{{ as_owner }}
as {% filter body %}
declare
  filters constant int[] := sqlir.filter_numbers(columns);
  asked sqlir.parsed_query;
  q {{ ix }}._search;
  buffered {{ ix }}._buffered[];
  stored record;
  ids bigint[];
  codes bigint[];
  places float8[];
  witnesses {{ ix }}._witnessed;
begin
  if not {{ store }}.verify_token(token) then
    return null;
  end if;
  perform sqlir.mask('');
  -- A query that every row matches finds the live documents.
  asked.matches_termless := true;
  asked.qtf := '{}';
  q := ({{ ix }}._collect_statistics({{ ix }}._start(the_scope), asked, false)).q;
  buffered := q.buffered;
  select array_agg(-l.ordinality), array_agg(l.id) into ids, codes from unnest(buffered) with ordinality l;
  for place in 1..cardinality(q.segments) loop
    stored := {{ ix }}._filter_witnesses(q.segments[place], q.sizes[place], filters, q.masks[place]);
    if stored.docs is null then
      return null;
    end if;
    ids := ids || {{ m.ids_of("q.segments[place]", "stored.docs") }};
    codes := codes || stored.codes;
  end loop;
  -- The keys come in no order, so each takes its place along as its score.
  places := array(select generate_series(1, cardinality(ids))::float8);
  select filters, coalesce(array_agg({{ k.as_value("w") }}), '{}'), array_agg(greatest({{ m.segment_of("w.id") }}, 0)), array_agg(codes[w.score::int])
  into witnesses
  from {{ ix }}._with_many_keys(buffered, ids, places) w;
  return case when not {{ store }}.lags_behind(witnesses.keys, false) then witnesses end;
end
{% endfilter %};
{% endif %}

-- The answer to the call in sqlir.call, if the policies read only the scope and filter columns.
create view {{ ix }}._on_behalf with (security_barrier) as
select case
    -- The access views are open, or there is nothing to see.
    when c.columns = '{}' then null
    -- Whoever sees one row of the scope sees them all.
    when c.columns = '{scope}' then {{ ix }}._search_as_owner(t.token, c.scope,
      case when not exists (select from {{ ix }}._source s where {{ m.in_scope("s", "c.scope") }}) then '{}'::jsonb end, null)
{% if filters %}
    -- Whoever sees a witness sees all that it stands for.
    else {{ ix }}._search_as_owner(t.token, c.scope, jsonb_build_object('filters', (w.witnesses).filters::text) || (
      select coalesce(jsonb_object_agg(g.segment, g.codes), '{}')
      from (
        select v.segment, array_agg(v.code)::text as codes
        from (select unnest((w.witnesses).keys) as key, unnest((w.witnesses).segments) as segment, unnest((w.witnesses).codes) as code) v,
          lateral (select from {{ ix }}._source s where {{ m.has_key("s", "v.key") }} limit 1) s
        group by v.segment
      ) g), null)
{% endif %}
  end as answer
from {{ store }}.access_token t,
  (select {{ scope_of_call }} as scope,
     {{ a.deciding_columns() }} as columns
   offset 0) c
{%- if filters %},
  lateral (select case when not c.columns <@ '{scope}' and 'other' <> all (c.columns) then {{ ix }}._witnesses(t.token, c.scope, c.columns) end offset 0) w (witnesses)
{%- endif %}

where {{ may_answer }} and (c.columns <@ '{scope}'{{ " or (w.witnesses).keys is not null" if filters }});

-- The same under any policy.
create view {{ ix }}._on_behalf_by_keys with (security_barrier) as
select {{ ix }}._search_as_owner(t.token, c.scope, null, array(
    select {{ k.as_value("s") }} from {{ ix }}._source s where {{ m.in_scope("s", "c.scope") }})) as answer
from {{ store }}.access_token t, (select {{ scope_of_call }} as scope offset 0) c
where {{ may_answer }};

-- A view takes no arguments, so they travel in a setting. A policy may search another index while this call waits there,
-- so each call puts back what it found.
create function {{ ix }}._ask_owner(name text, the_scope text, needs text[], arguments jsonb) returns {{ ix }}._answer
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as {% filter body %}
declare
  waiting constant text := current_setting('sqlir.call', true);
  answer {{ ix }}._answer;
begin
  perform set_config('sqlir.call', jsonb_build_object('function', name, 'scope', the_scope, 'needs', needs, 'arguments', arguments)::text, true);
  select (b.answer).* into answer from (select b.answer from {{ ix }}._on_behalf b offset 0) b;
  if not found then
    -- The caller may see much of the table, and a plain index scan would then take several times as long.
    perform set_config('enable_seqscan', 'on', true), set_config('enable_bitmapscan', 'on', true);
    answer := (select b.answer from {{ ix }}._on_behalf_by_keys b);
  end if;
  if waiting <> '' then
    perform set_config('sqlir.call', waiting, true);
  end if;
  return answer;
end
{% endfilter %};
