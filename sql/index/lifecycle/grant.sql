select sqlir.check_owner({{ name | literal }});
{{ grant }}
insert into {{ store_of(name) }}.declared (kind, name) values ('reader', {{ role | literal }}) on conflict do nothing;
