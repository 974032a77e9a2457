{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
-- From a query and a model to a ranking that is ready to run.

-- The index's field weights, with the caller's in their place.
create function {{ ix }}._field_weights(given jsonb) returns float8[]
language plpgsql stable as {% filter body %}
declare
  names constant text[] := {{ v.field_names() }};
  weights float8[] := {{ m.field_weights() }};
  field text;
  weight jsonb;
begin
  if given is null then
    return weights;
  end if;
  for field, weight in select * from jsonb_each(given) loop
    if array_position(names, field) is null then
      raise exception 'weights names the field "%", which the index lacks: use %', field, array_to_string(names, ', ')
        using errcode = 'invalid_parameter_value';
    elsif not (case when jsonb_typeof(weight) = 'number' then {{ weight_range.sql_condition("weight::numeric") }} else false end) then
      perform sqlir.refuse_parameter('the weight of ' || field, weight::text, {{ weight_range.allowed | literal }});
    end if;
    weights[array_position(names, field)] := weight::float8;
  end loop;
  return weights;
end
{% endfilter %};

-- `q` must be as it started.
create function {{ ix }}._weigh(q {{ ix }}._search, asked sqlir.parsed_query, model sqlir.model) returns {{ ix }}._ranking
language plpgsql stable as {% filter body %}
declare
  weights constant float8[] := case
    when model.weights is not null then {{ ix }}._field_weights(model.weights)
    when model.has_weights then {{ m.field_weights() }}
    else '{ {{- m.each(fields, "1", ",") -}} }'
  end;
  collected constant record := {{ ix }}._collect_statistics(q, asked);
  stats sqlir.statistics := collected.stats;
begin
  if model.needs_vocabulary then
    stats.vocabulary := {{ ix }}._vocabulary_size(q.scope);
  end if;
  return row(collected.q, asked, stats, sqlir.weigh(model, weights, asked, stats))::{{ ix }}._ranking;
end
{% endfilter %};

create function {{ ix }}._prepare(model sqlir.model, query text, syntax text, operator text, the_scope {{ scope.argument_type }})
returns {{ ix }}._ranking
language plpgsql stable as {% filter body %}
declare
  q constant {{ ix }}._search := {{ ix }}._start(the_scope);
  asked sqlir.parsed_query := {{ ix }}._read_query(q, query, syntax, operator, model.all_rows is true);
begin
  if model.name = 'search' then
    return {{ ix }}._weigh_with_values(q, asked, model, query, syntax);
  elsif model.feedback_docs is not null then
    asked := {{ ix }}._widen({{ ix }}._weigh(q, asked, model), model, query, syntax, operator);
  end if;
  return {{ ix }}._weigh(q, asked, model);
end
{% endfilter %};
