"""`manage.py sqlir COMMAND ...` is the command line of sqlir, on a database of the project."""

import argparse
import os
import subprocess
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg import pq
from psycopg.conninfo import make_conninfo


class Command(BaseCommand):
    help = "Runs a command of sqlir, such as install, list, rebuild or synonyms, on a database of the project."
    requires_system_checks = ()

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--database", default=DEFAULT_DB_ALIAS, choices=tuple(connections))
        parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="COMMAND ...")

    def handle(self, *_: Any, database: str, arguments: list[str], **__: Any) -> None:
        connection = connections[database]
        if connection.vendor != "postgresql":
            raise CommandError(f"sqlir needs PostgreSQL, and the database {database} is another")
        known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
        parameters = {name: value for name, value in connection.get_connection_params().items() if name in known}
        if role := connection.settings_dict["OPTIONS"].get("assume_role"):
            escaped = role.replace("\\", "\\\\").replace(" ", "\\ ")
            parameters["options"] = f"{parameters.get('options', '')} -c role={escaped}"
        # In the environment, the password stays out of the list of processes.
        environment = os.environ | {"SQLIR_URL": make_conninfo(**parameters)}
        if exit_code := subprocess.run([sys.executable, "-P", "-m", "sqlir", *arguments], env=environment).returncode:
            raise SystemExit(exit_code)
