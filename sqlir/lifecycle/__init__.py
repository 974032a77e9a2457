"""Creating, maintaining and dropping indexes.

A function that takes a Connection works inside the caller's transaction. One that takes an Engine needs transactions
of its own, in order to run beside writers.
"""

from sqlir.lifecycle.building import create, create_in_transaction, rebuild
from sqlir.lifecycle.maintenance import check, drop, grant, optimize
from sqlir.lifecycle.models import add_model, compile_own_models, drop_model, own_models
from sqlir.lifecycle.sessions import run
from sqlir.lifecycle.upgrading import upgrade

__all__ = [
    "add_model",
    "check",
    "compile_own_models",
    "create",
    "create_in_transaction",
    "drop",
    "drop_model",
    "grant",
    "optimize",
    "own_models",
    "rebuild",
    "run",
    "upgrade",
]
