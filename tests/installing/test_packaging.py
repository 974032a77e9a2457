import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from checkout import ROOT


def pip_install(source, target):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)


def files_under(root):
    return {path.relative_to(root) for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def run_from(target, *command, **variables):
    # The target comes before the checkout on the path, and Python never mixes two packages of one name.
    environment = {name: value for name, value in os.environ.items() if name != "SQLIR_URL"}
    environment |= {"PYTHONPATH": str(target), **variables}
    return subprocess.check_output(command, cwd=target.parent, env=environment, text=True)


def assert_installs_the_schema(target, url):
    location = run_from(target, sys.executable, "-c", "import sqlir; print(sqlir.__file__)")
    assert Path(location.strip()).is_relative_to(target)
    assert (target / "sqlir" / "py.typed").is_file()
    run_from(target, target / "bin" / "sqlir", "install", "--url", url)
    with psycopg.connect(url) as connection:
        functions = connection.execute("select count(*) from pg_proc where pronamespace = 'sqlir'::regnamespace")
        assert functions.fetchone()[0] > 0


def assert_runs_the_demo(target):
    """With no URL, as a newcomer runs it."""
    program, home = target / "bin" / "sqlir", str(target.parent / "server")
    try:
        assert run_from(target, program, "demo", SQLIR_HOME=home).count("\n   3 ") == 4  # each search has a third hit
    finally:
        run_from(target, program, "stop", SQLIR_HOME=home)


def test_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path, empty_url):
    # Without --sdist or --wheel, `build` makes the sdist and then the wheel from it.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    pip_install(wheel, tmp_path / "site")
    for directory in ("sql", "migrations"):
        assert files_under(tmp_path / "site" / "sqlir" / directory) == files_under(ROOT / directory)
    assert_installs_the_schema(tmp_path / "site", empty_url)
    assert_runs_the_demo(tmp_path / "site")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_install_from_a_git_url_works_outside_the_checkout(tmp_path, empty_url):
    pip_install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    assert_installs_the_schema(tmp_path / "site", empty_url)
