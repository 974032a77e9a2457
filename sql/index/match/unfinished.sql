{% import "index/macros.sql" as m with context %}
{# Costs, in postings read, as measured on short passages: of a term's row, of a bitmap, of keeping a posting, and of a document. #}
{% set list_cost, bitmap_cost, keeping_cost, document_cost = 25, 1500, 4, 60 %}
{# Where the rest of a query rules out few documents, the best ones mostly pass, as they score by completions. Checking
   a segment beforehand is then worth this many times less. #}
{% set wide_discount = 8 %}
-- Matching the word that is still being typed: see runtime/query/unfinished.sql.

-- Those of the `candidates` that pass a leaf of the kind `begun`, and perhaps other documents that do. It reads their
-- stored terms or the lists of the leaf's terms, whichever costs less. Null if that is more than `most_to_read` allows.
create function {{ ix }}._begun_bits(the_segment int, size int, step sqlir.clause, candidates varbit, most_to_read bigint) returns varbit
language plpgsql stable as {% filter body %}
declare
  letters constant text := step.terms[1];
  strays constant text[] := step.terms[2:];
  is_stray constant jsonb := jsonb_object(strays, strays);
  count constant bigint := bit_count(candidates);
  budget float8;
  loaded text[] := strays;
  list record;
  ids bigint[];
begin
  if count > size / 2 then
    most_to_read := most_to_read / {{ wide_discount }};
  end if;
  budget := least(count, most_to_read) * {{ document_cost }};
  -- A small segment has no lists.
  if not {{ m.is_small("the_segment") }} then
    for list in select p.term, p.df, p.df > size / {{ dense_share }} or step.field > 0 as is_loaded from {{ ix }}._lists_between(the_segment, letters, sqlir.past(letters)) p loop
      budget := budget - {{ list_cost }} - case
        when list.is_loaded and step.field = 0 then {{ bitmap_cost }}
        else list.df * (1 + {{ keeping_cost }} * count::float8 / size)
      end;
      exit when budget < 0;
      loaded := case when list.is_loaded then loaded || list.term else loaded end;
    end loop;
    if budget >= 0 then
      return {{ ix }}._term_bits(the_segment, size, loaded, step.field) | sqlir.to_bits(sqlir.in_bitmap(array(
        select unnest(p.docs) from {{ ix }}._lists_between(the_segment, letters, sqlir.past(letters)) p
        where p.df <= size / {{ dense_share }} and step.field = 0), candidates), size);
    end if;
  end if;
  if count > most_to_read then
    return null;
  end if;
  ids := {{ m.ids_of("the_segment", "sqlir.to_docs(candidates)") }};
  return sqlir.to_bits(array(
    select {{ m.doc_of("l.id") }} from {{ ix }}._documents_of(ids) l where sqlir.has_begun({{ m.terms_searched_by("step") }}, letters, is_stray)), size);
end
{% endfilter %};
