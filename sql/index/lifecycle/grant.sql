select sqlir.check_owner({{ name | literal }});
{{ grant }}
insert into {{ name | ident }}._declared (kind, name) values ('reader', {{ role | literal }}) on conflict do nothing;
