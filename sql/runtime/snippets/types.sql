-- Tokens of a text, in order: their offsets, their terms, and the numbers of their first and last words.
create type sqlir.found_terms as (starts int[], ends int[], terms text[] collate "C", firsts bigint[], lasts bigint[]);
