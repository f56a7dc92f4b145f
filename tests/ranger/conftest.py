import pytest

from tests.graph.commands import Commands
from tests.lineage.lake import Lake
from tests.ranger.tag_lists import serve_tag_lists


@pytest.fixture
def ranger(ranger_admin):
    """The value of the config's `ranger:` key, for a user with the Admin role."""
    serve_tag_lists(ranger_admin)
    return {**ranger_admin.settings, "username": "admin"}


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy, ranger):
    lake = Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    lake.config["ranger"] = ranger
    return lake


@pytest.fixture
def command(lake, monkeypatch, capsys):
    return Commands(lake, monkeypatch, capsys)
