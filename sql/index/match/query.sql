{% import "index/macros.sql" as m with context %}
{% import "index/format/word_macros.sql" as v with context %}
{% set max_terms = 500000 %}
-- From the text of a query to the clauses that score and the program that matches.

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
returns sqlir.parsed_query
language plpgsql stable as {% filter body %}
declare
  synonyms constant jsonb := {{ ix }}._synonyms_in(query, syntax, operator);
  asked sqlir.parsed_query := sqlir.empty_query();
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
          asked.has_multi_term := true;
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
      asked.program := program;
    end if;
    if may_lack_terms then
      asked.matches_termless := sqlir.matches_termless(program);
    end if;
  end if;

  if qtf is not null then
    asked.terms := terms;
    asked.term_clauses := term_clauses;
    asked.labels := labels;
    asked.fields := fields;
    asked.qtf := qtf;
    asked.boosts := boosts;
  end if;
  return asked;
end
{% endfilter %};
