"""Creating, maintaining and dropping indexes.

A function that takes a Connection works inside the caller's transaction. One that takes an Engine needs transactions
of its own, in order to run beside writers.
"""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from sqlir import catalog, compiler
from sqlir.database import error_message, execute, run_script, sqlstate
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.models import Model, stored
from sqlir.quoting import ident, literal

Progress = Callable[[str, int], None]
"""Takes a stage of a build, "analysed" or "stored", and the number of rows that have passed it."""

# While we wait for a lock on the source, later writers queue behind us, so we wait briefly and often.
_LOCK_TIMEOUT_MS = 400
_LOCK_PAUSE_SECONDS = 0.3
_LOCK_PATIENCE_SECONDS = 600


def create(engine: sa.Engine, request: catalog.Request, progress: Progress | None = None) -> Definition:
    """Build an index beside writers. Until the last seconds it is one transaction, which leaves nothing if it fails."""
    name = request.name
    with _session(engine, progress) as connection:
        with _transaction(connection):
            definition = catalog.resolve(connection, request)
            _drop_unfinished(connection, name)
        with _transaction(connection):
            install(connection)
            run(connection, compiler.schema_script(definition))
            _call(connection, name, "_build")
            _watch(connection, name)
            ours = _schema_id(connection, name)
        try:
            with _transaction(connection):
                _hold(connection, name)
                if _schema_id(connection, name) != ours:
                    raise SqlirError(f"another session replaced the index {name} meanwhile: see `sqlir list`")
                if _is_unfinished(connection, name):  # Else a rebuild came first.
                    _call(connection, name, "_catch_up", "_finish")
        except BaseException:
            connection.invalidate()
            with contextlib.suppress(sa.exc.DBAPIError, SqlirError), engine.begin() as another:
                if _schema_id(another, name) == ours:
                    _drop_unfinished(another, name)
            raise
    return definition


def create_in_transaction(connection: sa.Connection, definition: Definition) -> None:
    """Build an index. Writers of its source wait until the caller's transaction ends."""
    install(connection)
    run(connection, compiler.create_script(definition))


def rebuild(engine: sa.Engine, name: str, progress: Progress | None = None) -> None:
    """Read the whole source again, beside writers and searches. It also puts missing triggers back."""
    with _session(engine, progress) as connection:
        with _transaction(connection):
            _require_owner(connection, name)
            install(connection)
            _refresh(connection, name)
        with _transaction(connection):
            _hold(connection, name)
            _watch(connection, name)
        with _transaction(connection):
            _hold(connection, name)
            _call(connection, name, "_build", "_catch_up", "_finish")
        _vacuum(connection, name)


def optimize(engine: sa.Engine, name: str) -> None:
    with _session(engine) as connection:
        with _transaction(connection):
            _owned(connection, name)
            _hold(connection, name)
            _call(connection, name, "optimize")
        _vacuum(connection, name)


def check(engine: sa.Engine, name: str) -> list[str]:
    """The ways in which the index differs from its source."""
    with _session(engine) as connection, _transaction(connection):
        _owned(connection, name)
        problems = execute(connection, f"select * from {ident(name)}._check()")
        return [row.problem if row.times in (None, 1) else f"{row.problem} ({row.times})" for row in problems]


def drop(connection: sa.Connection, name: str) -> None:
    _require_owner(connection, name)
    _hold(connection, name)
    _run_patiently(connection, name, compiler.drop_script(name))


def grant(connection: sa.Connection, name: str, role: str) -> None:
    """Let a role search. It still learns nothing that it could not read from the source."""
    _owned(connection, name)
    run(connection, compiler.grant_script(name, role))


def add_model(connection: sa.Connection, name: str, model: type[Model]) -> None:
    """Make a model of the user's own a function of the index, in place of any that has its name."""
    run(connection, compiler.model_script(_owned(connection, name), model))


