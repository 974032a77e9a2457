{% macro without_user(path) -%}
btrim(regexp_replace({{ path }}, '"?[$]user"?,? *', '', 'g'), ', ')
{%- endmacro %}
-- Creates or upgrades the schema sqlir, for sqlir {{ version }}. Changes nothing where it is up to date.
-- It is one statement, so it happens entirely or not at all, with or without a transaction around it.
do {% filter body %}
declare
    callers_path constant text := pg_catalog.current_setting('search_path');
    callers_role constant text := pg_catalog.current_setting('role');
    callers_checks constant text := pg_catalog.current_setting('check_function_bodies');
    schema_owner name;
    revision text;
    installed_version text;
    installed_checksum text;
    namesakes_path text;
begin
    perform pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

{% include "install/check_server.sql" %}
    -- Read in another encoding, the analyzers' character tables would install without an error, and be wrong.
    if 'é' <> chr(233) then
        raise exception 'this script is UTF-8 but was read as another encoding: set client_encoding to UTF8'
            using errcode = '{{ refusal }}';
    end if;

    -- Installers take turns. There may be no table to lock yet; the key is 'sqlir' in ASCII.
    perform pg_advisory_xact_lock(x'73716c6972'::bigint);

    select pg_get_userbyid(nspowner) into schema_owner from pg_namespace where nspname = 'sqlir';
    if schema_owner is null then
        -- Unlike a query, a name lookup sees what was committed after a REPEATABLE READ snapshot.
        if to_regnamespace('sqlir') is not null then
            raise exception 'the schema "sqlir" was made after this transaction began: run the transaction again'
                using errcode = 'serialization_failure';
        elsif not has_database_privilege(current_database(), 'create') then
            raise exception 'role "%" may not create the schema "sqlir": ask the database''s owner to run: %',
                current_user, format('grant create on database %I to %I', current_database(), current_user)
                using errcode = '{{ refusal }}';
        end if;
    elsif {% include "install/is_present.sql" %} then
        -- A dump of the schema alone has the comment, but not the row.
        revision := coalesce(
            (select version_num from sqlir.alembic_version), obj_description('sqlir.alembic_version'::regclass, 'pg_class'));
        select sqlir_version, checksum into installed_version, installed_checksum from sqlir.installation;
    else
        raise exception 'the schema "sqlir" was not made by sqlir: rename or drop it, or use another database'
            using errcode = '{{ refusal }}';
    end if;

    -- A release can change functions without a new revision, so its number counts too.
    if revision not in ({{ revisions | map(attribute="id") | map("literal") | join(", ") }})
        or regexp_match(installed_version, '(\d+)\.(\d+)\.(\d+)')::int[]
            > regexp_match({{ version | literal }}, '(\d+)\.(\d+)\.(\d+)')::int[]
    then
        raise exception 'the schema "sqlir" (revision %, sqlir %) is newer than this sqlir (revision %, sqlir %): %',
            revision, installed_version, {{ revisions[-1].id | literal }}, {{ version | literal }},
            'upgrade the sqlir-pg package' using errcode = '{{ refusal }}';
    end if;

    if revision = {{ revisions[-1].id | literal }} and installed_checksum = {{ checksum | literal }} then
        perform set_config('search_path', callers_path, true);
        return;
    end if;

    -- What an administrator adds must belong to the owner, or the owner could not run the next upgrade.
    if schema_owner <> current_user then
        if not pg_has_role(schema_owner, 'member') then
            raise exception 'the schema "sqlir" needs an upgrade to sqlir %: run `sqlir install` as its owner "%"',
                {{ version | literal }}, schema_owner using errcode = '{{ refusal }}';
        end if;
        perform set_config('role', schema_owner, true);
    end if;

    -- Unchecked bodies let functions call each other whatever the order of their files.
    perform set_config('check_function_bodies', 'off', true);
{% for step in revisions %}

    -- Revision {{ step.id }}
    if revision {{ "= " ~ step.parent | literal if step.parent else "is null" }} then
        execute {{ step.sql | body }};
        revision := {{ step.id | literal }};
    end if;
{% endfor %}
{% for name, sql in functions.items() %}

    -- {{ name }}
    execute {{ sql | body }};
{% endfor %}

    grant execute on all routines in schema sqlir to public;
    -- The conditions are for servers that load safeupdate, which refuses a bare DELETE.
    delete from sqlir.alembic_version where true;
    delete from sqlir.installation where true;
    insert into sqlir.alembic_version values (revision);
    execute format('comment on table sqlir.alembic_version is %L', revision);
    insert into sqlir.installation values ({{ version | literal }}, {{ checksum | literal }});

    if current_setting('role') <> callers_role then
        perform set_config('role', callers_role, true);
    end if;
    perform set_config('check_function_bodies', callers_checks, true);

    -- To a role named sqlir, "$user" now means the new schema. It must go on finding and making its tables where it did.
    namesakes_path := case when schema_owner is null then {{ without_user("sqlir.path_of_namesake('sqlir')") }} end;
    if namesakes_path is not null then
        begin
            execute format('alter role sqlir in database %I set search_path = %s', current_database(), coalesce(nullif(namesakes_path, ''), $$''$$));
            raise notice 'the search_path of role "sqlir" in this database is now: %', namesakes_path;
        exception when insufficient_privilege then
            raise warning 'role "sqlir" now has the schema "sqlir" in its search_path: run as that role: alter role sqlir set search_path = public';
        end;
    end if;
    if schema_owner is null and current_user = 'sqlir' then
        perform set_config('search_path', {{ without_user("callers_path") }}, false);
    else
        perform set_config('search_path', callers_path, true);
    end if;
end
{% endfilter %};
