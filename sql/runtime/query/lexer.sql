-- From a query to its tokens, and all syntax errors.
--
-- A token borrows the type sqlir.clause. `kind` is word, phrase, phrase_prefix, prefix, suffix, infix, fuzzy, AND, OR,
-- NOT (also for -), + or a parenthesis; `terms` holds the text as typed. `field`, `distance` and `boost` are what was
-- written around it; a group's are on its `(`, whose `distance` is the index of its `)`. `arity` is the token's position in the query.
--
-- Positions are NULL unless the syntax is strict. That turns each error into nothing, and the code after it recovers.

create or replace function sqlir.syntax_error(place int, problem text) returns void
language plpgsql stable strict parallel safe as $$
begin
  raise exception 'syntax error in the query at position %: %', place, problem using errcode = '42601';
end
$$;

-- The query cut before and after each space, quote and parenthesis. Every character keeps its position.
create or replace function sqlir.query_pieces(query text) returns text[]
language sql immutable parallel safe as $$
  select array_remove(string_to_array(
    replace(replace(replace(replace(
      rtrim(case
        when query ~ '[^ -~]' then regexp_replace(
          translate(query, E'\u201c\u201d\u201e\u201f\u00ab\u00bb\uff02', '"""""""'),
          '[[:cntrl:]' || sqlir.unicode_spaces() || ']', ' ', 'g')
        else query
      end),
      ' ', E'\n \n'), '"', E'\n"\n'), '(', E'\n(\n'), ')', E'\n)\n'),
    E'\n'), '')
$$;

create or replace function sqlir.lex(query text, is_strict boolean, fields text[]) returns sqlir.clause[]
language plpgsql stable strict parallel safe as $$
declare
  pieces text[] := sqlir.query_pieces(query);
  i int := 1;
  piece text;
  place int;
  next_place int := case when is_strict then 1 end;
  tokens sqlir.clause[];
  token sqlir.clause;
  field int := 0;        -- of the operand to come
  named int;
  quoted text[];
  open_groups int[];     -- indexes of their tokens, up to `depth`
  depth int := 0;
  just_closed int;       -- index of the token of the phrase or group that ended with the previous piece
  suffix_of int;
