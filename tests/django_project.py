"""Runs a copy of the Django project in django_orm/project.

SQLIR_TEST_DJANGO_PYTHON names another interpreter, whose environment has another release of Django.
"""

import json
import os
import shutil
import subprocess
import sys

from checkout import ROOT

from sqlir.database import connection_parameters


class Project:
    def __init__(self, folder, url, *, is_blank=False, **options):
        """A blank project has an app `news` with nothing in it."""
        left_out = ("models.py", "admin.py", "tests_*.py", "0*.py") if is_blank else ()
        source = ROOT / "tests" / "django_orm" / "project"
        shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__", *left_out))
        parameters = connection_parameters(url)
        names = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
        self.folder = folder
        self.database = {name: parameters.pop(key, "") for name, key in names.items()}
        self.database |= {"ENGINE": "django.db.backends.postgresql", "OPTIONS": parameters | options}

    @property
    def environment(self):
        return {"DJANGO_DATABASE": json.dumps(self.database), "PYTHONPATH": str(ROOT)}

    def manage(self, *arguments, answers="", fails=False):
        """All that the command printed."""
        python = os.environ.get("SQLIR_TEST_DJANGO_PYTHON", sys.executable)
        done = subprocess.run(
            [
                python,
                "-W",
                "error::PendingDeprecationWarning",
                "-W",
                "error::DeprecationWarning",
                "manage.py",
                *arguments,
            ],
            cwd=self.folder,
            env=os.environ | self.environment,
            input=answers,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout
