import pytest

from tests.graph.commands import Commands
from tests.lineage.lake import Lake


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy):
    return Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)


@pytest.fixture
def command(lake, monkeypatch, capsys):
    return Commands(lake, monkeypatch, capsys)
