"""Finding a package of the catalogue by its name: as it is, mistyped and unfinished. The peer is Meilisearch."""

import contextlib
import json
import random
import shutil
import socket
import string
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bench import catalogue
from bench.catalogue import Package
from bench.harness import Bench
from bench.suites.words import keystrokes
from bench.timing import Action, compare, table

Finder = Callable[[str], list[int]]
"""From a query to the keys of its best ten rows."""

_NAMES_PER_QUERY = 5  # 500 names at the default of --queries


def run(bench: Bench) -> None:
    database = bench.database()
    packages = catalogue.load(database.db, bench.rows)
    catalogue.index(database.url)

    def ranking(model: str, syntax: str) -> Finder:
        sql = f"select id from catalogue.{model}(%s, top => 10, syntax => '{syntax}')"
        return lambda query: [key for (key,) in database.db.execute(sql, [query], prepare=True)]

    finders = {f"search, {syntax}": ranking("search", syntax) for syntax in ("web", "forgiving", "typing")}
    finders["bm25, web"] = ranking("bm25", "web")
    rng = random.Random(bench.seed)
    wanted = rng.sample([each for each in packages if len(each.name) >= 5], _NAMES_PER_QUERY * bench.query_count)
    with contextlib.ExitStack() as stack:
        if program := shutil.which("meilisearch"):
            finders["Meilisearch"] = stack.enter_context(meilisearch(program, packages))
        else:
            print("\nThere is no meilisearch on the PATH: conda-forge has it.")
        report(finders, wanted, rng)
    keystrokes(database.db, "catalogue", "names", [each.name for each in wanted])
    bench.drop(database)


def report(finders: dict[str, Finder], wanted: Sequence[Package], rng: random.Random) -> None:
    tasks = {
        "the name: first": ([each.name for each in wanted], 1),
        "one typo: in the top 5": ([mistyped(each.name, rng) for each in wanted], 5),
        "two letters short: in the top 5": ([each.name[:-2] for each in wanted], 5),
    }

    answers: dict[tuple[str, str], list[int]] = {}

    def recording(name: str) -> Action:
        return lambda query: answers.update({(name, query): finders[name](query)})

    def share(name: str, queries: list[str], top: int) -> str:
        found = sum(each.id in answers[name, query][:top] for each, query in zip(wanted, queries, strict=True))
        return f"{found / len(wanted):.1%}"

    query_sets = {label.partition(":")[0]: queries for label, (queries, _) in tasks.items()}
    compare("Top 10 of a name", {name: recording(name) for name in finders}, query_sets, warm=False)
    rows = [[name, *(share(name, *task) for task in tasks.values())] for name in finders]
    table(f"Finding {len(wanted)} packages by name", ["", *tasks], rows)


def mistyped(name: str, rng: random.Random) -> str:
    """One letter is lost, doubled, changed, or swapped with the next."""
    place = rng.choice([i for i, character in enumerate(name) if character.isalpha()] or [0])
    before, letter, after = name[:place], name[place], name[place + 1 :]
    other = rng.choice(string.ascii_lowercase.replace(letter, ""))
    typos = [after, letter * 2 + after, other + after, after[:1] + letter + after[1:]]
    return before + rng.choice([typo for typo in typos if typo != letter + after])


@contextlib.contextmanager
def meilisearch(program: str, packages: Sequence[Package]) -> Iterator[Finder]:
    """A private server with its default ranking, and the fields in the order of their weights."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            f"http://{address}/{path}", data, {"Content-Type": "application/json"}, method=method
        )
        with without_proxy.open(request) as response:
            return json.load(response)

    def finish(task: dict[str, Any]) -> None:
        while (state := ask("GET", f"tasks/{task['taskUid']}"))["status"] in ("enqueued", "processing"):
            time.sleep(0.2)
        if state["error"]:
            raise RuntimeError(state["error"])

    def find(query: str) -> list[int]:
        answer = ask("POST", "indexes/packages/search", {"q": query, "limit": 10, "attributesToRetrieve": ["id"]})
        return [hit["id"] for hit in answer["hits"]]

    with tempfile.TemporaryDirectory() as home:
        command = [program, "--no-analytics", "--http-addr", address, "--log-level", "ERROR"]
        with subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                while True:
                    try:
                        ask("GET", "health")
                        break
                    except OSError:
                        if server.poll() is not None:
                            raise
                        time.sleep(0.1)
                fields = [field.name for field in catalogue.FIELDS]
                finish(ask("PUT", "indexes/packages/settings/searchable-attributes", fields))
                finish(ask("POST", "indexes/packages/documents?primaryKey=id", [each._asdict() for each in packages]))
                yield find
            finally:
                server.terminate()
