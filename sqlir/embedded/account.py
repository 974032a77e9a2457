"""The account under which PostgreSQL's programs run: the user's own, except that PostgreSQL refuses root."""

import os
import pwd
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlir.errors import SqlirError


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_data(cls, data: Path) -> "Account":
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if data.exists() and (status := data.stat()).st_uid != 0:
            return cls(status.st_uid, status.st_gid)
        for name in ("postgres", "nobody"):
            try:
                entry = pwd.getpwnam(name)
            except KeyError:
                continue
            return cls(entry.pw_uid, entry.pw_gid)
        raise SqlirError("PostgreSQL refuses to run as root, and there is no user postgres or nobody: add one")

    @property
    def is_borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def make_private_directory(self, path: Path) -> None:
        path.mkdir(mode=0o700)
        if self.is_borrowed:
            os.chown(path, self.uid, self.gid)

    def run(
        self, command: Sequence[str | Path], data: Path | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a program, with its output and errors together in `stdout` unless that option is given."""
        if self.is_borrowed:
            options |= {"user": self.uid, "group": self.gid, "extra_groups": []}
        options.setdefault("stdout", subprocess.PIPE)
        # PGDATA, PGPORT and the like are meant for the user's other servers.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        if data:  # pg_ctl would put the argument of -D into a shell command, where $ and ` are not text.
            environment["PGDATA"] = str(data)
        return subprocess.run(
            command,
            cwd="/",
            env=environment | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            **options,
        )
