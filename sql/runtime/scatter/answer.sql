{% import "index/access/token_macros.sql" as tokens %}
-- A member's side of a round. All of it runs with the caller's privileges.

-- The type and collation of a column's values, as SQL. Null if neither the index nor its table has that column.
create or replace function sqlir.type_of_values(member sqlir.member, name text) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
  select case
    when v.oid in ('json'::regtype, 'jsonb'::regtype) then 'pg_catalog.text collate pg_catalog."C"'
    else concat(v.typnamespace::regnamespace, '.', quote_ident(v.typname), ' collate ' || nullif(a.attcollation, 0)::regcollation)
  end
  from array_position(member.filters, name) filter,
    pg_attribute a
    join pg_type t on t.oid = a.atttypid
    join pg_type v on v.oid = case when t.typcategory = 'A' and t.typelem <> 0 then t.typelem else t.oid end
  where a.attrelid = case when filter is null then sqlir.source_of(member.index) else format('%I._source', member.index)::regclass end
    and a.attname = coalesce('filter_' || filter, name) and a.attnum > 0
$$;

-- Whether an index's owner may answer under a mask of the caller's rows. Other steps read words outside any mask, and a
-- user's own model would be code that the request names.
create or replace function sqlir.suits_owner(request sqlir.request) returns boolean
language sql immutable parallel safe as $$
  select request.step in ('statistics', 'hits', 'texts') and (request.scorer).model.index is null
$$;

-- The statistics that a built-in model needs, of those which are counted under a mask only on demand.
create or replace function sqlir.costly_statistics(model text) returns text[]
language sql immutable parallel safe as $$
  select case model
{% for name, scoring in scorings.items() %}
    when '{{ name }}' then '{{ tokens.costly_statistics(scoring.variables) }}'::text[]
{% endfor %}
  end
$$;

-- The call of one of a member's public functions, for a statement whose $1 is the request.
create or replace function sqlir.member_call(member sqlir.member, name text, request sqlir.request) returns text
language sql stable as $$
  select pg_catalog.format('%I.%I(%s)', member.index, name, pg_catalog.concat_ws(', ',
    case when not request.asked is null then
      pg_catalog.format('($1).asked::text, syntax => ''resolved'', filter => ($1).filter, among => case when ($1).among is not null then %I._typed_keys(($1).among) end', member.index)
      when request.among is not null then pg_catalog.format('key => (%I._typed_keys(($1).among))[1]', member.index)
    end,
    case when member.has_scope then pg_catalog.format('scope => %L', request.scope) end,
    (select pg_catalog.string_agg(pg_catalog.format('%I => %L', o.key, o.value), ', ') from pg_catalog.jsonb_each_text(request.options) o)))
$$;

--   step         takes                                gives
--   expansions   patterns                             expansions
--   statistics   asked, scorer.model                  stats, weights, perhaps segments
--   hits         asked, scorer, stats, top, filter    keys, scores
--   vectors      the same                             the same, and the rows' terms with their tfs; all rows come by key
--   values       a typed value, as options            labels
--   texts        as hits                              keys and scores, by key; for the best rows, their text and exact score
--   terms        asked, filter, terms                 labels, counts: the matches that hold each term
--   dfs          terms, or null for all               labels, counts
--   match        asked, filter                        keys
--   count        asked, filter                        one count
--   facets       asked, filter                        labels, counts
--   suggest                                           labels, counts
--   snippet      one key in among                     one label
--   highlights   the same                             labels, places, counts: each mark's field, start and length
--
-- Any step that gives keys also gives cells and types, for `columns`. The first seven need the index's insides: see index/features/member.sql.
create or replace function sqlir.answer(member sqlir.member, request sqlir.request) returns sqlir.reply
language plpgsql stable as $$
declare
  reply sqlir.reply;
  types text[];
begin
  case request.step
  when 'expansions', 'statistics', 'hits', 'vectors', 'values', 'texts', 'terms' then
    execute format('select * from %I._reply($1)', member.index) into reply using request;
  when 'dfs' then
    execute format('select array_agg(v.term), array_agg(v.df) from %I.vocabulary v %s and ($1 is null or v.term = any ($1))', member.index,
      case when member.has_scope then format('(scope) where v.scope = %L', request.scope) else 'where true' end)
    into reply.labels, reply.counts using request.terms;
  when 'match' then
    execute format('select array_agg(to_jsonb(k.*)) from %s k', sqlir.member_call(member, 'match', request)) into reply.keys using request;
  when 'count' then
    execute format('select array[%s]', sqlir.member_call(member, 'count', request)) into reply.counts using request;
  when 'snippet' then
    execute format('select array[%s]', sqlir.member_call(member, 'snippet', request)) into reply.labels using request;
  when 'highlights' then
    execute format('select array_agg(h.field), array_agg(h.start), array_agg(h.length) from %s h', sqlir.member_call(member, 'highlights', request))
    into reply.labels, reply.places, reply.counts using request;
  when 'facets', 'suggest' then
    if request.step = 'facets' then
      types := array[sqlir.type_of_values(member, request.options ->> 'by')];
      if types[1] is null then
        request.step := 'count';
        request.options := null;
        reply := sqlir.answer(member, request);
        reply.labels := array[null];
        return reply;
      end if;
    end if;
    execute format('select array_agg(c.label), array_agg(c.count) from %s c (label, count)', sqlir.member_call(member, request.step, request))
    into reply.labels, reply.counts using request;
    reply.types := types;
  end case;
  if request.columns && member.filters then
    reply.types := array(select case when c = any (member.filters) then sqlir.type_of_values(member, c) end from unnest(request.columns) c);
    execute format('select %I._cells($1, $2)', member.index) into reply.cells using request, reply.keys;
  end if;
  return reply;
end
$$;
