{% macro without_user(path) -%}
btrim(regexp_replace({{ path }}, '"?[$]user"?,? *', '', 'g'), ', ')
{%- endmacro %}
-- Creates or upgrades the schema sqlir and adds the runtime {{ runtime }}, for sqlir {{ version }}.
-- Where they are up to date it changes nothing. It leaves existing indexes as they are, on their own runtimes.
-- It is one statement, so it happens entirely or not at all, with or without a transaction around it.
do {% filter body %}
declare
    callers_path constant text := pg_catalog.current_setting('search_path');
    callers_role constant text := pg_catalog.current_setting('role');
    callers_checks constant text := pg_catalog.current_setting('check_function_bodies');
    schema_owner name;
    runtime_owner name;
    grantee text;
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

    if revision = {{ revisions[-1].id | literal }} and installed_checksum = {{ checksum | literal }}
        and {% include "install/is_open.sql" %}

    then
        if {{ runtime }}.is_intact() then
            perform set_config('search_path', callers_path, true);
            return;
        end if;
    end if;

    -- What an administrator adds must belong to the owner, or the owner could not run the next upgrade.
    if not pg_has_role(schema_owner, 'member') then
        raise exception 'the schema "sqlir" needs an upgrade to sqlir %: run `sqlir install` as its owner "%"',
            {{ version | literal }}, schema_owner using errcode = '{{ refusal }}';
    elsif current_setting('server_version_num')::int >= 160000 and not pg_has_role(schema_owner, 'set') then
        raise exception 'role "%" may not act as "%", who owns the schema "sqlir": connect as that role, or run: %',
            current_user, schema_owner, format('grant %I to %I with set true', schema_owner, current_user)
            using errcode = '{{ refusal }}';
    end if;

    select pg_get_userbyid(nspowner) into runtime_owner from pg_namespace where nspname = '{{ runtime }}';
    if runtime_owner is null then
        if not has_database_privilege(current_database(), 'create') then
            raise exception 'role "%" may not create the schema "{{ runtime }}": ask the database''s owner to run: %',
                current_user, format('grant create on database %I to %I', current_database(), current_user)
                using errcode = '{{ refusal }}';
        end if;
        execute format('create schema {{ runtime }} authorization %I', coalesce(schema_owner, current_user));
    elsif runtime_owner <> coalesce(schema_owner, current_user) then
        raise exception 'the schema "{{ runtime }}" belongs to "%", and not to the owner of "sqlir": rename or drop it',
            runtime_owner using errcode = '{{ refusal }}';
    end if;
    if schema_owner <> current_user then
        perform set_config('role', schema_owner, true);
    end if;
    -- Default privileges may have let other roles add functions to it, which every index would then run.
    for grantee in
        select case a.grantee when 0 then 'public' else a.grantee::regrole::text end from pg_namespace n, aclexplode(n.nspacl) a
        where n.nspname = '{{ runtime }}' and a.grantee <> n.nspowner and a.privilege_type = 'CREATE'
    loop
        execute format('revoke create on schema {{ runtime }} from %s cascade', grantee);
    end loop;
    comment on schema {{ runtime }} is 'sqlir: a runtime, the functions that the indexes of one release share';

    -- Unchecked bodies let functions call each other whatever the order of their files.
    perform set_config('check_function_bodies', 'off', true);
{% for step in revisions %}

    -- Revision {{ step.id }}
    if revision {{ "= " ~ step.parent | literal if step.parent else "is null" }} then
        execute {{ step.sql | body }};
        revision := {{ step.id | literal }};
    end if;
{% endfor %}

    if runtime_owner is null then
{% for name, sql in types.items() %}
        -- {{ name }}
        execute {{ sql | body }};
{% endfor %}
    end if;
{% for name, sql in functions.items() %}

    -- {{ name }}
    execute {{ sql | body }};
{% endfor %}

    -- A restore without privileges has lost these, and default privileges may withhold them.
    grant usage on schema sqlir, {{ runtime }} to public;
    grant select on sqlir.alembic_version, sqlir.installation to public;
    grant execute on all routines in schema sqlir, {{ runtime }} to public;
    execute (
        select format('grant usage on type %s to public', string_agg(oid::regtype::text, ', ')) from pg_type
        where typnamespace = '{{ runtime }}'::regnamespace and typcategory <> 'A');
    perform {{ runtime }}.drop_twins(array[{{ public_names | map("literal") | join(", ") }}]);
    perform sqlir.retire();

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
    namesakes_path := case when schema_owner is null then {{ without_user(runtime ~ ".path_of_namesake('sqlir')") }} end;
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
