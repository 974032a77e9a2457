import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

CHECKOUT = Path(__file__).resolve().parents[1]


def pip_install(source, target):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)


def files_under(root):
    return {path.relative_to(root) for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def assert_installs_the_schema(target, url):
    # The target comes before the checkout on the path, and Python never mixes two packages of one name.
    options = {"cwd": target.parent, "env": os.environ | {"PYTHONPATH": str(target)}, "text": True}
    location = subprocess.check_output([sys.executable, "-c", "import sqlir; print(sqlir.__file__)"], **options)
    assert Path(location.strip()).is_relative_to(target)
    assert (target / "sqlir" / "py.typed").is_file()
    subprocess.run([target / "bin" / "sqlir", "install", "--url", url], check=True, **options)
    with psycopg.connect(url) as connection:
        functions = connection.execute("select count(*) from pg_proc where pronamespace = 'sqlir'::regnamespace")
        assert functions.fetchone()[0] > 0


def test_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path, empty_url):
    # Without --sdist or --wheel, `build` makes the sdist and then the wheel from it.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, CHECKOUT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    pip_install(wheel, tmp_path / "site")
    for directory in ("sql", "migrations"):
        assert files_under(tmp_path / "site" / "sqlir" / directory) == files_under(CHECKOUT / directory)
    assert_installs_the_schema(tmp_path / "site", empty_url)


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_install_from_a_git_url_works_outside_the_checkout(tmp_path, empty_url):
    pip_install(f"git+{CHECKOUT.as_uri()}", tmp_path / "site")
    assert_installs_the_schema(tmp_path / "site", empty_url)
