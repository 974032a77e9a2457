"""Ten times the corpus, and the corpus as long documents."""

import threading
from collections.abc import Iterator
from contextlib import suppress

import psutil

from bench.harness import PASSAGES_PER_LONG_DOCUMENT, Bench, Database
from bench.systems import GIN, SQLIR
from bench.timing import compare, table


def run(bench: Bench) -> None:
    some = bench.fewer_queries(2)
    long = {system: bench.build(system, bench.long_documents()) for system in bench.systems}
    title = f"Top 10 in documents of {PASSAGES_PER_LONG_DOCUMENT} passages"
    compare(title, {s: bench.ranking(s, database=long[s]) for s in long}, some)
    bench.drop(*long.values())

    builds, databases = [], {}
    for times in (1, 10):
        database, cpu_seconds, peak = _watched_build(bench, times)
        databases[times] = database
        builds.append([f"{times} times", database.build_seconds, cpu_seconds, database.index_bytes >> 20, peak >> 20])
    header = ["", "seconds", "CPU seconds", "MB", "peak private memory of the server, MB"]
    table("sqlir's build as the corpus grows", header, builds)
    compare("sqlir's top 10", {f"{n} times": bench.ranking(SQLIR, database=d) for n, d in databases.items()}, some)

    # GIN would take seconds a query here.
    peers = {
        system: bench.build(system, _repeated(bench, 10)) for system in bench.systems if system not in (SQLIR, GIN)
    }
    systems = {SQLIR: databases[10]} | peers
    compare("Top 10 at ten times the corpus", {s: bench.ranking(s, database=d) for s, d in systems.items()}, some)
    bench.drop(*databases.values(), *peers.values())


def _repeated(bench: Bench, times: int) -> Iterator[bytes]:
    """Each copy drops another tenth of each passage's words, so that copies do not tie."""
    lines = ((copy, line) for copy in range(times) for line in bench.lines())
    for key, (copy, line) in enumerate(lines, 1):
        _, source, body = line.rstrip(b"\n").split(b"\t")
        words = body.split()
        if copy:
            del words[copy::10]
        yield b"%d\t%s\t%s\n" % (key, source, b" ".join(words))


def _watched_build(bench: Bench, times: int) -> tuple[Database, float, int]:
    """The database, the CPU time of the processes that built its index, and the most memory that they added."""
    postmaster = psutil.Process(int((bench.server.data / "postmaster.pid").read_text().split()[0]))
    done, peaks = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                usages = [process.memory_info() for process in postmaster.children()]
                peaks.append(sum(usage.rss - usage.shared for usage in usages))

    def cpu_seconds() -> float:
        used = postmaster.cpu_times()
        return used.children_user + used.children_system

    before = cpu_seconds()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return bench.build(SQLIR, _repeated(bench, times)), cpu_seconds() - before, max(peaks) - min(peaks[1:])
    finally:
        done.set()
        watcher.join()
