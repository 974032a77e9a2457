"""One PostgreSQL server in a directory of its own, reached through a private socket and no TCP port."""

import contextlib
import fcntl
import hashlib
import logging
import os
import re
import shlex
import shutil
import signal
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self
from urllib.parse import quote

import psutil

from sqlir.embedded.account import Account
from sqlir.embedded.programs import find_bin_dir, reachable_bin_dir
from sqlir.errors import SqlirError

_PORT = 5432  # Only names the socket's file.
_PATIENCE_SECONDS = 300  # Recovery after a crash, or a last checkpoint, can take minutes.

_log = logging.getLogger(__name__)


class Server:
    """`home` holds `data`, `server.log` and a lock. As a context manager, the server runs inside the block.

    `settings` apply from the next start. A `data` directory that is already there, such as a base backup, is used.
    """

    def __init__(self, home: Path, settings: Mapping[str, str] | None = None, bin_dir: Path | None = None) -> None:
        self.home = home.resolve()
        self.data = self.home / "data"
        self.log = self.home / "server.log"
        self.settings = dict(settings or {})
        self._chosen_bin_dir = bin_dir
        self._name = "sqlir-" + hashlib.sha256(os.fsencode(self.home)).hexdigest()[:16]
        # A socket's path is limited to about 100 bytes, which `home` or TMPDIR may exceed.
        self._runtime = Path("/tmp") / self._name
        self.socket_dir = self._runtime / "socket"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def url(self, database: str = "postgres", user: str = "postgres") -> str:
        """For libpq and SQLAlchemy alike. It stays the same from one start to the next."""
        return f"postgresql://{quote(user, safe='')}@/{quote(database, safe='')}?host={self.socket_dir}&port={_PORT}"

    @property
    def bin_dir(self) -> Path:
        """Where this server's programs are, such as pg_dump and pg_basebackup."""
        version = self.data / "PG_VERSION"
        major = int(version.read_text()) if version.exists() else None
        return find_bin_dir(Account.for_data(self.data), major, self._chosen_bin_dir)

    @property
    def is_running(self) -> bool:
        return self._postmaster() is not None

    def start(self) -> None:
        """Return once the server takes connections. Its data directory is made the first time."""
        with self._lock():
            if self.is_running and self._is_ready():
                return
            self._refuse_what_is_not_ours()
            # It may run out of reach: something cleaned /tmp, or an earlier start or stop was interrupted.
            self._shut_down()
            account, bin_dir = Account.for_data(self.data), self.bin_dir
            try:
                self._make_runtime_directory(account)
                bin_dir = reachable_bin_dir(bin_dir, account, self._runtime / "programs")
                if not self.data.exists():
                    self._initialize(account, bin_dir)
                self._launch(account, bin_dir)
            except BaseException:
                self._shut_down()
                raise
        _log.info("Started the embedded server in %s. It runs until `sqlir stop`.", self.home)

    def stop(self) -> bool:
        """Roll back open transactions and shut down cleanly. Says whether the server was running."""
        if not self.home.exists():
            return False
        with self._lock():
            return self._shut_down()

    def kill(self) -> None:
        """End every process at once, as a crash would. The next start recovers from the write-ahead log."""
        with self._lock():
            if postmaster := self._postmaster():
                postmaster.suspend()  # Or it would answer its children's deaths with a restart.
                processes = [*postmaster.children(), postmaster]
                for process in processes:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
                self._wait_for_exit(processes)

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _refuse_what_is_not_ours(self) -> None:
        if self.data.exists() and not (self.data / "PG_VERSION").exists():
            raise SqlirError(f"{self.data} is not a PostgreSQL data directory: set SQLIR_HOME to another directory")
        if os.path.lexists(self._runtime) and not self._owns_runtime_directory():
            raise SqlirError(
                f"the socket directory {self._runtime} is another user's: run as that user, or set another SQLIR_HOME"
            )

    def _make_runtime_directory(self, account: Account) -> None:
        self._runtime.mkdir(mode=0o700)
        if account.is_borrowed:
            self._runtime.chmod(0o711)
        account.make_private_directory(self.socket_dir)

    def _owns_runtime_directory(self) -> bool:
        try:
            status = self._runtime.lstat()
        except FileNotFoundError:
            return False
        return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()

    def _initialize(self, account: Account, bin_dir: Path) -> None:
        # Made aside and renamed, so that an interrupted initdb is never taken for data.
        unfinished = self.home / "data.unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        account.make_private_directory(unfinished)
        options = ["--username=postgres", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"]
        if self.settings.get("fsync") == "off":
            options.append("--no-sync")
        self._run(account, [bin_dir / "initdb", *options], unfinished)
        unfinished.rename(self.data)

    def _launch(self, account: Account, bin_dir: Path) -> None:
        if self.data.stat().st_uid != account.uid and account.is_borrowed:  # Root restored or copied it.
            for path in (*self.data.rglob("*"), self.data):
                os.lchown(path, account.uid, account.gid)
        self._forget_dead_postmaster()
        settings = {
            "listen_addresses": "",
            "port": str(_PORT),
            "unix_socket_directories": str(self.socket_dir),
            **self.settings,
            "cluster_name": self._name,
        }
        options = shlex.join(f"--{name}={value}" for name, value in settings.items())
        self._run(
            account, [bin_dir / "pg_ctl", "start", "-s", f"--timeout={_PATIENCE_SECONDS}", "-o", options], self.data
        )

    def _run(self, account: Account, command: list[str | Path], data: Path) -> None:
        """Run initdb or pg_ctl on a data directory, with its output, and the server's, going to the log."""
        descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
        # Root's home is closed to the borrowed account. An inherited descriptor leads into this one directory
        # without passing through its parents, so nobody's permissions have to change.
        by_descriptor = Path(f"/proc/self/fd/{descriptor}")
        path = by_descriptor if account.is_borrowed and by_descriptor.exists() else data
        try:
            with open(self.log, "a+", errors="replace", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
                beginning = log.tell()
                if account.run(command, path, stdout=log, pass_fds=[descriptor]).returncode == 0:
                    return
                log.seek(beginning)
                reason = re.search(r"(?:FATAL|PANIC|error|pg_ctl): +(.*)", log.read())
        finally:
            os.close(descriptor)
        raise SqlirError(f"the embedded server did not start ({reason[1] if reason else 'no reason'}): see {self.log}")

    def _shut_down(self) -> bool:
        if postmaster := self._postmaster():
            with contextlib.suppress(psutil.NoSuchProcess):
                postmaster.send_signal(signal.SIGINT)
            self._wait_for_exit([postmaster])
        if self._owns_runtime_directory():
            shutil.rmtree(self._runtime)
        return postmaster is not None

    def _wait_for_exit(self, processes: list[psutil.Process]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any(map(_is_alive, processes)):
            if time.monotonic() > deadline:
                raise SqlirError(f"the embedded server has not stopped after {_PATIENCE_SECONDS} s: see {self.log}")
            time.sleep(0.01)

    def _pid_file_lines(self) -> list[str]:
        try:
            return (self.data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _is_ready(self) -> bool:
        states = {line.strip() for line in self._pid_file_lines()[7:]}
        has_socket = self._owns_runtime_directory() and any(self.socket_dir.glob(".s.PGSQL.*[0-9]"))
        return has_socket and not states.isdisjoint({"ready", "standby"})

    def _recorded_process(self) -> psutil.Process | None:
        try:
            return psutil.Process(int(self._pid_file_lines()[0]))
        except (IndexError, ValueError, psutil.Error):
            return None

    def _postmaster(self) -> psutil.Process | None:
        """After a crash or a reboot the recorded id may be any process's, so its arguments have to name this server."""
        process = self._recorded_process()
        with contextlib.suppress(psutil.Error):
            if process and f"--cluster_name={self._name}" in process.cmdline():
                return process
        return None

    def _forget_dead_postmaster(self) -> None:
        """PostgreSQL will not start while any process has the recorded id, be it a stranger or a zombie."""
        process = self._recorded_process()
        with contextlib.suppress(psutil.Error):
            if process is None or (_is_alive(process) and process.name() == "postgres"):
                return
        # A crashed server's last backends may still be writing. Their titles name the server.
        titles = (" ".join(other.info["cmdline"] or []) for other in psutil.process_iter(["cmdline"]))
        if not any(title.startswith(f"postgres: {self._name}:") for title in titles):
            (self.data / "postmaster.pid").unlink()


def _is_alive(process: psutil.Process) -> bool:
    """In a container nothing may reap a daemon, which then stays a zombie."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
