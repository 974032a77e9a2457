"""Creating, changing, maintaining and dropping indexes.

A function that is given a Connection works inside the caller's transaction. One that is given an Engine has
transactions of its own, in order to run beside writers. The work itself is in sql/runtime/lifecycle/, so that printed
scripts do just the same.
"""

from sqlir.lifecycle.altering import alter
from sqlir.lifecycle.building import create, create_in_transaction
from sqlir.lifecycle.maintenance import check, drop, grant, maintain, optimize, own_indexes
from sqlir.lifecycle.models import add_model, drop_model, own_models
from sqlir.lifecycle.rebuilding import rebuild
from sqlir.lifecycle.sessions import run, transaction
from sqlir.lifecycle.upgrading import upgrade

__all__ = [
    "add_model",
    "alter",
    "check",
    "create",
    "create_in_transaction",
    "drop",
    "drop_model",
    "grant",
    "maintain",
    "optimize",
    "own_indexes",
    "own_models",
    "rebuild",
    "run",
    "transaction",
    "upgrade",
]
