create table {{ topics | ident }} (
  topic text primary key,
  query text not null
);

create table {{ judgments | ident }} (
  topic text,
  document text,
  grade int not null,
  primary key (topic, document)
);

-- Default privileges may have opened the new tables to other roles.
do {% filter body %}
declare
  granted record;
begin
  for granted in
    select distinct c.oid::regclass as relation,
      case a.grantee when 0 then 'public' else a.grantee::regrole::text end as grantee
    from pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
    where c.oid in ({{ topics | ident | literal }}::regclass, {{ judgments | ident | literal }}::regclass)
      and a.grantee <> c.relowner
  loop
    execute pg_catalog.format('revoke all on %s from %s', granted.relation, granted.grantee);
  end loop;
end
{% endfilter %};
