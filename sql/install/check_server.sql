{# Plain ASCII, so that a database of any encoding can read it. #}
    if current_setting('server_version_num')::int < 150000 then
        raise exception 'sqlir needs PostgreSQL 15 or later, and this server runs %: upgrade it',
            current_setting('server_version') using errcode = '{{ refusal }}';
    end if;
    if getdatabaseencoding() <> 'UTF8' then
        raise exception 'sqlir needs a UTF8 database, and "%" is %: use one made with ENCODING ''UTF8''',
            current_database(), getdatabaseencoding() using errcode = '{{ refusal }}';
    end if;
