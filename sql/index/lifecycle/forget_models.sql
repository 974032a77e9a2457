select sqlir.check_owner({{ name | literal }});
select sqlir.set_own_model({{ name | literal }}, d.name, null)
from {{ store_of(name) }}.declared d
where d.kind = 'model' and d.name <> all (array[{{ kept | map("literal") | join(", ") }}]::text[])
  and sqlir.own_models({{ name | literal }}) -> d.name is not null;
delete from {{ store_of(name) }}.declared where kind <> 'reader';
