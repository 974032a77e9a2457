"""Creates or upgrades the schema `sqlir`: the revisions in migrations/, then the functions in sql/runtime/."""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from sqlir.compiler.layout import TUNING
from sqlir.compiler.templates import SQL_ROOT, render, render_shared
from sqlir.database import error_message, run_script, sqlstate
from sqlir.errors import SqlirError
from sqlir.version import VERSION

MIGRATIONS = Path(__file__).parent / "migrations"

# The SQLSTATE with which the script refuses a database.
_REFUSAL = "IR001"


class _Revision(NamedTuple):
    id: str
    parent: str | None
    sql: str


def install(connection: sa.Connection) -> None:
    """Bring the schema up to date in the caller's transaction. Where it is, this only reads, and any role may."""
    if _installed_checksum(connection) == _checksum(_functions()):
        return
    try:
        # The script checks this too, but another encoding may be unable to even hold its text.
        run_script(connection, f"do $$ begin {render('install/check_server.sql', refusal=_REFUSAL)} end $$")
        run_script(connection, install_script())
    except sa.exc.DBAPIError as error:
        if sqlstate(error) == _REFUSAL:
            raise SqlirError(error_message(error)) from None
        raise


def install_script() -> str:
    """What `install` runs: one SQL statement that suits a database where sqlir is absent, older or up to date."""
    functions = _functions()
    return render(
        "install/install.sql",
        version=VERSION,
        revisions=_revisions(),
        functions=functions,
        checksum=_checksum(functions),
        refusal=_REFUSAL,
    )


def _functions() -> dict[str, str]:
    names = sorted(path.relative_to(SQL_ROOT).as_posix() for path in (SQL_ROOT / "runtime").glob("*/*.sql"))
    return {name: render_shared(name, **TUNING) for name in names}


def _checksum(functions: dict[str, str]) -> str:
    revisions = sorted(path.name for path in (MIGRATIONS / "versions").glob("*.py"))
    return hashlib.sha256("\0".join([VERSION, *revisions, *functions.values()]).encode()).hexdigest()


def _installed_checksum(connection: sa.Connection) -> str | None:
    """None where the schema is absent, or at another revision than the newest file's."""
    if not connection.exec_driver_sql("select " + render("install/is_present.sql")).scalar():
        return None
    row = connection.exec_driver_sql(
        "select version_num, checksum from sqlir.alembic_version, sqlir.installation"
    ).first()
    head = max((MIGRATIONS / "versions").glob("[0-9]*.py")).name.partition("_")[0]
    return row.checksum if row and row.version_num == head else None


def _revisions() -> list[_Revision]:
    """Each revision as SQL, oldest first. Alembic's global `op` and `context` are left to the caller's migration."""
    # Alembic is slow to import, and an up-to-date database does without it.
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    revisions: list[_Revision] = []
    for script in reversed(list(ScriptDirectory(str(MIGRATIONS)).walk_revisions())):
        sql = io.StringIO()
        context = MigrationContext.configure(
            dialect_name="postgresql",
            dialect_opts={"paramstyle": "named"},  # Other styles double every percent sign.
            opts={"as_sql": True, "literal_binds": True, "output_buffer": sql},
        )
        script.module.upgrade(Operations(context))
        revisions.append(_Revision(script.revision, revisions[-1].id if revisions else None, sql.getvalue()))
    return revisions
