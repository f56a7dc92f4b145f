"""Trino is slow to start and reads its Ranger service's name only then, so these tests share one instance."""

import uuid

import pytest

from tests.masking.ranger_trino import running_ranger_trino
from tests.support.ranger_admin import RangerAdmin
from tests.support.tagsync import Tagsync


@pytest.fixture(scope="session")
def namespace():
    return f"ns{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def tagsync(atlas_topic, namespace):
    return Tagsync(atlas_topic, namespace)


@pytest.fixture(scope="session")
def ranger_admin(tagsync):
    admin = RangerAdmin(tagsync)
    with admin.server:
        yield admin


@pytest.fixture(scope="session")
def trino(aws_server, ranger_admin, namespace):
    with running_ranger_trino(aws_server.url, ranger_admin, namespace) as server:
        yield server
