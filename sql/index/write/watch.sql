{% import "index/macros.sql" as m with context %}
-- Adds the triggers, or puts them back. If it changes any, writers wait until the transaction ends.
create function {{ store }}.watch() returns void
language plpgsql set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  source constant regclass := (select t.source from {{ store }}.source_table t);
  was_watched constant boolean := (select s.trigger_modes = {{ m.trigger_modes("s.source") | indent(4) }} from {{ ix }}._state s);
begin
  perform sqlir.check_source(source, sqlir.key_columns({{ index.name | literal }}));
  perform sqlir.check_visible(source);
  perform sqlir.set_triggers({{ index.name | literal }}, {{ trigger_prefix | literal }});
  -- With its triggers back, an index that has missed writes would look right until it is built again.
  if was_watched is not true then
    update {{ store }}.state set is_ready = false where true;
  end if;
  update {{ store }}.state set trigger_modes = {{ m.trigger_modes("source") | indent(4) }} where true;

  if (select c.relkind = 'p' from pg_class c where c.oid = source)
    and not exists (select from pg_trigger t where t.tgrelid = {{ (store ~ ".state") | literal }}::regclass)
  then
    create constraint trigger settle after update of settled_at on {{ store }}.state
      initially deferred for each row execute function {{ store }}.on_commit();
    alter table {{ store }}.state enable always trigger settle;
  end if;
end
{% endfilter %};