def drop_model(connection: sa.Connection, name: str, model: str) -> None:
    _owned(connection, name)
    run(connection, compiler.drop_model_script(name, model))


def own_models(connection: sa.Connection, name: str) -> list[type[Model]]:
    """The models that were added to the index, from their stored formulas."""
    catalog.read_definition(connection, name)
    query = sa.text("select value::text from jsonb_each(sqlir.own_models(:name)) order by key")
    return [stored.from_json(formula) for formula in connection.scalars(query, {"name": name})]


def compile_own_models(connection: sa.Connection, name: str) -> None:
    """Make the functions of users' models again, after the index's own have been replaced."""
    query = sa.text("select sqlir.uncompiled_models(:name)::text")
    for formula in connection.scalars(query, {"name": name}).all():
        add_model(connection, name, stored.from_json(formula))


def upgrade(connection: sa.Connection) -> list[str]:
    """Install sqlir and bring the indexes' functions up to date. Gives the indexes that another role must upgrade."""
    install(connection)
    names = [name for name in catalog.index_names(connection) if not catalog.wreckage(connection, name)]
    others = [name for name in names if not _owns(connection, name, with_source=True)]
    for name in names:
        if name not in others:
            _refresh(connection, name)
    return others


def _refresh(connection: sa.Connection, name: str) -> None:
    state = f"{ident(name)}._state"
    # A dump of the schema alone leaves the row out.
    execute(connection, f"insert into {state} select where not exists (select from {state}) on conflict do nothing")
    definition = catalog.read_definition(connection, name)
    checksum = compiler.functions_checksum(definition)
    if execute(connection, f"select functions from {state}").scalar() == checksum:
        _run_patiently(connection, name, f"select sqlir.hand_over({literal(name)})")
    else:
        _hold(connection, name)
        _run_patiently(connection, name, compiler.functions_script(definition))
    compile_own_models(connection, name)
    # After a move to another major version, every search compares the stemmers until this notes that they agree.
    major = "current_setting('server_version_num')::int / 10000"
    fingerprint = f"sqlir.analyzer_fingerprint({literal(definition.analyzer)})"
    execute(
        connection,
        f"update {state} set server_version = {major} "
        f"where server_version <> {major} and analyzer_fingerprint = {fingerprint}",
    )


def _schema_id(connection: sa.Connection, name: str) -> int | None:
    query = sa.text("select oid from pg_catalog.pg_namespace where nspname = :name")
    return connection.execute(query, {"name": name}).scalar()


def _is_unfinished(connection: sa.Connection, name: str) -> bool:
    """Whether the index has never been ready, as after a client died between the two transactions of `create`."""
    query = f"select analyzer_fingerprint is null and trigger_modes is not null from {ident(name)}._state"
    return bool(execute(connection, query).scalar())


def _drop_unfinished(connection: sa.Connection, name: str) -> None:
    if name in catalog.index_names(connection) and _owns(connection, name) and _is_unfinished(connection, name):
        _hold(connection, name)
        if _is_unfinished(connection, name):  # Its maker may have been alive.
            _run_patiently(connection, name, compiler.drop_script(name))


def _owns(connection: sa.Connection, name: str, with_source: bool = False) -> bool:
    query = sa.text("""
        select pg_has_role(n.nspowner, 'usage') and (not :with_source or pg_has_role(c.relowner, 'usage'))
        from pg_catalog.pg_namespace n left join pg_catalog.pg_class c on c.oid = sqlir.source_of(n.nspname)
        where n.nspname = :name
    """)
    return connection.execute(query, {"name": name, "with_source": with_source}).scalar() is not False


def _require_owner(connection: sa.Connection, name: str) -> None:
    catalog.require_index(connection, name)
    if not _owns(connection, name):
        raise SqlirError(f"permission denied: only the owner of the index {name} may do that, so connect as that role")


def _owned(connection: sa.Connection, name: str) -> Definition:
    _require_owner(connection, name)
    return catalog.read_definition(connection, name)


