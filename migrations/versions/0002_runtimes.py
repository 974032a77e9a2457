"""The functions that indexes share move to a schema for each release.

Indexes of format 1 call theirs in the schema `sqlir`, by name. They stay, with a comment by which `sqlir.retire` finds
them once the last such index is gone.
"""

from alembic.operations import Operations

revision = "0002"
down_revision = "0001"

_PRIVATE_ROUTINES = """
add_synonyms, analyze_batch, analyze_text, analyze_values, best_marks, blank_separators, blank_unicode, check_column,
check_compiled, check_field_column, check_filter_column, check_operands, check_owner, check_query, check_snapshot,
check_source, check_stored, check_synonym, check_visible, choose_bins, collated, column_type, column_values, combine,
concatenate, conjunction, cosine_survivors, count_typo_lookup, create_index_schema, derivation, differ, drop_index,
drop_parts, drop_private_functions, edits, escape_html, fetched, field_number, find_any_terms, find_marks, find_stemmer,
find_terms, flatten, hand_over, has_loose_phrase, has_order, has_phrase, has_spelling, health, hold_index, in_bitmap,
index_objects, index_status, input_loss, intact_thirds, is_ascii, is_bare, is_hashed, is_in_stored_order, is_index,
is_lone_character, is_overlong, is_subscribed, join_marks, joined, json_strings, key_columns, leaf, letter_spans, lex,
lex_field, lex_suffix, matches_termless, may_be_near, merge_parameters, narrow, no_bits, normalize_text,
normalize_unicode, operator_step, own_models, parse_group, parse_one_phrase, parse_signed_words, parse_words,
partition_seals, partitions_seal, passage, past, path_of_namesake, phrase_leaf, phrase_marks, policies_read_only,
present_columns, query_pieces, read_condition, read_operands, refuse_filter, refuse_other_parameters, refuse_parameter,
refuse_stale, refuse_suspended, revoke_from_all, scoring_leaves, seize_index, separate_words, set_own_model,
set_privileges, set_triggers, shorten, side_by_side, source_of, source_query, spans_in_piece, split_words, stands_free,
stem, stemmer, stop_list, stored_part, strip_accents, survivors, suspend_index, synonym_key, syntax_error, term,
term_beginning, term_patterns, third_offset, to_bits, to_docs, token, tokens, total, tune_tables, uncompiled_models,
unicode_capitals, unicode_cjk, unicode_invisibles, unicode_latin_greek, unicode_lower_case, unicode_marks,
unicode_reordered, unicode_separators, unicode_spaces, unite, unusual_term, usual_edits, value_separator, value_text,
wanted_triggers, with_alternatives, without, word_array, word_spans, words_of_each, wreckage, write_marks, written_out
"""
_MARK = "sqlir: for indexes of format 1"


def upgrade(op: Operations) -> None:
    op.execute(f"comment on type sqlir.partial_scores is '{_MARK}'")
    op.execute(
        f"""
do $$
declare
  routine regprocedure;
begin
  for routine in
    select oid from pg_proc where pronamespace = 'sqlir'::regnamespace and proname = any ('{{{_PRIVATE_ROUTINES}}}')
  loop
    execute format('comment on routine %s is %L', routine, '{_MARK}');
  end loop;
end
$$"""
    )
