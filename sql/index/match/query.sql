{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% set max_terms = 500000 %}
{% set may_not_fit = "(" in scope.type or scope.type != scope.argument_type %}
-- From the text of a query to the clauses that score and the program that matches.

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
  q := row({{ "null" if may_not_fit else "the_scope" }}, {{ ix }}._verify(), '{}', '{}', '{}', '{}', '{}', '{}', null, null, false, null, false,
    '{{ "{" ~ m.each(fields, "1", ",") ~ "}" }}', 0, 0, 0, 0, '{}', '{}', '{}', null, null, '{}')::{{ ix }}._search;
{% if may_not_fit %}
  -- A value that the column would cut, round or refuse is no row's scope, and neither is null.
  begin
    q.scope := case when the_scope::{{ scope.type }} {{ scope.equals }} the_scope then the_scope end;
  exception when numeric_value_out_of_range then
    null;
  end;
{% endif %}
  return q;
end
{% endfilter %};

-- The clauses that a phrase, prefix, fuzzy word or lone character adds to, each with its label as the kind. But for a
-- phrase, the last clause's terms are those that match.
create function {{ ix }}._clauses(the_scope {{ scope.type }}, step sqlir.clause) returns sqlir.clause[]
language plpgsql stable as {% filter body %}
declare
  term text collate "C";
  clauses sqlir.clause[];
begin
  if step.kind = 'fuzzy' then
    return {{ ix }}._fuzzy_clauses(the_scope, step);
  elsif step.kind = 'prefix' then
    return array[sqlir.leaf(step, step.terms[1] || '*', {{ ix }}._expand(the_scope, 'prefix', step.terms[1]), 0)];
  end if;
  foreach term in array array_remove(step.terms, '') loop
    clauses := clauses || sqlir.leaf(
      step, term, case when sqlir.is_lone_character(term) then {{ ix }}._expand(the_scope, 'character', term) else array[term] end, 0);
  end loop;
  return clauses;
end
{% endfilter %};

-- With `all_rows`, only what the query excludes is no match.
create function {{ ix }}._read_query(q {{ ix }}._search, query text, syntax text, operator text, all_rows boolean default false)
returns {{ ix }}._search
language plpgsql stable as {% filter body %}
declare
  synonyms constant jsonb := {{ ix }}._synonyms_in(query, syntax, operator);
  step sqlir.clause;
  program sqlir.clause[];
  is_union boolean := true;
  may_lack_terms boolean;
  scored sqlir.clause[];
  part sqlir.clause;
  term text collate "C";
  clause int;
  clause_key text collate "C";
  clause_keys text[] collate "C";
  terms text[] collate "C";
  term_clauses int[];
  labels text[] collate "C";
  fields int[];
  qtf float8[];
  boosts float8[];
begin
  if operator = 'or' and not all_rows and synonyms is null and sqlir.is_bare(query, syntax) then
    foreach term in array sqlir.query_terms(query, {{ analyzer }}, {{ stop_words }}) loop
      clause := coalesce(array_position(terms, term), cardinality(terms) + 1, 1);
      terms[clause] := term;
      term_clauses[clause] := clause;
      qtf[clause] := coalesce(qtf[clause] + 1, 1);
      fields[clause] := 0;
      boosts[clause] := 1;
    end loop;
    labels := terms;
  else
    foreach step in array sqlir.parse(query, syntax, operator, {{ analyzer }}, {{ stop_words }}, {{ v.field_names() }}, synonyms) loop
      if step.kind = 'term' then
        scored := array[sqlir.leaf(step, array_to_string(step.terms, '|'), step.terms, 0)];
      elsif step.arity = 0 then
        scored := {{ ix }}._clauses(q.scope, step);
        if step.kind <> 'phrase' then
          step := sqlir.leaf(step, 'term', scored[cardinality(scored)].terms, 0);
        end if;
      end if;

      if step.scores then
        foreach part in array scored loop
          clause_key := concat(part.field, ':', cardinality(part.terms), ':', part.kind);
          clause := array_position(clause_keys, clause_key);
          if clause is not null then
            -- A term that is typed twice has the mean of its boosts.
            boosts[clause] := (boosts[clause] * qtf[clause] + part.boost) / (qtf[clause] + 1);
            qtf[clause] := qtf[clause] + 1;
            continue;
          end if;
          clause_keys := array_append(clause_keys, clause_key);
          clause := cardinality(clause_keys);
          labels[clause] := part.kind;
          fields[clause] := part.field;
          qtf[clause] := 1;
          boosts[clause] := part.boost;
          terms := array_cat(terms, part.terms);
          term_clauses := array_cat(term_clauses, array_fill(clause, array[cardinality(part.terms)]));
          continue when cardinality(part.terms) <= 1;
          q.is_pooled := true;
          if cardinality(terms) > {{ max_terms }} then
            raise exception 'the query stands for more terms than the limit of {{ max_terms }}: use fewer or longer prefixes'
              using errcode = 'program_limit_exceeded';
          end if;
        end loop;
        if all_rows then
          step.kind := 'all';
        end if;
      end if;

      if step.matches then
        program := array_append(program, step);
      end if;
      is_union := is_union and (step.kind = 'or' or step.kind = 'term' and step.scores and step.matches);
      may_lack_terms := may_lack_terms or step.kind in ('not', 'all');
    end loop;
    if not is_union then
      q.program := program;
    end if;
    if may_lack_terms then
      q.matches_termless := sqlir.matches_termless(program);
    end if;
  end if;

  if qtf is not null then
    q.terms := terms;
    q.term_clauses := term_clauses;
    q.labels := labels;
    q.fields := fields;
    q.qtf := qtf;
    q.boosts := boosts;
  end if;
  return q;
end
{% endfilter %};

-- The index's field weights, with the caller's in their place.
create function {{ ix }}._field_weights(given jsonb) returns float8[]
language plpgsql stable as {% filter body %}
declare
  names constant text[] := {{ v.field_names() }};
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