begin
  while i <= cardinality(pieces) loop
    piece := pieces[i];
    i := i + 1;
    place := next_place;
    next_place := place + length(piece);
    suffix_of := just_closed;
    just_closed := null;
    continue when piece = ' ';

    if piece not in ('"', '(', ')', 'AND', 'OR', 'NOT') then
      if suffix_of is not null and left(piece, 1) in ('~', '^', '*') then
        token := sqlir.lex_suffix(tokens[suffix_of], piece, place);
        if token.kind is not null then
          tokens[suffix_of] := token;
          continue;
        end if;
      end if;

      -- A sign and a field, in either order. Each must touch its operand.
      loop
        if left(piece, 1) in ('+', '-') then
          -- A lone dash, --option and "quoted"-like are text.
          exit when case substr(piece, 2, 1)
            when '' then (pieces[i] in ('"', '(')) is not true
            when '+' then true
            when '-' then true
            else suffix_of is not null and left(piece, 1) = '-'
          end;
          tokens := tokens || (replace(left(piece, 1), '-', 'NOT'), place, array[left(piece, 1)], 0, 0, 1, true, true)::sqlir.clause;
          piece := substr(piece, 2);
        end if;
        exit when strpos(piece, ':') = 0 or field > 0;
        field := sqlir.lex_field(piece, pieces[i] in ('"', '('), fields, next_place - length(piece));
        exit when field = 0;
        piece := substr(piece, strpos(piece, ':') + 1);
      end loop;
      continue when piece = '';

      token := ('word', place, array[piece], field, 0, 1, true, true)::sqlir.clause;
      if strpos(piece, '*') + strpos(piece, '~') + strpos(piece, '^') > 0 then
        token := coalesce(sqlir.lex_suffix(token, piece, next_place - length(piece)), token);
      end if;

    elsif piece = '"' then
      quoted := '{}';
      -- Inches, as in 12" pizza, open no phrase.
      if (right(pieces[i - 2], 1) between '0' and '9' and pieces[i] = ' ') is true then
        perform sqlir.syntax_error(place, 'this quote closes no phrase');
        continue;
      end if;
      while pieces[i + cardinality(quoted)] <> '"' loop
        quoted := quoted || pieces[i + cardinality(quoted)];
      end loop;
      if i + cardinality(quoted) > cardinality(pieces) then
        perform sqlir.syntax_error(place, 'this quote is never closed');
        continue;
      end if;
      i := i + cardinality(quoted) + 1;
      piece := array_to_string(quoted, '');
      next_place := next_place + length(piece) + 1;

      if left(pieces[i], 1) = ':' and (pieces[i] <> ':' or pieces[i + 1] in ('"', '(')) then
        named := sqlir.field_number(piece, fields, place);
        if named > 0 then
          field := named;
          pieces[i] := substr(pieces[i], 2);
          next_place := next_place + 1;
          continue;
        end if;
      end if;
      token := (case when piece ~ '[^ *][*]$' then 'phrase_prefix' else 'phrase' end, place, array[rtrim(piece, '*')], field, 0, 1, true, true)::sqlir.clause;
      just_closed := coalesce(cardinality(tokens), 0) + 1;

    else
      token := (piece, place, null, field, 0, 1, true, true)::sqlir.clause;
      if piece = '(' then
        depth := depth + 1;
        open_groups[depth] := coalesce(cardinality(tokens), 0) + 1;
      elsif piece = ')' and depth = 0 then
        perform sqlir.syntax_error(place, 'this parenthesis closes nothing');
        continue;
      elsif piece = ')' then
        just_closed := open_groups[depth];
        depth := depth - 1;
        tokens[just_closed].distance := cardinality(tokens) + 1;
      end if;
    end if;

    tokens := tokens || token;
    field := 0;
  end loop;

  if is_strict then
    perform sqlir.check_operands(tokens);
    perform sqlir.syntax_error(tokens[open_groups[depth]].arity, 'this parenthesis is never closed');
  end if;
  -- Someone is still typing: the groups end with the query. Past ten it is pasted text, which has no depth to limit.
  while depth > 0 loop
    if depth > 10 then
      tokens[open_groups[depth]].kind := 'stray';
    else
      tokens := tokens || '(")",,,0,0,1,t,t)'::sqlir.clause;
      tokens[open_groups[depth]].distance := cardinality(tokens);
    end if;
    depth := depth - 1;
  end loop;
  return tokens;
end
$$;

-- The position of a name in `fields`, or 0. An exact match wins; else letter case is ignored, and _ is a space.
create or replace function sqlir.field_number(name text, fields text[], place int) returns int
language plpgsql stable parallel safe as $$
begin
  if name = any (fields) then
    return array_position(fields, name);
  end if;
  for number in 1 .. cardinality(fields) loop
    if replace(sqlir.normalize_text(name, 'simple'), ' ', '_') = replace(sqlir.normalize_text(fields[number], 'simple'), ' ', '_') then
      return number;
    end if;
  end loop;
  if place is not null then
    perform sqlir.syntax_error(place, format('unknown field "%s": use one of %s, or put the text in quotes',
                                             left(name, 63), array_to_string(fields, ', ')));
  end if;
  return 0;
end
$$;

-- The field that a piece names before its first colon, or 0 if the colon is text.
create or replace function sqlir.lex_field(piece text, opener_follows boolean, fields text[], place int) returns int
language plpgsql stable parallel safe as $$
declare
  colon int := strpos(piece, ':');
  -- 12:30, http://host and std::sort are no mistakes.
  is_text boolean := left(piece, 1) between '0' and '9' or substr(piece, colon + 1, 1) in ('/', ':');
  number int := sqlir.field_number(left(piece, colon - 1), fields, case when not is_text then place end);
begin
  if number > 0 and colon = length(piece) and opener_follows is not true then
    perform sqlir.syntax_error(place + colon - 1, 'a word, phrase or group must follow the colon, without a space');
    return 0;
  end if;
  return number;
end
$$;

