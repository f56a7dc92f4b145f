import pytest

from tests.trino.world import World


@pytest.fixture
def world(atlas, atlas_settings, namespace, proxy, tagsync):
    """Every test ends with Ranger holding what Atlas shows."""
    yield World(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    proxy.hook = None
    tagsync.assert_in_step()


@pytest.fixture
def masked(masking, namespace):
    """Those of the columns that Ranger masks in Trino. It fails unless Ranger masks the same in Hive."""

    def ask(*columns):
        in_trino = {column for column in columns if masking.trino(namespace, f"hive.db.{column}")}
        assert in_trino == {column for column in columns if masking.hive(namespace, f"db.{column}")}
        return in_trino

    return ask


@pytest.fixture
def assert_settled(world, proxy):
    """A further run of everything must write nothing."""

    def check():
        proxy.hook = None
        proxy.clear()
        world.sync()
        assert [(request.method, request.path, request.body) for request in proxy.writes] == []

    return check
