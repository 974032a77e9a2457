"""Runs the suites on a server of their own, and prints their figures in Markdown."""

import argparse
import importlib
import os
import pkgutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import inputs, suites
from bench.harness import Bench
from sqlir.embedded.server import Server

# These build many indexes, and run only when named.
_ON_REQUEST = ["features", "growth", "upkeep"]


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","), help=f"some of {', '.join(names)}, with commas")
    parser.add_argument("--rows", type=int, help="use only the start of the corpus")
    parser.add_argument("--queries", type=int, default=100, help="how many of each set")
    parser.add_argument("--seed", type=int, default=1, help="which sample of queries; the docs report 2027")
    parser.add_argument("--stock", action="store_true", help="use the installed PostgreSQL, without the extensions")
    options = parser.parse_args()
    if unknown := set(options.only or ()) - set(names):
        parser.error(f"there is no suite {unknown.pop()}: use {', '.join(names)}")

    inputs.corpus()
    settings = {"shared_buffers": "512MB" if options.rows else "4GB"}
    if not options.stock:
        settings["shared_preload_libraries"] = "pg_search,pg_textsearch"
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sqlir-bench-")))
        server = stack.enter_context(Server(home, settings, None if options.stock else inputs.peers_bin_dir()))
        bench = Bench(server, stack, options.rows, options.queries, options.seed, peers=not options.stock)
        version = (server.data / "PG_VERSION").read_text().strip()
        print(f"PostgreSQL {version}, {os.cpu_count()} cores, {sum(1 for _ in bench.lines()):,} passages")
        chosen = options.only or [name for name in names if name not in _ON_REQUEST]
        for name in sorted(chosen, key=lambda name: name == "restart"):  # It ends every session.
            importlib.import_module(f"bench.suites.{name}").run(bench)


main()
