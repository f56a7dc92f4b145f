"""Runs the command line in this process on an in-memory catalog, and sets up what such a catalog lacks."""

import sys
import uuid

import pytest

import bridge.config
from bridge.cli import main
from bridge.sources.clickhouse.tables import CLICKHOUSE


class Commands:
    def __init__(self, catalog, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys
        monkeypatch.setattr(bridge.config, "load_config", lambda location: catalog.load_config())

    def __call__(self, *arguments, expect=0):
        """Standard output, or standard error if that is all there is."""
        self._monkeypatch.setattr(sys, "argv", ["atlas-bridge", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, self.errors = self._capsys.readouterr()
        assert stopped.value.code == expect, out + self.errors
        return out or self.errors


def mart_lake(lake):
    """Switch a catalog to ClickHouse's types, which know data marts."""
    lake.shape = CLICKHOUSE
    lake.mart = lambda table: {"dataMart": lake.name("db", table)}


def add_hook_process(lake, operation, inputs, outputs):
    """A process as the Hive hook writes it."""
    required = dict.fromkeys(("userName", "queryText", "queryPlan", "queryId"), "hook") | {"startTime": 1, "endTime": 1}
    ends = {"inputs": [{"guid": e["guid"]} for e in inputs], "outputs": [{"guid": e["guid"]} for e in outputs]}
    lake.atlas.create("hive_process", lake.name(uuid.uuid4().hex), ends, operationType=operation, **required)
