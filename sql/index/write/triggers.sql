{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{# Of old and new versions, those that differ in what the index reads. #}
{% macro changed(versions) -%}
select c.sign, c.version, c.scope, {{ m.each(carried, "c.@") }}, {{ m.each(fields, "c.field_@") }}
from (
  select e.*, sum(e.sign) over (
    partition by row({{ m.each(carried, "e.@") }}, e.scope, {{ m.each(fields, "e.field_@") }})::text collate "C"
  ) as net
  from (
    {{ versions | indent(4) }}
  ) e
) c
where c.net <> 0
{%- endmacro %}
{% set analyze_row = store ~ ".analyze_row(e, stemmer, stop_list) a" %}
{% macro append(analysed) -%}
insert into {{ store }}.pending as p (sign, scope, {{ m.content() }}, words)
select a.sign, a.scope, {{ m.content("a") }}, a.words
from {{ analysed }}
returning p.id, p.scope, {{ m.volume("p") }} as volume
{%- endmacro %}
{# One entry in 16, and every large one, looks whether it is time to merge. Hashing breaks up patterns. #}
{% set volunteers = "(hashint8(written.id) & 15 = 0 or written.volume > " ~ flush_volume // 16 ~ ")" %}
{% macro append_all(analysed) -%}
for written in
  {{ append(analysed) | indent(2) }}
loop
  volume := volume + written.volume;
  if {{ volunteers }} then
    if array_position(scopes, written.scope) is null then
      scopes := array_append(scopes, written.scope);
    end if;
  end if;
end loop;
{%- endmacro %}
-- A writer only appends. It reads neither the index nor the source to do so, and so never waits for another.

create or replace function {{ store }}.on_write() returns trigger
language plpgsql security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off set extra_float_digits = 1
as {% filter body %}
declare
  stemmer constant regdictionary := sqlir.stemmer({{ analyzer }});
  stop_list constant text[] := sqlir.stop_list({{ stop_words }}, {{ analyzer }});
  changes refcursor;
  written record;
  scopes {{ scope.type }}[];
  volume bigint := 0;
begin
  if tg_op = 'INSERT' and tg_level = 'STATEMENT' then
    -- The commonest write, of one short row, needs no cursor and no batch.
    {{ append("new_rows r, " ~ store ~ ".read(1, r.*) e, " ~ analyze_row ~ "\nwhere not exists (select from new_rows offset 1) and " ~ w.text_bytes("e") ~ " <= " ~ little_bytes) | indent(4) }}
    into written;
    if found then
      insert into {{ store }}.indexed_rows (partition, sign, scope, {{ m.each(carried, "@") }}, text_hash)
      select tg_relid, e.sign, e.scope, {{ m.each(carried, "e.@") }}, {{ m.text_hash("e") }} from new_rows r, {{ store }}.read(1, r.*) e;
      if {{ volunteers }} then
        perform {{ store }}.merge_inline(array[written.scope], written.volume);
      end if;
      return null;
    end if;
    open changes no scroll for select e.* from new_rows r, {{ store }}.read(1, r.*) e;
  elsif tg_op <> 'TRUNCATE' and tg_level = 'STATEMENT' then
    -- The transition tables hold the children's rows too, and nothing would tell once the children are gone.
    if exists (select from pg_inherits i where i.inhparent = tg_relid) then
      update {{ store }}.state set is_ready = false where is_ready;
    end if;
    if tg_op = 'DELETE' then
      open changes no scroll for select e.* from old_rows r, {{ store }}.read(-1, r.*) e;
    else
      open changes no scroll for
        {{ changed("select e.* from old_rows r, " ~ store ~ ".read(-1, r.*) e\nunion all\nselect e.* from new_rows r, " ~ store ~ ".read(1, r.*) e") | indent(8) }};
    end if;
  else
    if tg_op = 'TRUNCATE' then
      -- DELETE would miss rows that the transaction's snapshot does not see.
      truncate {{ store }}.staged, {{ store }}.indexed_rows{% for table in searched_tables %}, {{ store }}.{{ table }}{% endfor %};
      return null;
    end if;
    open changes no scroll for
      {{ changed("select * from " ~ store ~ ".read(-1, old) where tg_op <> 'INSERT'\nunion all\nselect * from " ~ store ~ ".read(1, new) where tg_op <> 'DELETE'") | indent(6) }};
  end if;

  {% filter indent(2) %}{% call w.each_batch("changes") %}
insert into {{ store }}.indexed_rows (partition, sign, scope, {{ m.each(carried, "@") }}, text_hash)
select tg_relid, e.sign, e.scope, {{ m.each(carried, "e.@") }}, {{ m.text_hash("e") }} from unnest(batch) e;
if batch_bytes <= {{ little_bytes }} then
  {{ append_all("unnest(batch) e, " ~ analyze_row) | indent(2) }}
else
  {{ append_all(store ~ ".analyze(batch) a") | indent(2) }}
end if;
{% endcall %}{% endfilter %}


  if current_setting('transaction_isolation') <> 'serializable' and not {{ store }}.is_settled() then
    if tg_level = 'STATEMENT' or not exists (select from {{ store }}.state) then
      perform {{ store }}.settle_if_due();
    end if;
    if tg_level = 'ROW' then
      begin
        update {{ store }}.state set settled_at = now()
        where format = (select s.format from {{ store }}.state s where s.settled_at is distinct from now() for no key update skip locked);
      exception when serialization_failure then
        null;
      end;
    end if;
  end if;
  if scopes is not null then
    perform {{ store }}.merge_inline(scopes, volume);
  end if;
  return null;
end
{% endfilter %};

create or replace function {{ store }}.on_commit() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as {% filter body %}
begin
  perform {{ store }}.settle_if_due();
  return null;
end
{% endfilter %};
drop trigger if exists settle on {{ store }}.state;
create constraint trigger settle after update of settled_at on {{ store }}.state
  initially deferred for each row execute function {{ store }}.on_commit();
alter table {{ store }}.state enable always trigger settle;
