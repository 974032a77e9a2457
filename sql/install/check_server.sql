{# Plain ASCII, so that a database of any encoding can read it. #}
    if current_setting('server_version_num')::int < 150000 then
        raise exception 'the server runs PostgreSQL %, and sqlir needs 15 or later: upgrade it',
            current_setting('server_version') using errcode = '{{ refusal }}';
    end if;
    if getdatabaseencoding() <> 'UTF8' then
        raise exception 'the database "%" is %, and sqlir needs UTF8: use one made with ENCODING ''UTF8''',
            current_database(), getdatabaseencoding() using errcode = '{{ refusal }}';
    end if;
