"""The statements that make an existing index what a fresh one of some definition would be.

sql/runtime/lifecycle/steps.sql says how they work. They decide in the database whether its tables must be filled anew.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from sqlir.compiler import scripts
from sqlir.compiler.layout import context
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.templates import render
from sqlir.definition import Definition, store_name
from sqlir.models import Model
from sqlir.quoting import dollar_quoted, literal


def steps(definition: Definition, models: Sequence[type[Model]] = (), present: Definition | None = None) -> list[str]:
    """Statements to run in order, best in a transaction each.

    `models` must hold all of the index's own models. `present` is the definition with today's names for the source's
    columns, where those were renamed; results, fields and filters keep the names in `definition`.
    """
    present = present or definition
    replacement = _replacement_of(definition.name)
    empty = scripts.empty_index(replace(definition, name=replacement), replace(present, name=replacement))
    own_models = [scripts.model_functions(definition, model) for model in models]
    values = {
        "present": present,
        "version": scripts.version(definition),
        "public_names": scripts.public_names(definition),
        "replacement_store": store_name(replacement),
        "empty_replacement": column_checks(present) + render("index/lifecycle/checks.sql", **context(present)) + empty,
        "key_types": scripts.key_types(definition),
        "parts": "\n".join([scripts.parts(definition, present), *own_models]),
    }
    return [*(_step(step, definition, **values) for step in ("build", "prepare", "swap")), last_step(definition)]


def last_step(definition: Definition) -> str:
    """It also gives an index that is up to date the owner and privileges that it should have."""
    return _step("tidy", definition, present=definition, version="", public_names=[])


def if_present(name: str, step: str) -> str:
    """For a database that may not have the index."""
    block = f"begin if {RUNTIME}.is_index({literal(name)}) then execute {dollar_quoted(step)}; end if; end"
    return f"do {dollar_quoted(block)};\n"


def column_checks(definition: Definition) -> str:
    """A script states its columns' types, and may have been written without a connection or for another table."""
    filters = [column for column in definition.filters if column not in definition.computed_filters]
    columns = dict.fromkeys(column for column in (*definition.keys, *filters, definition.scope) if column)
    return render("index/lifecycle/check_columns.sql", source=definition.source, columns=columns)


def _step(step: str, definition: Definition, **values: object) -> str:
    privileges = scripts.privileges(definition)
    return render("index/lifecycle/replace.sql", **context(definition), step=step, privileges=privileges, **values)


def _replacement_of(name: str) -> str:
    """As the runtime's function of this name has it."""
    return "sqlir_next_" + hashlib.sha256(name.encode()).hexdigest()[:16]
