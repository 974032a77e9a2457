{# What clients need too, in a database that does not have this runtime yet. The readers of the catalog run nothing
   that an index's owner wrote, so a superuser may use them. `schema` is the oid of an index's. #}

{# The relation that the view `view` names. #}
{% macro named_by(view) -%}
(select d.refobjid from pg_catalog.pg_rewrite r
 join pg_catalog.pg_depend d on d.classid = r.tableoid and d.objid = r.oid and d.refobjid <> r.ev_class
 where r.ev_class = {{ view }} and d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass limit 1)
{%- endmacro %}

{% macro relation(schema, name) -%}
(select c.oid from pg_catalog.pg_class c where c.relnamespace = {{ schema }} and c.relname = '{{ name }}')
{%- endmacro %}

{# Null for format 1, which has its tables and write path in the index's own schema, with names that start with _. #}
{% macro store(schema) -%}
(select anchor.relnamespace from pg_catalog.pg_class anchor where anchor.oid = {{ named_by(relation(schema, "_store")) }})
{%- endmacro %}

{% macro source(schema, store) -%}
{{ named_by("coalesce(" ~ relation(store, "source_table") ~ ", " ~ relation(schema, "_source_table") ~ ")") }}
{%- endmacro %}

{# The JSON in the SQL text `written`, which has one literal. Needs standard_conforming_strings on. #}
{% macro json_in(written) -%}
replace(substring({{ written }} from '''(.*)''::jsonb'), '''''', '''')::jsonb
{%- endmacro %}

{# {format, definition, runtime, checksum}: see index/lifecycle/version.sql. Format 1 has only the first two. #}
{% macro version(schema) -%}
coalesce(
  pg_catalog.obj_description({{ relation(schema, "_version") }}, 'pg_class')::jsonb,
  (select jsonb_build_object('format', 1, 'definition', {{ json_in("pg_catalog.pg_get_expr(e.adbin, e.adrelid)") }})
   from pg_catalog.pg_attrdef e join pg_catalog.pg_attribute a on (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
   where e.adrelid = {{ relation(schema, "_state") }} and a.attname = 'definition'))
{%- endmacro %}

{% macro own_models(schema) -%}
coalesce({{ json_in("pg_catalog.pg_get_viewdef(" ~ relation(schema, "_models") ~ ")") }}, '{}')
{%- endmacro %}

{# The names that the columns of the stored definition have today, in its order. `read` selects each from its
   argument, last of all, and PostgreSQL writes a function's body out with present names. #}
{% macro present_columns(schema, store) -%}
array(
  select (parse_ident(found[1]))[1]
  from pg_catalog.pg_proc p,
    regexp_matches(pg_catalog.pg_get_function_sqlbody(p.oid), '[(](?:_?read[.])?written[)][.]("(?:[^"]|"")+"|[a-z0-9_]+)', 'g') found
  where (p.pronamespace, p.proname) in (({{ store }}, 'read'), ({{ schema }}, '_read')))
{%- endmacro %}

{# The name of a schema that an index has only while it is being replaced. #}
{% macro derived_name(prefix, name) -%}
'{{ prefix }}' || left(encode(sha256(convert_to({{ name }}, 'UTF8')), 'hex'), 16)
{%- endmacro %}

{# Runs the query of an empty materialized view with the rights of `role`. SET ROLE would not do, since the query could
   reset it. During a refresh it can neither change roles nor leave anything behind that the session would run later. #}
{% macro refresh_as(view, role) -%}
alter materialized view {{ view }} owner to {{ role }}; refresh materialized view {{ view }}
{%- endmacro %}

{# Ends a block that executes a script. PostgreSQL would quote all of the script in an error, and psql print it. #}
{% macro brief_errors() -%}
exception when others then
  declare
    detail text;
    hint text;
    context text;
  begin
    get stacked diagnostics detail = pg_exception_detail, hint = pg_exception_hint, context = pg_exception_context;
    detail := coalesce(nullif(detail, ''), left(split_part(context, chr(10), 1), 200));
    if hint = '' then
      raise exception using errcode = sqlstate, message = sqlerrm, detail = detail;
    end if;
    raise exception using errcode = sqlstate, message = sqlerrm, detail = detail, hint = hint;
  end;
{%- endmacro %}

{# That the schema `schema`, a row of pg_namespace, is an index of any format that was restored without comments. #}
{% macro lost_comments(schema) -%}
(pg_catalog.obj_description({{ schema }}.oid, 'pg_namespace') is null
 and exists (select from pg_catalog.pg_proc p where p.proname = '_verify' and p.pronamespace = {{ schema }}.oid)
 and {{ relation(schema ~ ".oid", "_state") }} is not null)
{%- endmacro %}

{# What to do about that. #}
{% macro lost_comments_remedy(schema) -%}
format('it was restored without comments, which hold its definition: restore the dump''s COMMENT entries, or copy its synonyms, run `drop schema %s cascade` and make it again',
  concat_ws(', ', {{ schema }}.oid::regnamespace, {{ store(schema ~ ".oid") }}::regnamespace))
{%- endmacro %}
