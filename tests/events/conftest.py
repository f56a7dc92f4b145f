import pytest

from tests.events.lake import Lake, Queue


@pytest.fixture
def lake(aws, atlas_settings, proxy, namespace, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    return Lake(aws, {**atlas_settings, "url": proxy.url}, namespace)


@pytest.fixture
def queue(aws):
    return Queue(aws)


@pytest.fixture
def columns(lake, atlas):
    """A table's column names in Atlas, or None if it is not there."""

    def of(table):
        entity = atlas.get("hive_table", lake.name(table))
        return entity and atlas.column_names(entity)

    return of
