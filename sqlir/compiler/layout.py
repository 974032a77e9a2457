"""The names and sizes that every template of an index shares."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlir.definition import Column, Definition, short_name, store_name
from sqlir.models import BM25, MODELS, FieldWeights
from sqlir.quoting import ident, literal
from sqlir.version import FORMAT

# An index without a scope has one all the same, in which every row is. That keeps the templates free of cases.
_ONE_SCOPE = Column("scope", "boolean")

# What is stored depends on these. To change one, raise FORMAT.
FORMAT_CONSTANTS = {
    # A document's id is its segment's, shifted by this, plus its number in that segment.
    "doc_bits": 24,
    # Values that each document has are stored in blocks of this many.
    "max_tf_block": 240,
    "row_id_block": 240,
    "move_block": 512,
    # In a large segment, the lists of up to this many documents are packed.
    "packed_df": 24,
    # A frequent term lists this many of its best documents. A search for a short ranking starts with only a few.
    "champions": 112,
    "few_champions": 14,
    # A bitmap is stored uncompressed if at least one bit in this many is set.
    "dense_share": 64,
    # A large segment with more written words than this also lists them for quick look-ups.
    "large_vocabulary": 8192,
    # Bounds of cosine norms have this many levels to a doubling, and leave out terms whose idf is less than this.
    "norm_levels": 24,
    "least_idf": 1.5,
}

# Upkeep is measured in cost. Taking one term of one document through one phase costs 1, which is about 0.4 us.
_COSTS = {
    # A document costs its terms, and this much itself.
    "document_cost": 16,
    "list_cost": 12,
    "pack_bytes_per_cost": 3,
    "word_cost": 5,
    "row_cost": 4,
    "filter_cost": 10,
    "marked_row_cost": 64,
    "statement_cost": 1024,
    # A flush takes each term through this many phases.
    "flush_weight": 2,
    # A step costs at least this much, and a large budget is spent in steps of at most this.
    "step_cost": 20_000,
    "largest_step": 2**20,
    # A step of the least cost merges a list of more documents than this in slices, and a larger one in proportion.
    "slice_postings": 2**15,
    # Writers ask for upkeep about once in this cost. They do up to this many times the cost of what they wrote, and
    # half a step more, since small writes also have flushes to pay for.
    "request_cost": 2**11,
    "upkeep_share": 12,
    # A merge writes a long filter column in shares of this many blocks of `row_ids`.
    "filter_share_blocks": 16,
    "maintain_budget": 2**18,
    "max_segment_cost": 2**25,
    # Work of more cost than this is shared with parallel workers.
    "parallel_cost": 2**20,
}

# These only change how fast things are.
TUNING = _COSTS | {
    # A partition's entries become a segment once they are this many, or this large. A large write takes up to
    # `largest_flush` times as many at once.
    "flush_entries": 256,
    "flush_cost": 2**14,
    "flush_bytes": 2**17,
    "largest_flush": 8,
    # They do so earlier if their scope has this many, or once this many entries have been written since.
    "most_buffered": 1024,
    "oldest_entry": 2**14,
    # A writer looks at this many of the oldest deletions for each step that it can afford.
    "most_erasures": 64,
    # A writer reads this much of a table to compare it with the index.
    "writers_comparison_bytes": 2**23,
    # `health` reports a backlog of more entries in a scope, or of more segments in its part of a partition.
    "backlog_entries": 10_000,
    "backlog_segments": 128,
    # A step indexes up to this many marked rows.
    "most_marked": 2048,
    # A low-water mark names up to this many transactions.
    "most_stragglers": 16,
    # This many segments of like size are merged, or up to this many if more are waiting.
    "merge_fan_in": 8,
    "most_inputs": 32,
    # Writers do more for each so many of a scope's segments that wait in jobs.
    "crowded_segments": 40,
    # Writers leave their upkeep to `maintain` for this long after it ran, unless it falls behind.
    "maintenance_seconds": 90,
    # A segment keeps its postings in buckets, each of about this many tokens, up to this many documents and this cost.
    # A bucket holds documents as smallints, which also limits `batch_rows` and the entries of a flush.
    "bucket_tokens": 120,
    "small_segment": 4096,
    "small_segment_cost": 2**19,
    # `maintain` surveys a scope once this share of it has had no survey. A term whose idf in the scope is less than
    # this share of its idf in the reference segment gets an override.
    "unsurveyed_share": 0.125,
    "least_idf_ratio": 0.9,
    # A row is analysed in memory, at many times its size.
    "max_row_bytes": 2**25,
    # Text is analysed in batches of at most this many rows and bytes.
    "batch_rows": 4000,
    "batch_bytes": 2**22,
    # A write of no more text than this is analysed without remembering the terms of its words.
    "little_bytes": 2**13,
    # The trigger appends one new row of up to this size by itself.
    "short_row_bytes": 2**11,
    # Short lists are packed into rows of up to about this size.
    "pack_bytes": 2048,
    # A term of more documents than this, in a large segment of more than this, gets a bitmap and bounds.
    "frequent_df": 128,
    "prunable_segment": 2048,
    # Pruning probes the bitmaps of at most this many terms. It reads the lists of any others in full.
    "max_probes": 16,
    # A walk bounds its term anew for each of this many stretches of a segment.
    "stretches": 16,
    # Up to this many matches of a segment are looked up in the terms' lists, with no bitmap and no pruning.
    "few_matches": 300,
    # A ranking that is checked afterwards, and falls short, is tried again this many times as deep.
    "deepening": 8,
    # Written words are stored in blocks of this many. A merge lists about this many for typos in one step, but
    # takes no more steps than this.
    "block_words": 48,
    "spelling_share": 8192,
    "most_spelling_parts": 16,
}

CONSTANTS = FORMAT_CONSTANTS | TUNING


def context(definition: Definition) -> dict[str, Any]:
    """Private tables name their columns by position (key_1, filter_1), so that no user's name can clash with ours."""
    ix, store = ident(definition.name), ident(store_name(definition.name))
    keys = {f"key_{n}": key for n, key in enumerate(definition.keys, 1)}
    filters = {f"filter_{n}": column for n, column in enumerate(definition.filters, 1)}
    stop_words = ", ".join(map(literal, definition.stop_words))
    # Those with a column `segment`, whose rows go with their segment.
    segment_tables = [
        "postings",
        "slices",
        "buckets",
        "row_ids",
        "max_tfs",
        "words",
        "frequent_words",
        "spellings",
        "norms",
        "surveys",
        "idf_overrides",
    ]
    segment_tables += [
        f"filter_{part}" for part in ("summaries", "pages", "slices", "bins", "steps", "blocks") if filters
    ]
    key_block = _key_block(definition.keys)
    segment_tables += ["keys"] if key_block else []
    return CONSTANTS | {
        "format": FORMAT,
        "index": definition,
        "shape": _shape(definition),
        "ix": ix,
        "store": store,
        "store_name": store_name(definition.name),
        # What stands before a table's name: for upkeep, and for searches, which read its access view.
        "stored": f"{store}.",
        "readable": f"{ix}._",
        "keys": keys,
        "filters": filters,
        "carried": keys | filters,
        "fields": range(1, len(definition.fields) + 1),
        "scope": definition.scope or _ONE_SCOPE,
        "key_block": key_block,
        "key_names": dict(zip(keys, map(ident, definition.key_names()), strict=True)),
        "scope_name": definition.scope and ident(_scope_name(definition.scope.name)),
        "built_in_parameters": {name: p for model in MODELS.values() for name, p in model.parameters().items()},
        "bm25_parameters": BM25.parameters(),
        "weight_range": FieldWeights.weight,
        "composite_key": definition.has_composite_key,
        "key_type": f"{ix}.key" if definition.has_composite_key else definition.keys[0].argument_type,
        "analyzer": literal(definition.analyzer),
        "stop_words": f"array[{stop_words}]" if stop_words else "null::text[]",
        "searched_tables": ["documents", "forward", "valid_low_water", "marks"]
        + [table for table in segment_tables if table not in ("slices", "filter_slices", "surveys")],
        "content_tables": ["jobs", "marks", "pending", "low_water", "segments", "forward", "moves", *segment_tables],
        "segment_tables": segment_tables,
        "trigger_prefix": f"sqlir_{short_name(definition.name)}_",
    }


def _shape(definition: Definition) -> str:
    """The same for the indexes of all shards of a table."""
    unnamed = replace(definition, name="shard", schema=None, table="")
    return hashlib.sha256(unnamed.to_json().encode()).hexdigest()[:16]


def _key_block(keys: Sequence[Column]) -> int | None:
    """How many keys fill a page, if they are packed. Only an array of values of one width gives any of them at once."""
    widths = {"smallint": 2, "integer": 4, "bigint": 8, "uuid": 16}
    width = widths.get(keys[0].declaration.lower()) if len(keys) == 1 else None
    return width and 8000 // width


def _scope_name(name: str) -> str:
    outputs = ("term", "tf", "df", "cf", "length", "documents", "tokens", "terms", "avg_length")
    return f"{name}_key" if name in outputs else name