def _hold(connection: sa.Connection, name: str) -> None:
    """Wait until no other session rebuilds, optimizes, upgrades or drops the index."""
    run(connection, f"select sqlir.hold_index({literal(name)})")


def _watch(connection: sa.Connection, name: str) -> None:
    _run_patiently(connection, name, f"select {ident(name)}._watch()")


def _run_patiently(connection: sa.Connection, name: str, script: str) -> None:
    """For a script that locks the source. A lock_timeout of the caller's own limits the whole wait."""
    callers_timeout = int(
        execute(connection, "select setting from pg_settings where name = 'lock_timeout'").scalar_one()
    )
    deadline = time.monotonic() + (callers_timeout / 1000 or _LOCK_PATIENCE_SECONDS)
    while True:
        try:
            with connection.begin_nested():
                execute(
                    connection, f"set local lock_timeout = {min(_LOCK_TIMEOUT_MS, callers_timeout or _LOCK_TIMEOUT_MS)}"
                )
                run(connection, script)
                execute(connection, f"set local lock_timeout = {callers_timeout}")
            return
        except sa.exc.DBAPIError as error:
            if sqlstate(error) not in ("55P03", "40P01"):  # lock timeout, deadlock
                raise
        if time.monotonic() > deadline:
            raise SqlirError(f"a transaction keeps the table of {name} locked: end it, and try again")
        time.sleep(_LOCK_PAUSE_SECONDS)


def _vacuum(connection: sa.Connection, name: str) -> None:
    """Let later writes use the space of the segments that were replaced."""
    query = sa.text(
        "select oid::regclass::text from pg_catalog.pg_class where relkind = 'r' and relnamespace = to_regnamespace(:n)"
    )
    connection.execution_options(isolation_level="AUTOCOMMIT")
    tables = connection.execute(query, {"n": ident(name)}).scalars()
    # Giving pages back would take a lock that stops searches.
    execute(connection, f"vacuum (truncate false, skip_locked) {', '.join(tables)}")


def _call(connection: sa.Connection, name: str, *functions: str) -> None:
    for function in functions:
        run(connection, f"select {ident(name)}.{function}()")


def run(connection: sa.Connection, script: str) -> None:
    """The whole script would otherwise be part of an error's message."""
    try:
        run_script(connection, script)
    except sa.exc.DBAPIError as error:
        # Conflicts, timeouts and a lack of resources are the caller's to recognise and retry.
        if error.connection_invalidated or (sqlstate(error) or "").startswith(("40", "53", "55P03", "57")):
            raise
        raise SqlirError(error_message(error)) from error.orig


@contextlib.contextmanager
def _session(engine: sa.Engine, progress: Progress | None = None) -> Iterator[sa.Connection]:
    with engine.connect() as connection:
        # A build at an older snapshot would miss rows.
        connection.execution_options(isolation_level="READ COMMITTED")
        driver: Any = connection.connection.driver_connection
        if progress is None:
            yield connection
            return

        rows: Counter[str] = Counter()
        interruptions: list[KeyboardInterrupt] = []

        def report(notice: Any) -> None:
            try:
                if found := re.fullmatch(r"sqlir: (\w+) (\d+) more rows", notice.message_primary):
                    rows[found[1]] += int(found[2])
                    progress(found[1], rows[found[1]])
            except KeyboardInterrupt as interruption:  # libpq calls this function, and would swallow it.
                interruptions.append(interruption)
                driver.cancel_safe()

        driver.add_notice_handler(report)
        try:
            yield connection
        finally:
            driver.remove_notice_handler(report)
            if interruptions:
                raise interruptions[0]


@contextlib.contextmanager
def _transaction(connection: sa.Connection) -> Iterator[None]:
    with connection.begin():
        connection.exec_driver_sql("set local statement_timeout = 0")
        connection.exec_driver_sql("set local client_min_messages = notice")
        yield
