"""The scripts that make, refresh and drop an index. Each runs in its caller's transaction."""

import functools
import hashlib
import re

from sqlir.compiler.layout import context
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.scoring import Scoring
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.models import BM25, BM25RM3, MODELS, FeedbackModel, Model, stored
from sqlir.models.model import VectorModel
from sqlir.quoting import dollar_quoted, ident, literal

# Made once. These name the source or hold data.
_STORAGE = [
    "format/public_types",
    "format/declared",
    "format/tables",
    "format/source",
    "format/views",
    "access/views",
    "access/token_views",
    "format/synonyms",
]

# Made again whenever sqlir changes, in this order. These name no column of the source, which may have been renamed.
_FUNCTIONS = [
    "match/types",
    "write/filters",
    "write/summarize",
    "write/invert",
    "write/segment",
    "write/words",
    "write/norms",
    "write/survey",
    "write/low_water",
    "write/flush",
    "write/merge_postings",
    "write/merge",
    "write/upkeep",
    "write/append",
    "write/build",
    "write/agreement",
    "write/triggers",
    "write/watch",
    "access/documents",
    "access/verify",
    "access/tokens",
    "access/status",
    "match/words",
    "match/typos",
    "match/synonyms",
    "match/query",
    "match/hits",
    "match/statistics",
    "match/narrow",
    "match/filter",
    "match/among",
    "match/matching",
    "match/boolean",
    "features/snippet",
    "features/suggest",
    "features/facets",
    "check/filters",
    "rank/best",
    "rank/confirm",
    "rank/pooling",
    "rank/documents",
    "rank/cosine_bounds",
    "rank/feedback",
    "rank/explain",
    "features/similar",
    "features/fuse",
    "features/views",
    "check/norms",
    "check/check",
    "features/report_readers",
    "features/reports",
]

# Private functions that a view or a trigger uses, and that are therefore replaced in place and never dropped.
_KEPT = [
    "read",
    "source",
    "on_request",
    "_is_restricted",
    "on_write",
    "on_truncate",
    "settle_after_restore",
    "_verify",
    "_lists_of",
    "_vocabulary_size",
]
# Views and STABLE functions that searchers do not get.
_OWNERS_ONLY = ["_source_scope", "_honours", "_store"]

_RESERVED_PARAMETERS = {"query", "top", "syntax", "operator", "filter", "among", "scope", "key", "model"}


def schema_script(definition: Definition) -> str:
    """An empty index that is not ready and has no triggers yet."""
    schema = render("index/lifecycle/schema.sql", **context(definition))
    return "\n".join([schema, *_sections(definition, _STORAGE), functions_script(definition)])


def create_script(definition: Definition) -> str:
    """A whole index. Writers of the source wait until the transaction ends."""
    return "\n".join([schema_script(definition), *_sections(definition, ["lifecycle/build_now"])])


def alter_script(definition: Definition) -> str:
    """Gives an existing index this definition, in place. If it must be built again, searches and writers wait."""
    public_types, *storage = _sections(definition, _STORAGE)
    return render(
        "index/lifecycle/alter.sql",
        **context(definition),
        public_types=public_types,
        storage="\n".join(storage),
        functions=functions_script(definition),
        build=render("index/lifecycle/build_now.sql", **context(definition)),
    )


def as_one_statement(script: str) -> str:
    """So that it happens entirely or not at all, whether or not its runner opens a transaction or stops at errors."""
    block = f"\nbegin execute {dollar_quoted(chr(10) + script)};\nend\n"
    return f"do {dollar_quoted(block)};\n"


def drop_script(name: str) -> str:
    return f"select {RUNTIME}.drop_index({literal(name)});\n"


def grant_script(name: str, role: str) -> str:
    return f"grant usage on schema {ident(name)} to {'public' if role.lower() == 'public' else ident(role)};\n"


def functions_script(definition: Definition) -> str:
    """Every function and public view. Running it again keeps grants, and users' views on them."""
    return render(
        "index/lifecycle/refresh.sql",
        **context(definition),
        functions=_functions(definition),
        checksum=functions_checksum(definition),
        kept=_KEPT,
        privileges=_privileges(definition),
    )


def functions_checksum(definition: Definition) -> str:
    return hashlib.sha256(_functions(definition).encode()).hexdigest()


def model_script(definition: Definition, model: type[Model]) -> str:
    """Adds a model of the user's own to an index, or replaces it."""
    name = getattr(model, "name", "")
    if not re.fullmatch("[a-z][a-z0-9_]{0,49}", name):
        raise SqlirError(f"the model {model.__name__} needs a `name` of up to 50 lower-case letters, digits and _")
    if name in MODELS or re.search(
        rf'function {re.escape(ident(definition.name))}\."?{name}"?\(', _functions(definition)
    ):
        raise SqlirError(f"{name} is a function of every index: give the model another name")
    for parameter in model.parameters():
        if parameter in _RESERVED_PARAMETERS or not re.fullmatch("[a-z][a-z0-9_]{0,49}", parameter):
            raise SqlirError(f"{parameter} cannot be a parameter of {name}: choose another lower-case name")
    if issubclass(model, VectorModel):
        raise SqlirError(
            f"{name} needs the norms of its vectors, which only tfidf has: subclass Model and sum its terms"
        )
    formula = literal(stored.to_json(model))
    record = f"select {RUNTIME}.set_own_model({literal(definition.name)}, {literal(name)}, {formula});\n"
    return "\n".join([record, _model(definition, model), _privileges(definition)])


def drop_model_script(name: str, model: str) -> str:
    return f"select {RUNTIME}.set_own_model({literal(name)}, {literal(model)}, null);\n"


@functools.lru_cache(maxsize=16)
def _functions(definition: Definition) -> str:
    models = (_heading(f"rank/model.sql for {name}") + _model(definition, model) for name, model in MODELS.items())
    return "\n".join([*_sections(definition, _FUNCTIONS), *models])


def _sections(definition: Definition, templates: list[str]) -> list[str]:
    """Each template's SQL under its name, by which comments refer to it. One that this index lacks is left out."""
    texts = {f"{name}.sql": render(f"index/{name}.sql", **context(definition)) for name in templates}
    return [_heading(name) + text for name, text in texts.items() if text.strip()]


def _heading(title: str) -> str:
    return f"-- ==== {title} ".ljust(80, "=") + "\n\n"


def _model(definition: Definition, model: type[Model]) -> str:
    scoring = Scoring(BM25 if model is BM25RM3 else model, ident(definition.name))
    traits = {"has_feedback": issubclass(model, FeedbackModel), "is_own": model not in MODELS.values()}
    return render("index/rank/model.sql", **context(definition), **traits, model=model, scoring=scoring)


def _privileges(definition: Definition) -> str:
    owners_only = ", ".join(map(literal, _OWNERS_ONLY))
    return f"select {RUNTIME}.set_privileges({literal(definition.name)}, array[{owners_only}]);\n"