-- `token` with the *, ~n and ^n around `piece`, or NULL if they are text. After a phrase or group, `piece` holds
-- nothing else.
create or replace function sqlir.lex_suffix(token sqlir.clause, piece text, place int) returns sqlir.clause
language plpgsql stable parallel safe as $$
declare
  is_open_at_start constant boolean := token.kind = 'word' and piece ~ '^[*][^*~^]';
  parts text[] := regexp_match(
    substr(piece, 1 + is_open_at_start::int), E'^([^*~^]*)([*]*)(~[0-9]*)?(?:\\^([0-9]+(?:[.][0-9]+)?|[.][0-9]+))?(~[0-9]*)?[,.;!?]*$');
  word text := parts[1];
  has_star boolean := parts[2] <> '';
  tilde text := coalesce(parts[3], parts[5]);
  distance numeric;
begin
  place := place + length(substring(piece, case when is_open_at_start then '^.[^*~^]*' else '^[^*~^]*' end));
  -- No number that means anything is longer, and a far longer one would overflow.
  if parts is null or length(piece) - length(word) > 1000 then
    if piece ~ '[*^]|~[-0-9]' then
      perform sqlir.syntax_error(place, 'expected word*, *word*, word~1, "a phrase"~3 or word^2.5');
    end if;
    return null;
  elsif token.kind = 'word' and word = '' then
    perform sqlir.syntax_error(place, format('%s must follow a word, without a space', left(piece, 1)));
    return null;
  end if;

  token.boost := least(round(coalesce(parts[4]::numeric, 1), 30), 1e30);
  distance := nullif(substr(tilde, 2), '');
  if token.kind <> 'word' then
    if has_star and token.kind <> '(' then
      token.kind := 'phrase_prefix';
    end if;
    if has_star and token.kind = '(' then
      perform sqlir.syntax_error(place, '* can follow only a word or a phrase');
    elsif token.kind = '(' and tilde is not null then
      perform sqlir.syntax_error(place, '~ can follow only a word or a phrase');
    elsif tilde = '~' then
      perform sqlir.syntax_error(place, 'a number must follow ~');
    elsif distance is not null then
      token.distance := least(distance, 1e9);
    end if;
    return token;
  end if;

  token.terms := array[word];
  if has_star or is_open_at_start then
    token.kind := case when not has_star then 'suffix' when is_open_at_start then 'infix' else 'prefix' end;
    if tilde is not null then
      perform sqlir.syntax_error(place, 'a word takes * or ~, not both');
    end if;
  elsif distance > 2 and right(word, 1) between '0' and '9' then
    return null;  -- A range, such as 10~20.
  elsif tilde = '~' or distance > 0 then
    if distance > 2 then
      perform sqlir.syntax_error(place, 'a word takes ~1 or ~2');
    end if;
    token.kind := 'fuzzy';
    token.distance := least(coalesce(distance, sqlir.usual_edits(word)), 2);
  end if;
  return token;
end
$$;

-- Under strict syntax, every operator has its operands.
create or replace function sqlir.check_operands(tokens sqlir.clause[]) returns void
language plpgsql stable strict parallel safe as $$
declare
  token sqlir.clause;
  previous sqlir.clause;
  follows_operand boolean;
begin
  for i in 1 .. cardinality(tokens) loop
    previous := token;
    token := tokens[i];
    follows_operand := i > 1 and previous.kind not in ('(', 'AND', 'OR', 'NOT', '+');
    if token.kind in ('AND', 'OR') and not follows_operand then
      perform sqlir.syntax_error(token.arity, format('%s needs a word, phrase or group before it', token.kind));
    elsif token.kind in ('AND', 'OR', 'NOT') and coalesce(tokens[i + 1].kind, ')') = ')' then
      perform sqlir.syntax_error(token.arity, format('%s needs a word, phrase or group after it', token.kind));
    elsif token.kind = ')' and previous.kind = '(' then
      perform sqlir.syntax_error(previous.arity, 'these parentheses are empty');
    end if;
  end loop;

  if token.kind = 'word' and token.terms[1] in ('+', '-') then
    perform sqlir.syntax_error(token.arity, format('%s needs a word, phrase or group after it', token.terms[1]));
  elsif token.kind = 'word' and token.terms[1] in ('and', 'or') and token.field = 0 and follows_operand then
    perform sqlir.syntax_error(
      token.arity, format('the query breaks off after "%s": complete it, or put the word in quotes', token.terms[1]));
  end if;
end
$$;
