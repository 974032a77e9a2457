{# Reads only the catalog, so it raises nothing where the schema is absent or someone else's. #}
exists (select from pg_catalog.pg_attribute a
            join pg_catalog.pg_class c on c.oid = a.attrelid
            join pg_catalog.pg_namespace n on n.oid = c.relnamespace
            where n.nspname = 'sqlir' and c.relname = 'installation' and a.attname = 'sqlir_version')
{{- "" -}}
