import time

import pytest

from tests.support.memory import MemoryCatalog


@pytest.fixture
def catalog(atlas_settings, namespace, proxy, tagsync):
    """An empty in-memory source whose syncs go through the recording proxy. In the end Ranger must equal Atlas."""
    yield MemoryCatalog({**atlas_settings, "url": proxy.url}, namespace)
    tagsync.assert_in_step()


@pytest.fixture
def clock(monkeypatch):
    """Call it with a number of hours to move the time of day forward."""
    real, offset = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(offset))
    return lambda hours: offset.append(hours * 3600)


@pytest.fixture
def entity(atlas, catalog):
    """The live Hive entity at `database[.table[.column]]`, or None."""

    def find(path):
        return atlas.get(("hive_db", "hive_table", "hive_column")[path.count(".")], catalog.name(path))

    return find
