{% import "index/macros.sql" as m with context %}
{% import "index/features/macros.sql" as features with context %}
{% import "index/access/token_macros.sql" as tokens with context %}
{% import "index/format/word_macros.sql" as v with context %}
{# Each near word that is tried costs a search, and in a query of more words than this the others are not considered. #}
{% set near_words_to_try = 8 %}
{% set longest_context = 16 %}
-- Correcting a query.

-- The likeliest words to be meant by a typo, best first.
create function {{ ix }}._likeliest_words(the_scope {{ scope.type }}, word text, edits int, min_count bigint) returns text[]
language plpgsql stable as {% filter body %}
begin
  return array(
    select n.word
    from {{ ix }}._near_words(the_scope, sqlir.fold(word, {{ analyzer }}), edits) n
    group by n.word
    having sum(n.count) >= min_count
    order by min(n.edits), sum(n.count) desc, n.word collate "C"
    limit {{ near_words_to_try }});
end
{% endfilter %};

create or replace function {{ ix }}.did_you_mean(
  query text, min_count bigint default 1{{ m.scope_parameter() }}, operator text default 'or', {{ m.row_parameters() }}
) returns text
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q {{ ix }}._search;
  pieces text[] collate "C";  -- the words that may be corrected at the even places, and the text around them
  drafts text[];  -- the same, without the words that are still to be corrected
  word text collate "C";
  is_unknown boolean;
  verdicts jsonb := '{}';
  corrections jsonb := '{}';
  lookups int := 0;
  near text;
  correction text;
  fits boolean;
begin
  {{ m.take_language() }}
  {{ tokens.try_on_behalf("did_you_mean", "query, min_count, operator, filter, among", "text", ["cf"]) | indent(2) }}
  q := {{ ix }}._start({{ m.scope_argument() }});
  if (min_count >= 1) is not true then
    perform sqlir.refuse_parameter('min_count', min_count::text, '1 or more');
  end if;
  perform sqlir.check_query(query, 'web', operator, {{ analyzer }});
  pieces := sqlir.correctable_words(query, {{ analyzer }}, {{ stop_words }});
  drafts := pieces;
  for i in 2..cardinality(pieces) by 2 loop
    word := sqlir.normalize_text(pieces[i], {{ analyzer }});
    if not verdicts ? word then
      -- Stems and synonyms count.
      is_unknown := min_count > all ((({{ ix }}._collect_statistics(q, {{ ix }}._read_query(q, word, 'plain', 'or'))).stats).cf);
      if not is_unknown and num_nonnulls(filter, among) > 0 then
        is_unknown := {{ features.count_rows("word", "'or'") }} = 0;
      end if;
      verdicts := verdicts || jsonb_build_object(word, is_unknown);
      lookups := case when is_unknown then sqlir.count_typo_lookup(lookups) else lookups end;
    end if;
    drafts[i] := case when (verdicts -> word)::boolean then null else pieces[i] end;
  end loop;

  -- From the left, each unknown word becomes the likeliest near word that some row has together with the others.
  for i in 2..cardinality(pieces) by 2 loop
    continue when drafts[i] is not null;
    word := sqlir.normalize_text(pieces[i], {{ analyzer }});
    if not corrections ? word then
      correction := null;
      <<edits>>
      for most in 1..sqlir.usual_edits(word) loop
        foreach near in array {{ ix }}._likeliest_words(q.scope, word, most, min_count) loop
          continue when num_nonnulls(filter, among) > 0 and {{ features.count_rows("near", "'or'") }} = 0;
          drafts[i] := near;
          fits := cardinality(pieces) not between 4 and {{ 2 * longest_context + 1 }} or {{ features.count_rows("array_to_string(drafts, '')", "'and'") }} > 0;
          correction := case when fits then near else coalesce(correction, near) end;
          exit edits when fits;
        end loop;
      end loop;
      corrections := corrections || jsonb_build_object(word, correction);
    end if;
    drafts[i] := corrections ->> word;
    pieces[i] := coalesce(drafts[i], pieces[i]);
  end loop;
  correction := array_to_string(pieces, '');
  return case when correction <> query collate "C" and {{ features.count_rows("correction", "operator") }} > 0 then correction end;
end
{% endfilter %};
{{ m.describe("function", "did_you_mean", "the query with its unknown words corrected, or null if that finds no rows or changes nothing") }}

create or replace function {{ ix }}.corrections(query text, syntax text default 'forgiving'{{ m.scope_parameter() }})
returns table (word text, kind text, correction text)
language plpgsql stable
{{ m.steady_plans() }}
as {% filter body %}
declare
  q {{ ix }}._search;
  synonyms jsonb;
  parsed record;
begin
  {{ tokens.try_on_behalf("corrections", "query, syntax", "triples") | indent(2) }}
  q := {{ ix }}._start({{ m.scope_argument() }});
  synonyms := {{ ix }}._synonyms_in(query, syntax, 'or');
  parsed := {{ ix }}._parse(q, query, syntax, 'or', synonyms{{ ", " ~ analyzer if index.language_column }});
  return query
  select g.word, g.kind, case g.kind
      when 'typo' then ({{ ix }}._likeliest_words(q.scope, g.correction, g.edits, 1))[1]
      when 'completion' then (select c.suggestion from {{ ix }}.suggest(g.correction, 1{{ ", scope" if index.scope }}) c)
      else g.correction
    end
  from sqlir.corrections(query, syntax, {{ analyzer }}, {{ stop_words }}, {{ v.field_names() }}, synonyms, parsed.expansions) g;
end
{% endfilter %};
{{ m.describe("function", "corrections", "what a forgiving search reads in place of each word that no row holds") }}
