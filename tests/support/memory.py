"""A source that serves model records from a dictionary, for testing the engine apart from any one system."""

from typing import Any

from bridge.config import parse_config
from bridge.model import Container, Gone, HiveNaming, Naming, Unreadable
from bridge.model.shape import HIVE
from bridge.sources.base import Source, SourceSettings
from bridge.sources.openlineage.source import OpenLineageSource
from bridge.sync import Options, run


class MemoryCatalog:
    """Tests edit `tables` ({database: {name: Table}}) and `containers`, then call `sync`."""

    def __init__(self, atlas_settings, namespace, shape=HIVE, reader="memory"):
        self.atlas_settings = atlas_settings
        self.namespace = namespace
        self.shape = shape
        self.reader = reader
        self.identity = f"memory:{namespace}"
        self.tables = {}
        self.containers = {}
        self.flows = []
        self.denied = set()  # "database/table": hidden from listings, and unreadable by name.
        self.visible_tag_keys = None
        self.hidden_columns = lambda names: ()
        self.config = {"deletes": {"after": "0s"}}
        self.source_settings = {}

    def put(self, database, *tables):
        self.tables.setdefault(database, {}).update({table.name: table for table in tables})

    def name(self, *parts):
        return ".".join(parts) + f"@{self.namespace}"

    def load_config(self, **more):
        sources = {"mem": MemorySettings(type=self.reader, catalog=self, **self.source_settings)}
        return parse_config({"atlas": self.atlas_settings, "sources": sources, **self.config, **more})

    def sync(self, *scopes, expect=0, **options):
        report = run(self.load_config(), scopes, Options(**options))
        assert expect in (None, report.exit_status), report.to_json()
        return report


class MemorySettings(SourceSettings):
    catalog: Any

    def open(self, context):
        return [MemorySource(self, context)]

    def storage_namespace(self):
        return self.catalog.namespace


class MemorySource(Source):
    def __init__(self, settings, context):
        super().__init__(settings, context)
        self._catalog = settings.catalog
        self.shape = self._catalog.shape
        self.naming = (HiveNaming if self.shape.table is HIVE.table else Naming)(self._catalog.namespace)

    def identity(self):
        return self._catalog.identity

    def root(self):
        return Container("server", attributes={"rdbms_type": "memory"})

    def databases(self):
        return list(self._catalog.tables)

    def database(self, name):
        if name not in self._catalog.tables:
            return Gone(name)
        container = self._catalog.containers.get(name, Container(name))
        return container._replace(attributes={"clusterName": self._catalog.namespace, **container.attributes})

    def tables(self, database, wanted):
        tables = list(self._catalog.tables[database].values())
        return (table for table in tables if f"{database}/{table.name}" not in self._catalog.denied)

    def tables_named(self, database, names):
        for name in names:
            if f"{database}/{name}" in self._catalog.denied:
                yield Unreadable(name, "access denied")
            else:
                yield self._catalog.tables.get(database, {}).get(name, Gone(name))

    def hidden_columns(self, database, table, names):
        return self._catalog.hidden_columns(names)

    def visible_tag_keys(self, kind):
        return self._catalog.visible_tag_keys

    def flows(self, history):
        return list(self._catalog.flows)

    join_run = OpenLineageSource.join_run
    parts_to_keep = OpenLineageSource.parts_to_keep

    def owns(self, reference):
        return (reference.system, reference.place) == ("memory", self._catalog.namespace)
