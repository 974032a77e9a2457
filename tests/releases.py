"""A later sqlir, made by editing a copy of this one."""

import os
import shutil
import subprocess
import sys

from checkout import ROOT


class Release:
    def __init__(self, directory):
        self.directory = directory
        shutil.copytree(ROOT / "sqlir", directory / "sqlir", ignore=shutil.ignore_patterns("__pycache__"))

    def edit(self, path, old, new):
        file = self.directory / "sqlir" / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def run(self, url, *arguments):
        environment = os.environ | {"PYTHONPATH": str(self.directory), "SQLIR_URL": url}
        command = [sys.executable, "-P", "-m", "sqlir", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
