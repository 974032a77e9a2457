"""Turns an error that a user can mend into one line on standard error and an exit code."""

import os
import re
import signal
import sys

import typer

from sqlir.cli.output import printable
from sqlir.errors import SqlirError

# By SQLSTATE, or by its class of two characters.
_REMEDIES = {
    "08": "check the server and the network, and try again",
    "25006": "connect to the primary, with a role that may write",
    "3F000": "if an index had that name and was renamed, run `sqlir install`",
    "40": "run the command again",
    "42501": "ask the owner for the privilege, or connect as a role that has it",
    "53": "free or raise that resource on the server, and try again",
    "55P03": "try again when the other transaction has ended, or raise lock_timeout",
    "57014": "if a timeout ended it, raise statement_timeout for this role or in the URL",
    "57": "try again when the server is up",
}

_PASSWORD = re.compile(r"(://[^\s:/]*:)\S+(?=@)|(password\s*=\s*)(?:'(?:\\.|[^'])*'|[^\s&]+)", re.IGNORECASE)


def report_failure(error: BaseException) -> int:
    """Anything unforeseen is raised again: it is a fault in sqlir, and its traceback is the bug report."""
    match error:
        case KeyboardInterrupt() | typer.Abort():
            return _say("interrupted: run the command again to finish its work", 128 + signal.SIGINT)
        case BrokenPipeError():
            # Python flushes once more as it exits, and would complain again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _say("the output is incomplete: the program reading it closed the pipe", 141)
        case typer.TyperException():
            command = getattr(getattr(error, "ctx", None), "command_path", "sqlir")
            return _say(f"{error.format_message().rstrip('.')}: see `{command} --help`", error.exit_code)
        case SqlirError():
            return _say(str(error))
        case OSError():
            return _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        case UnicodeEncodeError():
            text = error.object[error.start : error.end]
            return _say(f"{text!a} cannot be written as {error.encoding}: use a UTF-8 terminal and UTF-8 arguments")
    if message := _database_message(error):
        return _say(message)
    raise error


def _database_message(error: BaseException) -> str | None:
    import psycopg

    from sqlir.database import error_message, sqlstate

    cause = getattr(error, "orig", error)
    if not isinstance(cause, psycopg.Error):
        return None
    message, state = error_message(error), sqlstate(error)
    if state is None and isinstance(cause, psycopg.OperationalError):
        reason = message.splitlines()[0].removeprefix("connection failed: ").removeprefix("connection is bad: ")
        return f"no connection to the database ({reason}): check that the server is up, and --url or SQLIR_URL"
    # sqlir's own errors, and those with a hint, bring their remedy.
    has_remedy = cause.diag.message_hint or cause.diag.source_function == "exec_stmt_raise"
    remedy = state and not has_remedy and (_REMEDIES.get(state) or _REMEDIES.get(state[:2]))
    return f"{message}: {remedy}" if remedy else message


def _say(message: str, exit_code: int = 1) -> int:
    # A URL in the wrong place comes back in "unexpected argument" and "no such index".
    message = _PASSWORD.sub(r"\1\2***", message)
    print("sqlir:", printable(re.sub(r"\s*\n\s*", " ", message.strip())), file=sys.stderr)
    return exit_code
