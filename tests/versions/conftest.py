import pytest

from bridge.model import Column
from tests.lineage.lake import Lake
from tests.support.later_atlas import LaterAtlas
from tests.sync.builders import tags


@pytest.fixture
def later(atlas, proxy):
    proxy.hook = LaterAtlas(atlas)
    return proxy.hook


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy, later):
    """A lake behind the proxy, whose table `raw` has a column with the propagating classification `Spreading`."""
    lake = Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    rule = {"key": "pii", "classification": "Spreading", "propagate": True}
    lake.config["tags"] = {"define": {"Spreading": {}}, "rules": [rule]}
    lake.add("raw", Column("email", "string", tags=tags(pii="yes")), "id")
    return lake
