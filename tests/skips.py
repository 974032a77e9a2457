"""A pytest plugin for CI: with `-p skips --expected-skips REGEX`, a skip for any other reason fails the run."""

import re

import pytest


def pytest_addoption(parser):
    parser.addoption("--expected-skips", required=True, metavar="REGEX", help="Matches each reason that may occur.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _judged((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _judged((yield), collector.config)


def _judged(report, config):
    if report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not re.search(config.getoption("--expected-skips"), reason):
            report.outcome, report.longrepr = "failed", f"This skip is not expected. {reason}"
    return report
