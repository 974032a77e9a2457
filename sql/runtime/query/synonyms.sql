-- What every index's table of synonyms needs. add_synonyms.sql puts them into a query.
{% set max_characters = 200 %}

-- The terms by which synonyms are found, whatever the case of the letters. A stop word counts only inside a compound
-- such as t-shirt.
create or replace function sqlir.synonym_terms(words text, analyzer text, stop_words text[]) returns text[]
language plpgsql stable parallel safe as $$
declare
  stemmer constant regdictionary := sqlir.stemmer(analyzer);
  stop_list constant text[] := sqlir.stop_list(stop_words, analyzer);
  compound text;
  parts text[];
  term text;
  terms text[] := '{}';
begin
  foreach compound in array sqlir.unspaced(
    replace(sqlir.split_compounds(words collate "C", analyzer), '''', case analyzer when 'whitespace' then '''' else ' ' end))
  loop
    parts := sqlir.word_terms(sqlir.words_of(compound, sqlir.seam(), analyzer), analyzer, stemmer, stop_list);
    continue when cardinality(parts) = 1 and sqlir.is_hidden(parts[1]);
    foreach term in array parts loop
      terms := terms || term;
    end loop;
  end loop;
  return terms;
end
$$;

-- The same as one text. It is immutable as to_tsvector is: a rebuild makes the
-- table's indexes again if the server's stems have changed.
create or replace function sqlir.synonym_key(words text, analyzer text, stop_words text[]) returns text
language plpgsql immutable parallel safe as $$
begin
  return array_to_string(sqlir.synonym_terms(words, analyzer, stop_words), ' ');
end
$$;

-- Its arguments are the analyzer and then the stop words.
create or replace function sqlir.check_synonym() returns trigger
language plpgsql as $$
declare
  side text;
begin
  foreach side in array array[new.word, new.synonym] loop
    if length(side) > {{ max_characters }} then
      raise exception 'a synonym has % characters, and the limit is {{ max_characters }}: shorten it', length(side) using errcode = '54000';
    elsif side is not null and sqlir.synonym_key(side, tg_argv[0], tg_argv[1:]) = '' then
      raise exception '% cannot be a synonym, because it has only stop words and punctuation: use another word',
        quote_literal(side) using errcode = '22023';
    end if;
  end loop;
  return new;
end
$$;

-- Takes back what default privileges gave on a new table.
create or replace function sqlir.revoke_from_all(relation regclass) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  grantee text;
begin
  for grantee in
    select distinct case a.grantee when 0 then 'public' else a.grantee::regrole::text end
    from pg_class c, aclexplode(c.relacl) a
    where c.oid = relation and a.grantee <> c.relowner
  loop
    execute format('revoke all on %s from %s', relation, grantee);
  end loop;
end
$$;
