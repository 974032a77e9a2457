{# The source and its related tables, for functions of the runtime. Null without any. #}
{% macro linked_tables() -%}
{% if index.links %}{{ store }}.linked_tables(){% else %}null{% endif %}
{%- endmacro %}

{# Covers all that _fault() reads in the catalog, apart from partitions and other tables' names. A restore or a major
   upgrade makes the triggers anew. `table` is the source's row of pg_class, and `guard` has the columns `handler` and
   `derivation`, and with related tables `link_triggers`. #}
{% macro table_fingerprint(table, guard) -%}
hash_record_extended(row(
  {{ table }}.relname, {{ table }}.relnamespace::regnamespace::name, {{ table }}.relowner, {{ table }}.relpersistence, {{ table }}.relhassubclass,
  sqlir.storage_id({{ table }}.reltoastrelid, {{ table }}.relfilenode), sqlir.derivation_fingerprint({{ guard }}.derivation),
{% if index.links %}
  (select * from sqlir.links_fingerprint({{ guard }}.link_triggers, true)),
{% endif %}
  array(
    select hash_record_extended(row(t.oid, t.xmin, t.ctid), 0) from pg_catalog.pg_trigger t
    where t.tgrelid = {{ table }}.oid and t.tgfoid = {{ guard }}.handler order by t.tgname)), 0)
{%- endmacro %}
