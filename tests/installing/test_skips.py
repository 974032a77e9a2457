import os
import subprocess
import sys

from checkout import ROOT


def test_ci_fails_on_just_the_skips_that_it_does_not_expect(tmp_path):
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent_library')")
    (tmp_path / "test_functions.py").write_text(
        "import pytest\ndef test_a(): pytest.skip('needs Citus')\ndef test_b(): pytest.skip('needs a browser')"
    )

    def summary(expected):
        command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", "-p", "skips"]
        environment = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [*command, "--expected-skips", expected], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout.splitlines()[-1].partition(" in ")[0]

    assert summary("Citus") == (1, "1 failed, 1 skipped, 1 error")
    assert summary("Citus|browser|absent") == (0, "3 skipped")
