-- Checking parameters.

-- A model's parameters as one jsonb object, for functions that take any model. A null stands for the default.
create or replace function sqlir.merge_parameters(given jsonb, named jsonb) returns jsonb
language plpgsql stable as $$
begin
  if jsonb_typeof(given) <> 'object' then
    perform sqlir.refuse_parameter('parameters', given::text, 'an object such as {"k1": 0.9}');
  end if;
  return coalesce(given, '{}') || coalesce((select jsonb_object_agg(key, value) from jsonb_each(named) where value <> 'null'), '{}');
end
$$;

create or replace function sqlir.refuse_other_parameters(model text, given jsonb, known text[]) returns void
language plpgsql stable as $$
begin
  if given - known <> '{}' then
    raise exception '% has no parameter %: use %', model, (select min(name) from jsonb_object_keys(given - known) name),
      coalesce(nullif(array_to_string(known, ', '), ''), 'none') using errcode = 'invalid_parameter_value';
  end if;
end
$$;

create or replace function sqlir.refuse_parameter(name text, value text, allowed text) returns void
language plpgsql stable as $$
begin
  raise exception '% is %: it must be %', name, coalesce(value, 'null'), allowed using errcode = 'invalid_parameter_value';
end
$$;
