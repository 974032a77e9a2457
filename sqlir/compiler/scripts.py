"""The scripts that make and drop an index. Each runs in its caller's transaction."""

import functools
import hashlib
import json
import re
from collections.abc import Sequence

from sqlir import quoting
from sqlir.compiler.layout import context
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.scoring import Scoring, built_in_scorings
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.models import BM25, MODELS, Model, stored
from sqlir.models.model import VectorModel
from sqlir.quoting import ident, literal
from sqlir.version import FORMAT

# Made once: these hold data, and name nothing but each other. A change to them needs a new FORMAT.
_TABLES = ["format/declared", "format/tables"]

# All that follows is dropped and made again, in this order, whenever sqlir or the definition changes.
_VIEWS = [
    "format/source",
    "format/views",
    "access/views",
    "format/synonyms",
]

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
    "write/partitions",
    "write/marks",
    "write/triggers",
    "write/watch",
    "access/documents",
    "access/verify",
    "access/tokens",
    "access/status",
    "match/words",
    "match/completions",
    "match/typos",
    "match/synonyms",
    "match/query",
    "match/reads",
    "match/start",
    "match/buffered",
    "match/keys",
    "match/restrict",
    "rank/types",
    "match/statistics",
    "match/visible",
    "match/narrow",
    "match/filter_reads",
    "match/filter",
    "match/among",
    "match/unfinished",
    "match/matching",
    "match/first_by_value",
    "match/order",
    "match/boolean",
    "features/snippet",
    "features/suggest",
    "features/corrections",
    "features/facets",
    "check/filters",
    "rank/columns",
    "rank/best",
    "rank/checked",
    "rank/hits",
    "rank/maxscore",
    "rank/prepare",
    "rank/documents",
    "rank/cosine",
    "rank/feedback",
    "rank/search",
    "rank/explain",
    "features/similar",
    "features/fuse",
    "features/views",
    "check/check",
    "lifecycle/commands",
    "lifecycle/maintenance",
    "features/report_readers",
    "features/reports",
    "features/member",
]

# Only these name columns of the source, which may have been renamed since the index was made.
_NAMING_COLUMNS = {"format/source"}

# Views and STABLE functions that searchers do not get.
_OWNERS_ONLY = ["_store"]

# `explain` takes these beside a model's parameters.
_RESERVED_PARAMETERS = {"scope", "key", "model"}


def schema_script(definition: Definition, present: Definition | None = None) -> str:
    """An empty index that is not ready and has no triggers yet."""
    present = present or definition
    schemas = render("index/lifecycle/schema.sql", **context(present))
    return "\n".join([schemas, empty_index(definition, present), call("propagate_types", definition.name)])


def create_script(definition: Definition) -> str:
    """A whole index. Writers of the source wait until the transaction ends."""
    return "\n".join([schema_script(definition), *_sections(definition, ["lifecycle/build_now"])])


def empty_index(definition: Definition, present: Definition) -> str:
    """What goes into an index's two schemas. `present` has today's names for the source's columns."""
    tables = _sections(definition, _TABLES)
    return "\n".join([key_types(definition), *tables, parts(definition, present), privileges(definition)])


def key_types(definition: Definition) -> str:
    return "".join(_sections(definition, ["format/public_types"]))


def parts(definition: Definition, present: Definition) -> str:
    """Every view and function."""
    record = render("index/lifecycle/version.sql", **context(definition), version=version(definition))
    views = _sections(definition, _VIEWS, present)
    return "\n".join([_heading("lifecycle/version.sql") + record, *views, _functions(definition)])


def version(definition: Definition) -> str:
    """What an index records of itself, as JSON. It differs if any of its views or functions would."""
    text = "\n".join([*_sections(definition, _VIEWS), _functions(definition), privileges(definition)])
    recorded = {
        "format": FORMAT,
        "runtime": RUNTIME,
        "checksum": hashlib.sha256((definition.to_json() + text).encode()).hexdigest(),
        "definition": json.loads(definition.to_json()),
    }
    return json.dumps(recorded, ensure_ascii=False)


