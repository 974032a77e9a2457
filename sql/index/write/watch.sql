{% import "index/macros.sql" as m with context %}
-- Adds the triggers, or puts them back. If it changes any, writers wait until the transaction ends.
create function {{ ix }}._watch() returns void
language plpgsql set search_path = pg_catalog, pg_temp as {% filter body %}
declare
  source constant regclass := (select t.source from {{ ix }}._source_table t);
  was_watched constant boolean := (select s.trigger_modes = {{ m.trigger_modes("s.source") | indent(4) }} from {{ ix }}._open_state s);
begin
  perform sqlir.check_source(source, sqlir.key_columns({{ index.name | literal }}));
  perform sqlir.check_visible(source);
  perform sqlir.set_triggers({{ index.name | literal }}, {{ trigger_prefix | literal }});
  -- With its triggers back, an index that has missed writes would look right until it is built again.
  if was_watched is not true then
    update {{ ix }}._state set is_ready = false where true;
  end if;
  update {{ ix }}._state set trigger_modes = {{ m.trigger_modes("source") | indent(4) }} where true;

  if (select c.relkind = 'p' from pg_class c where c.oid = source)
    and not exists (select from pg_trigger t where t.tgrelid = {{ (ix ~ "._state") | literal }}::regclass)
  then
    create constraint trigger settle after update of settled_at on {{ ix }}._state
      initially deferred for each row execute function {{ ix }}._on_commit();
    alter table {{ ix }}._state enable always trigger settle;
  end if;
end
{% endfilter %};
