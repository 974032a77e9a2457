{% import "index/macros.sql" as m with context %}
{% set max_terms = 500000 %}
-- From the text of a query to the slots that score and the program that matches.

create function {{ ix }}._start(the_scope {{ scope.argument_type }}) returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  q {{ ix }}._search;
begin
{% if index.scope %}
  if the_scope is null then
    raise exception 'the index "%" has a scope: pass a value of % as scope => ...', {{ index.name | literal }}, {{ scope.name | literal }}
      using errcode = 'invalid_parameter_value';
  end if;
{% endif %}
  q := row(the_scope, {{ ix }}._verify(), '{}', '{}', '{}', '{}', '{}', '{}', null, null, false, null, false,
    '{{ "{" ~ m.each(fields, "1", ",") ~ "}" }}', 0, 0, 0, 0, '{}', '{}', '{}', '{}');
  return q;
end
{% endfilter %};

-- With `all_rows`, only what the query excludes is no match.
create function {{ ix }}._read_query(q {{ ix }}._search, query text, syntax text, operator text, all_rows boolean default false)
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  steps sqlir.clause[];
  step sqlir.clause;
  program sqlir.clause[] := '{}';
  is_plain_union boolean := true;
  scored sqlir.clause[];
  part sqlir.clause;
  term text collate "C";
  slot int;
  slot_keys text[] collate "C" := '{}';
  terms text[] collate "C" := '{}';
  term_slots int[] := '{}';
  labels text[] collate "C" := '{}';
  fields int[] := '{}';
  qtf float8[] := '{}';
  boosts float8[] := '{}';
begin
  if operator = 'or' and not all_rows and sqlir.is_bare(query, syntax) then
    foreach term in array sqlir.query_terms(query, {{ analyzer }}, {{ stop_words }}) loop
      slot := coalesce(array_position(terms, term), cardinality(terms) + 1);
      terms[slot] := term;
      term_slots[slot] := slot;
      qtf[slot] := coalesce(qtf[slot], 0) + 1;
    end loop;
    labels := terms;
    fields := array_fill(0, array[cardinality(terms)]);
    boosts := array_fill(1::float8, array[cardinality(terms)]);
  else
    steps := sqlir.parse(
      query, syntax, operator, {{ analyzer }}, {{ stop_words }}, array[{{ index.fields | map(attribute="name") | map("literal") | join(", ") }}]);
    foreach step in array steps loop
      -- `scored` gets a clause for each slot that this step adds to: its label as the kind, and its terms.
      scored := '{}';
      if step.kind in ('term', 'phrase') then
        foreach term in array array_remove(step.terms, '') loop
          scored := scored || case
            when step.kind = 'phrase' and sqlir.is_lone_character(term)
            then sqlir.leaf(step, term, {{ ix }}._expand(q.scope, 'character', term), 0)
            else sqlir.leaf(step, term, array[term], 0)
          end;
        end loop;
      elsif step.arity = 0 then
        term := step.terms[1] || case step.kind when 'prefix' then '*' else '' end;
        step := sqlir.leaf(step, 'term', {{ ix }}._expand(q.scope, step.kind, step.terms[1]), 0);
        scored := array[sqlir.leaf(step, term, step.terms, 0)];
      end if;

      if step.scores then
        foreach part in array scored loop
          slot := array_position(slot_keys, part.field || ':' || cardinality(part.terms) || ':' || part.kind);
          if slot is null then
            slot_keys := array_append(slot_keys, part.field || ':' || cardinality(part.terms) || ':' || part.kind);
            slot := cardinality(slot_keys);
            labels[slot] := part.kind;
            fields[slot] := part.field;
            qtf[slot] := 0;
            boosts[slot] := 0;
            terms := terms || part.terms;
            term_slots := term_slots || array_fill(slot, array[cardinality(part.terms)]);
            q.is_pooled := q.is_pooled or cardinality(part.terms) > 1;
            if cardinality(terms) > {{ max_terms }} then
              raise exception 'the query stands for more terms than the limit of {{ max_terms }}: use fewer or longer prefixes'
                using errcode = 'program_limit_exceeded';
            end if;
          end if;
          -- A term that is typed twice has the mean of its boosts.
          boosts[slot] := (boosts[slot] * qtf[slot] + part.boost) / (qtf[slot] + 1);
          qtf[slot] := qtf[slot] + 1;
        end loop;
      end if;

      if all_rows and step.scores then
        step.kind := 'all';
      end if;
      if step.matches then
        program := program || step;
      end if;
      is_plain_union := is_plain_union and (step.kind = 'or' or step.kind = 'term' and step.scores and step.matches);
    end loop;
    if not is_plain_union then
      q.program := program;
      q.matches_termless := sqlir.matches_termless(program);
    end if;
  end if;

  q.terms := terms;
  q.term_slots := term_slots;
  q.labels := labels;
  q.fields := fields;
  q.qtf := qtf;
  q.boosts := boosts;
  return q;
end
{% endfilter %};

-- The index's field weights, with the caller's in their place.
create function {{ ix }}._field_weights(given jsonb) returns float8[]
language plpgsql stable as {% filter body %}
declare
  names constant text[] := array[{{ index.fields | map(attribute="name") | map("literal") | join(", ") }}];
  weights float8[] := array[{{ index.fields | map(attribute="weight") | join(", ") }}];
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
