select sqlir.check_owner({{ name | literal }});
do {% filter body %}
declare
  function regprocedure;
begin
  for function in
    select p.oid
    from {{ name | ident }}._declared d
    join pg_catalog.pg_proc p on p.proname in (d.name, '_score_' || d.name)
    where d.kind = 'model' and d.name <> all (array[{{ kept | map("literal") | join(", ") }}]::text[])
      and p.pronamespace = {{ name | ident | literal }}::regnamespace
  loop
    execute format('drop function %s', function);
  end loop;
  delete from {{ name | ident }}._declared where kind <> 'reader';
end
{% endfilter %};
