import pytest

from tests.support.dbt import Project
from tests.support.postgres import postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def project(postgres, tmp_path):
    return Project(postgres, tmp_path).restore()
