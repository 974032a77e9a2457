{% import "index/macros.sql" as m with context %}
{% import "index/write/macros.sql" as w with context %}
{# Of the old and new versions in the caller's block, those that differ in what the index reads. Two that differ only
   in filter columns get the `version` 1 if the index has their terms, which spares their analysis. Not in a
   partition that may be stale: such entries bring no words, and upkeep may forget the ones that the index has. #}
{% macro changed() -%}
select c.sign,
{% if filters %}
  case when sum(c.sign) over (partition by {{ m.each(keys, "c.@") }}, c.scope, {{ m.analysed("c.") }}) = 0
    and current_setting('transaction_isolation') <> 'serializable' and not (select {{ store }}.exposure() is not null or exists (select from {{ store }}.marks))
    and (the_partition = 0 or exists (
      select from {{ store }}.guard k where k.fingerprints[array_position(k.relations, tg_relid)] = sqlir.partition_fingerprint(tg_relid, k.handler)))
    and exists {{ m.known_terms("c") | indent(4) }}
  then '1'::xid end,
{% else %}
  c.version,
{% endif %}
  c.partition, c.scope, {{ m.each(carried, "c.@") }}, {{ m.analysed("c.") }}
from (
  select e.*, sum(e.sign) over (
    partition by row({{ m.each(carried, "e.@") }}, e.scope)::text collate "C", {{ m.analysed("e.") }}
  ) as net
  from (
    {{ caller() | trim | indent(4) }}
  ) e
) c
where c.net <> 0
{%- endmacro %}
{# The commonest write, of one short row, needs no cursor and no batch. The caller's block gives the row `e`. #}
{% macro append_one() -%}
{% set row = caller() | trim %}
{% call w.append() %}
{{ row }}, {{ store }}.analyze_row(e, stemmer, stop_list) a
where {{ w.text_bytes("e") }} <= {{ short_row_bytes }}
{% endcall %}

into written;
{%- endmacro %}
{% if index.links %}
{% include "index/related/triggers.sql" %}
{% else %}
-- A writer only appends, and so never waits for another.

create or replace function {{ store }}.on_write() returns trigger
language plpgsql security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off set extra_float_digits = 1
as {% filter body %}
declare
  stemmer constant regdictionary := sqlir.stemmer({{ analyzer }});
  stop_list constant text[] := sqlir.stop_list({{ stop_words }}, {{ analyzer }});
  the_partition constant regclass := case when tg_nargs > 0 then tg_relid else 0 end;
  changes refcursor;
  written record;
begin
  -- Whoever may execute this function could put it on a table of their own.
  if tg_relid <> {{ store }}.source() then
    if tg_op = 'TRUNCATE' or not exists (select from pg_partition_ancestors(tg_relid) a where a.relid = {{ store }}.source()) then
      return null;
    end if;
  end if;

  if tg_op = 'INSERT' then
    if tg_level = 'STATEMENT' then
      {% filter indent(6) %}{% call append_one() %}
(select * from new_rows where not exists (select from new_rows offset 1)) r, {{ store }}.read(1, r.*) e
{% endcall %}{% endfilter %}

    else
      {% filter indent(6) %}{% call append_one() %}{{ store }}.read(1, new, the_partition) e{% endcall %}{% endfilter %}

    end if;
    if found then
      if {{ w.volunteers("written") }} then
        insert into {{ store }}.requests (id, cost, scopes) values (written.id, greatest(written.cost, {{ request_cost }}), array[written.scope]);
      end if;
      return null;
    end if;
  end if;

  if tg_op = 'TRUNCATE' then
    -- DELETE would miss rows that the transaction's snapshot does not see.
    truncate {{ store }}.staged{% for table in content_tables %}, {{ store }}.{{ table }}{% endfor %};
    return null;
  elsif tg_level = 'ROW' then
    open changes no scroll for
      {% filter indent(6) %}{% call changed() %}
select * from {{ store }}.read(-1, old, the_partition) where tg_op <> 'INSERT'
union all
select * from {{ store }}.read(1, new, the_partition) where tg_op <> 'DELETE'
{% endcall %}{% endfilter %};
  elsif tg_op = 'INSERT' then
    open changes no scroll for select e.* from new_rows r, {{ store }}.read(1, r.*) e;
  else
    -- The transition tables hold the children's rows too, and nothing would tell once the children are gone.
    if exists (select from pg_inherits i where i.inhparent = tg_relid) then
      update {{ store }}.state set is_ready = false where is_ready;
    end if;
    if tg_op = 'DELETE' then
      open changes no scroll for select e.* from old_rows r, {{ store }}.read(-1, r.*) e;
    else
      open changes no scroll for
        {% filter indent(8) %}{% call changed() %}
select e.* from old_rows r, {{ store }}.read(-1, r.*) e
union all
select e.* from new_rows r, {{ store }}.read(1, r.*) e
{% endcall %}{% endfilter %};
    end if;
  end if;
  perform {{ store }}.append(changes);
  return null;
end
{% endfilter %};
{% endif %}
