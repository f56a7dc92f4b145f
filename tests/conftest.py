"""Fixtures for every test. They are described in docs/sandbox.md."""

import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from bridge.sandbox.environment import go_offline

# At import, so that it also covers collection and fixtures of every scope.
go_offline(os.environ)
os.environ.pop("ATLAS_BRIDGE_CONFIG", None)

settings.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "atlas_server" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.server)


@pytest.fixture(scope="session")
def atlas_server(tmp_path_factory):
    from tests.support.servers import atlas_for_run

    with atlas_for_run(tmp_path_factory.mktemp("atlas"), kafka=True) as sandbox:
        yield sandbox


@pytest.fixture
def namespace():
    """Unique, and valid in a qualified name, a type name or a glossary name."""
    return f"ns{uuid.uuid4().hex[:12]}"


@pytest.fixture
def cli(tmp_path):
    from tests.support.cli import Cli

    return Cli(tmp_path)


@pytest.fixture
def atlas_settings(atlas_server):
    """The value of the config's `atlas:` key."""
    login = os.environ.get("ATLAS_BRIDGE_TEST_LOGIN") or f"{atlas_server.username}:{atlas_server.password}"
    username, _, password = login.partition(":")
    return {"url": atlas_server.url, "username": username, "password": password}


@pytest.fixture
def atlas(atlas_server):
    from tests.support.atlas import Steward

    steward = Steward(atlas_server.url, atlas_server.username, atlas_server.password)
    with steward.client.session:
        yield steward


@pytest.fixture
def proxy(atlas_server):
    """A recording proxy in front of Atlas. Use it with `{**atlas_settings, "url": proxy.url}`."""
    from tests.support.proxy import Proxy

    with Proxy(atlas_server.url) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def atlas_topic(atlas_server):
    from tests.support.atlas_topic import AtlasTopic

    with closing(AtlasTopic(atlas_server)) as topic:
        yield topic


@pytest.fixture
def tagsync(atlas_topic, namespace):
    """What Ranger holds for the namespaces and Trino instances that start with `namespace`."""
    from tests.support.tagsync import Tagsync

    return Tagsync(atlas_topic, namespace)


@pytest.fixture
def ranger_admin(tagsync):
    """A stand-in for Ranger Admin. The config's `ranger:` value is `ranger_admin.settings`."""
    from tests.support.ranger_admin import RangerAdmin

    admin = RangerAdmin(tagsync)
    with admin.server:
        yield admin


@pytest.fixture(scope="session")
def policy_engine():
    from tests.support.masking import running_engine

    with running_engine() as engine:
        yield engine


@pytest.fixture
def masking(policy_engine, tagsync):
    """Whether Ranger masks a column, under a policy for the tag PII."""
    from tests.support.masking import Masking

    return Masking(policy_engine, tagsync)


@pytest.fixture(scope="session")
def aws_server():
    from tests.support.aws import ObservedAws

    with ObservedAws() as server:
        yield server


@pytest.fixture
def aws(aws_server, monkeypatch):
    """An empty mock AWS that boto3 finds by itself, here and in subprocesses."""
    aws_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", aws_server.url)
    return aws_server
