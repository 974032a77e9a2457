"""The embedded server: a real PostgreSQL that sqlir starts for a user who names no database."""

import os
from pathlib import Path

import platformdirs

from sqlir.errors import SqlirError

if os.name != "posix":
    raise SqlirError("the embedded server needs Linux or macOS: name a database with --url or SQLIR_URL")

from sqlir.embedded.server import Server

__all__ = ["Server", "default_server", "default_url"]


def default_server() -> Server:
    """The user's own server, which keeps its data between runs."""
    return Server(Path(os.environ.get("SQLIR_HOME") or platformdirs.user_data_path("sqlir")).expanduser())


def default_url() -> str:
    """Start the user's server unless it runs. It outlives this process, so that the next command is quick."""
    server = default_server()
    server.start()
    return server.url()
