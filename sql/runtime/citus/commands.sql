{# Each takes a connection, and a build takes parallel workers and memory too. #}
{% set scripts_per_node = 4 %}
-- How commands reach the shards of Citus: through connections of their own, outside the coordinator's transaction.

-- sqlir.on_shards, for Citus. It cannot time a statement out, so `patience` limits only the waits for locks.
create or replace function sqlir.on_nodes(name text, shards sqlir.shard[], scripts text[], are_queries boolean, patience interval) returns text[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  settings constant text := format(
    'concat(set_config(''citus.enable_ddl_propagation'', ''off'', true), set_config(''citus.enable_manual_changes_to_shards'', ''on'', true),
       set_config(''citus.override_table_visibility'', ''off'', true), set_config(''lock_timeout'', %L, true))', sqlir.in_milliseconds(patience));
  turn record;
  outcome record;
  results text[] := array_fill(null::text, array[cardinality(shards)]);
begin
  for turn in
    select array_agg(s.place) as places, array_agg(n.nodename) as hosts, array_agg(n.nodeport) as ports,
      -- Citus takes one statement.
      array_agg(case
        when are_queries then format('select case when %s is not null then (%s) end', settings, scripts[s.place])
        else format('do %L', format('begin perform %s; execute %L; end', settings, scripts[s.place]))
      end) as statements
    from (select s.ordinality::int as place, s.server, row_number() over (partition by s.server order by s.ordinality) - 1 as number from unnest(shards) with ordinality s) s
    join pg_dist_node n on n.nodename || ':' || n.nodeport = s.server
    group by s.number / {{ scripts_per_node }}
  loop
    for outcome in select * from master_run_on_worker(turn.hosts, turn.ports, turn.statements, true) with ordinality loop
      if not outcome.success then
        perform sqlir.blame(name, shards[turn.places[outcome.ordinality]], '55000', regexp_replace(outcome.result, '^ERROR: +', ''));
      end if;
      results[turn.places[outcome.ordinality]] := outcome.result;
    end loop;
  end loop;
  return results;
end
$$;

-- The indexes on the nodes of Citus that belong to this one, but for those that `in_use` has there and whose table is
-- still the same.
create or replace function sqlir.indexes_on_nodes(name text, in_use sqlir.shard[]) returns sqlir.shard[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  nodes sqlir.shard[];
  found_there text[];
begin
  nodes := array(
    select row(null, null, null, name, n.nodename || ':' || n.nodeport, null)::sqlir.shard from pg_dist_node n where n.isactive and n.noderole = 'primary');
  found_there := sqlir.on_nodes(name, nodes, array(
    select format(
      'select array(select nspname from pg_namespace where starts_with(nspname, %L) and (nspname <> all (%L::text[]) or to_regclass(nspname || ''._source'') is null))::text',
      sqlir.shard_prefix(name), array(select s.index from unnest(in_use) s where s.server = n.server))
    from unnest(nodes) n), true, sqlir.shard_timeout());
  return array(
    select row(null, null, null, unnest(found_there[n.ordinality]::text[]), n.server, null)::sqlir.shard from unnest(nodes) with ordinality n);
end
$$;

-- A shard that moves or splits leaves its index behind. Without Citus there are none.
create or replace function sqlir.left_behind(name text) returns sqlir.shard[]
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  source constant regclass := sqlir.source_of(name);
begin
  return case when sqlir.is_distributed(source) then sqlir.indexes_on_nodes(name, sqlir.citus_shards(name, source)) else '{}' end;
end
$$;
