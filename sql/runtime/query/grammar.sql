-- From tokens to a postfix program.
--
--   group    = clause*                       side by side
--   clause   = conjunction (OR conjunction)*
--   conjunction = operand (AND operand)*
--   operand  = (NOT | +)* (word | phrase | wildcard | fuzzy | "(" group ")")
--
-- An operator without an operand is ignored, and an operand without terms vanishes, so any tokens give a program.
-- A bare stop word vanishes too, unless it is kept because the query, or a group that is not bare, has nothing else.
{% set max_depth = 200 %}

{# Appending an element is done in place; `array || array` copies both, which would take quadratic time. #}
{% macro append(target, source) %}
foreach step in array {{ source }} loop {{ target }} := {{ target }} || step; end loop
{%- endmacro %}
create or replace function sqlir.operator_step(kind text, arity int) returns sqlir.clause
language sql immutable parallel safe as $$
  select (kind, arity, null, 0, 0, 1, false, true)::sqlir.clause
$$;

-- Whether a token is AND, OR or NOT, rather than a sign.
create or replace function sqlir.is_spelled_operator(token sqlir.clause) returns boolean
language sql immutable parallel safe as $$
  select (token.kind in ('AND', 'OR', 'NOT') and token.terms is null) is true
$$;

-- The step that wants a share, such as '75%', of `arity` sets: rounded down, and at least one.
create or replace function sqlir.share_step(share text, arity int) returns sqlir.clause
language plpgsql immutable parallel safe as $$
declare
  needed constant int := arity * rtrim(share, '%')::int / 100;
  step sqlir.clause := sqlir.operator_step(case when needed <= 1 then 'or' when needed = arity then 'and' else 'at_least' end, arity);
begin
  step.distance := case step.kind when 'at_least' then needed else 0 end;
  return step;
end
$$;

-- The programs of `arity` operands as one, under 'and', 'or' or a share. A single operand needs no operator.
create or replace function sqlir.joined(operands sqlir.clause[], operator text, arity int) returns sqlir.clause[]
language sql immutable parallel safe as $$
  select operands || case
    when arity > 1 then array[case when operator in ('and', 'or') then sqlir.operator_step(operator, arity) else sqlir.share_step(operator, arity) end]
  end
$$;

-- The program of the group that opens with tokens[i], or of the whole query for i = 0. `context` has the field,
-- boost and `scores` that its operands inherit.
create or replace function sqlir.parse_group(
  tokens sqlir.clause[], i int, depth int, context sqlir.clause, keeps_stop_words boolean, operator text,
  analyzer text, stemmer regdictionary, stop_list text[]
) returns sqlir.clause[]
language plpgsql stable parallel safe as $$
declare
  token sqlir.clause;
  step sqlir.clause;
  -- The operand being read, and the operators before it.
  operand sqlir.clause[];
  joiner text;
  negations int := 0;
  has_plus boolean := false;
  is_bare boolean;
  drops_stop_word boolean;
  -- The clause being read. Only one of a single operand has a sign.
  clause sqlir.clause[];
  conjuncts int := 0;
  disjuncts int := 0;
  sign text;
  -- The finished clauses: those that every row must pass, and those of which one is enough.
  required sqlir.clause[];
  required_count int := 0;
  optional sqlir.clause[];
  optional_count int := 0;
  optional_only_scores boolean;
begin
  if depth > {{ max_depth }} then
    raise exception 'the query nests parentheses deeper than the limit of {{ max_depth }}: simplify it'
      using errcode = '54000';
  end if;

  loop
    i := i + 1;
    token := tokens[i];
    if token.kind in ('AND', 'OR', 'NOT', '+', 'stray') then
      if token.kind = '+' then
        has_plus := true;
      elsif token.kind = 'NOT' then
        negations := negations + 1;
      elsif token.kind <> 'stray' then
        joiner := token.kind;
        negations := 0;
      end if;
      continue;
    end if;
    if coalesce(token.kind, ')') = ')' then
      token := null;
      joiner := null;
    end if;

    -- What this token is not joined to is complete.
    if conjuncts > 0 and joiner is distinct from 'AND' then
      if conjuncts > 1 then
        clause := clause || sqlir.operator_step('and', conjuncts);
        sign := null;
      end if;
      conjuncts := 0;
      disjuncts := disjuncts + 1;
    end if;
    if disjuncts > 0 and joiner is null then
      if disjuncts > 1 then
        clause := clause || sqlir.operator_step('or', disjuncts);
        sign := null;
      end if;
      if sign is not null or operator = 'and' then
        {{ append("required", "clause") }};
        required_count := required_count + 1;
        optional_only_scores := optional_only_scores or sign = '+';
      else
        {{ append("optional", "clause") }};
        optional_count := optional_count + 1;
      end if;
      clause := null;
      disjuncts := 0;
    end if;
    exit when token.kind is null;

    is_bare := not has_plus and joiner is null;
    drops_stop_word := is_bare and negations = 0 and token.field = 0 and not keeps_stop_words;
    if depth > 0 or negations > 0 or token.boost <> 1 then
      token.field := coalesce(nullif(token.field, 0), context.field);
      token.scores := context.scores = (negations % 2 = 0);
      token.boost := token.boost * context.boost;
      -- Bounded, so that no score overflows or underflows.
      if token.boost > 0 then
        token.boost := least(greatest(token.boost, 1e-9), 1e9);
      end if;
    end if;
    if token.kind = '(' then
      operand := sqlir.parse_group(tokens, i, depth + 1, token, keeps_stop_words, operator, analyzer, stemmer, stop_list);
      if operand is null and not keeps_stop_words and (not drops_stop_word or sqlir.is_spelled_operator(tokens[token.distance + 1])) then
        operand := sqlir.parse_group(tokens, i, depth + 1, token, true, operator, analyzer, stemmer, stop_list);
      end if;
      i := token.distance;
    else
      operand := sqlir.parse_words(
        token,
        is_bare and token.scores and coalesce(tokens[i + 1].kind not in ('AND', 'OR'), true),
        drops_stop_word and not sqlir.is_spelled_operator(tokens[i + 1]),
        operator, analyzer, stemmer, stop_list);
    end if;

    if operand is not null then
      if clause is null then
        clause := operand;
      else
        {{ append("clause", "operand") }};
      end if;
      if negations % 2 = 1 then
        clause := clause || sqlir.operator_step('not', 1);
      end if;
      conjuncts := conjuncts + 1;
      sign := case when negations > 0 then '-' when has_plus then '+' end;
    end if;
    joiner := null;
    negations := 0;
    has_plus := false;
  end loop;

  return sqlir.side_by_side(required, required_count, optional, optional_count, optional_only_scores, operator);
end
$$;

-- Clauses side by side: a row passes every required one, and one or a share of the optional ones. Under 'or' those
-- may only score.
create or replace function sqlir.side_by_side(
  required sqlir.clause[], required_count int, optional sqlir.clause[], optional_count int, optional_only_scores boolean,
  operator text
) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
begin
  if optional is null then
    return sqlir.joined(required, 'and', required_count);
  elsif optional_only_scores and operator = 'or' then
    return sqlir.joined(required || sqlir.scoring_leaves(optional), 'and', required_count);
  end if;
  return sqlir.joined(sqlir.joined(optional, operator, optional_count) || required, 'and', required_count + 1);
end
$$;

create or replace function sqlir.scoring_leaves(program sqlir.clause[]) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
declare
  step sqlir.clause;
  leaves sqlir.clause[];
begin
  foreach step in array program loop
    continue when not step.scores;
    step.matches := false;
    leaves := leaves || step;
  end loop;
  return leaves;
end
$$;

-- Merges each `and` or `or` into a parent of its own kind. Read backwards, a program gives parents first.
create or replace function sqlir.flatten(program sqlir.clause[]) returns sqlir.clause[]
language plpgsql immutable parallel safe as $$
declare
  step sqlir.clause;
  parents int[];    -- for each operand still to come, the index of its operator
  pending int;
  parent int;
begin
  if program is null or cardinality(program) < 5 then
    return coalesce(program, '{}');
  end if;
  pending := 1;
  for i in reverse cardinality(program) .. 1 loop
    step := program[i];
    continue when not step.matches;
    pending := pending - 1;
    continue when step.arity = 0;
    parent := parents[pending + 1];
    if step.kind in ('and', 'or') and step.kind = program[parent].kind then
      program[parent].arity := program[parent].arity + step.arity - 1;
      program[i] := null;
    else
      parent := i;
    end if;
    for operand in 1 .. step.arity loop
      parents[pending + operand] := parent;
    end loop;
    pending := pending + step.arity;
  end loop;
  return array_remove(program, null);
end
$$;
