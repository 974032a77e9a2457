"""Installs what indexes share: the revisions in migrations/, the runtime, and the functions in sql/public/."""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from sqlir.compiler.layout import CONSTANTS
from sqlir.compiler.runtime import PUBLIC_ONLY, RUNTIME, SQL_ROOT, templates_in
from sqlir.compiler.scoring import built_in_scorings
from sqlir.compiler.templates import render, render_shared
from sqlir.database import error_message, execute, run_script, sqlstate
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
    if is_installed(connection):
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
    templates = {name: render_shared(name, **CONSTANTS, scorings=built_in_scorings()) for name in _templates()}
    return render(
        "install/install.sql",
        version=VERSION,
        revisions=_revisions(),
        types={name: sql for name, sql in templates.items() if name.endswith("/types.sql")},
        functions={name: sql for name, sql in templates.items() if not name.endswith("/types.sql") and sql.strip()},
        public_names=sorted(PUBLIC_ONLY),
        checksum=_checksum(),
        refusal=_REFUSAL,
    )


def is_installed(connection: sa.Connection) -> bool:
    """Whether `install` has nothing to do."""
    conditions = [render("install/is_present.sql"), render("install/is_open.sql")]
    if not execute(connection, "select " + " and ".join(conditions)).scalar():
        return False
    query = f"select version_num, checksum from sqlir.alembic_version, sqlir.installation where {RUNTIME}.is_intact()"
    head = _revision_files()[-1].partition("_")[0]
    return (head, _checksum()) in execute(connection, query).all()


def _templates() -> list[str]:
    return [*templates_in("runtime"), *templates_in("public")]


def _revision_files() -> list[str]:
    return sorted(path.name for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def _checksum() -> str:
    sources = [
        (SQL_ROOT / name).read_text(encoding="utf-8") for name in templates_in("public") + templates_in("install")
    ]
    return hashlib.sha256("\0".join([RUNTIME, *_revision_files(), *sources]).encode()).hexdigest()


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