def public_names(definition: Definition) -> list[str]:
    """Those of the functions and views that every such index has."""
    made = rf'create (?:or replace )?(?:function|procedure|view) {re.escape(ident(definition.name))}\."?([a-z]\w*)'
    return sorted(set(re.findall(made, _functions(definition))))


def as_one_statement(script: str) -> str:
    """For a user's own client, which would else print all of the script with an error."""
    return quoting.as_one_statement(script, render("client/brief_errors.sql"))


def call(function: str, *arguments: str | bool | list[str]) -> str:
    """A statement that calls a function of the runtime."""

    def written(argument: str | bool | list[str]) -> str:
        if isinstance(argument, list):
            return f"array[{', '.join(map(literal, argument))}]::text[]"
        return literal(argument) if isinstance(argument, str) else str(argument).lower()

    return f"select {RUNTIME}.{function}({', '.join(map(written, arguments))});\n"


def drop_script(name: str, keeps_synonyms: bool = False) -> str:
    return call("drop_index", name, keeps_synonyms)


def grant_script(name: str, role: str) -> str:
    return f"grant usage on schema {ident(name)} to {'public' if role.lower() == 'public' else ident(role)};\n"


def privileges(definition: Definition) -> str:
    return call("set_privileges", definition.name, _OWNERS_ONLY)


def model_script(definition: Definition, model: type[Model]) -> str:
    """Adds a model of the user's own to an index, or replaces it."""
    return "\n".join([model_functions(definition, model), privileges(definition)])


def model_functions(definition: Definition, model: type[Model]) -> str:
    name = getattr(model, "name", "")
    if not re.fullmatch("[a-z][a-z0-9_]{0,49}", name):
        raise SqlirError(f"the model {model.__name__} needs a `name` of up to 50 lower-case letters, digits and _")
    if name in public_names(definition):
        raise SqlirError(f"{name} is a function of every index: give the model another name")
    for parameter in model.parameters():
        if parameter in _reserved_parameters(definition) or not re.fullmatch("[a-z][a-z0-9_]{0,49}", parameter):
            raise SqlirError(f"{parameter} cannot be a parameter of {name}: choose another lower-case name")
    if issubclass(model, VectorModel):
        raise SqlirError(
            f"{name} needs the norms of its vectors, which only tfidf has: subclass Model and sum its terms"
        )
    return call("set_own_model", definition.name, name, stored.to_json(model)) + "\n" + _model(definition, model)


def drop_model_script(name: str, model: str) -> str:
    return f"select {RUNTIME}.set_own_model({literal(name)}, {literal(model)}, null);\n"


def _reserved_parameters(definition: Definition) -> set[str]:
    """Those that every ranking takes, as the signature of bm25 shows them."""
    signature = re.search(r'\."?bm25"?\((.*?)\)\s+returns', _model(definition, BM25), re.DOTALL)
    assert signature, "the model's function has its name"
    return set(re.findall(r'(?:^|,)\s*"?(\w+)"? ', signature[1])) - set(BM25.parameters()) | _RESERVED_PARAMETERS


@functools.lru_cache(maxsize=16)
def _functions(definition: Definition) -> str:
    models = (_heading(f"rank/model.sql for {name}") + _model(definition, model) for name, model in MODELS.items())
    return "\n".join([*_sections(definition, _FUNCTIONS), *models])


def _sections(definition: Definition, templates: Sequence[str], present: Definition | None = None) -> list[str]:
    """Each template's SQL under its name, by which comments refer to it. One that this index lacks is left out."""
    texts = {
        f"{name}.sql": render(
            f"index/{name}.sql", **context(present if present and name in _NAMING_COLUMNS else definition)
        )
        for name in templates
    }
    return [_heading(name) + text for name, text in texts.items() if text.strip()]


def _heading(title: str) -> str:
    return f"-- ==== {title} ".ljust(80, "=") + "\n\n"


def _model(definition: Definition, model: type[Model]) -> str:
    is_own = model not in MODELS.values()
    scoring = Scoring(model) if is_own else built_in_scorings()[model.name]
    return render("index/rank/model.sql", **context(definition), is_own=is_own, model=model, scoring=scoring)
