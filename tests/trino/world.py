"""An in-memory catalog that Trino shows as `hive`. Its namespace is also the name of the Trino instance."""

import time

from bridge.config import parse_config
from bridge.model import Column
from bridge.model.trino import TrinoCatalog
from tests.lineage.lake import Lake
from tests.support.memory import MemorySettings
from tests.sync.builders import tags

LEVELS = ("trino_schema", "trino_table", "trino_column")
PII = tags(pii="yes")
SPREADING_PII = tags(spreading="yes")


def column(name, held=(), **fields):
    return Column(name, "string", tags=held, **fields)


def eventually(check, seconds=60):
    """Wait for what Atlas propagates in the background."""
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, "Atlas did not get there in time."
        time.sleep(0.1)


class TrinoSettings(MemorySettings):
    def open(self, context):
        (source,) = super().open(context)
        source.trino_catalogs = tuple(TrinoCatalog(name, self.catalog.namespace) for name in self.catalog.trino)
        return [source]


class World(Lake):
    """A path is `table` or `table.column` in the database `db`, and the empty path is that database."""

    def __init__(self, atlas, atlas_settings, namespace):
        super().__init__(atlas, atlas_settings, namespace)
        self.trino = ["hive"]
        self.others = {}  # Further sources, as {key: World}.
        rules = [
            {"key": "pii", "classification": "PII"},
            {"key": "spreading", "classification": "PII", "propagate": True},
        ]
        self.config["tags"] = {"define": {"PII": {}}, "rules": rules}

    def load_config(self, **more):
        worlds = {"mem": self, **self.others}
        sources = {key: TrinoSettings(type=w.reader, catalog=w, **w.source_settings) for key, w in worlds.items()}
        return parse_config({"atlas": self.atlas_settings, "sources": sources, **self.config, **more})

    def original(self, path):
        return self.entity(path) if path else self.atlas.get("hive_db", self.name("db"))

    def twin(self, path, catalog="hive", database="db"):
        parts = path.split(".") if path else []
        return self.atlas.get(LEVELS[len(parts)], self.name(catalog, database, *parts))

    def held(self, path, **where):
        """The names of the twin's direct classifications, or None if there is no twin."""
        twin = self.twin(path, **where)
        return twin and set(self.atlas.classifications(twin))

    def classify(self, path, name, *values, **options):
        """Add a classification to a Hive entity as a steward does, and wait until a search finds it there."""
        self.atlas.add_classification(self.original(path), name, *values, **options)
        self.atlas.await_search()
