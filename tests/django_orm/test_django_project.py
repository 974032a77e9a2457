"""A real project, with its own tests under Django's runner."""

import re

import pytest
from django_project import Project


@pytest.fixture
def project(cluster, tmp_path):
    with cluster.role() as role:
        cluster.admin.execute(f"alter role {role} createdb")
        project = Project(tmp_path, cluster.url("postgres", role))
        project.database["TEST"] = {"NAME": role}
        yield project


def ran(output):
    return int(re.search(r"Ran (\d+) test", output)[1])


def test_the_projects_tests_pass(project):
    assert "No changes" in project.manage("makemigrations", "--check")
    assert ran(project.manage("test")) > 20


def test_without_migrations_in_parallel_and_with_parameters_bound_by_the_server(project):
    project.database["TEST"]["MIGRATE"] = False
    project.database["OPTIONS"]["server_side_binding"] = True
    assert ran(project.manage("test", "--parallel", "2", "news.tests_querysets", "news.tests_admin")) > 15
