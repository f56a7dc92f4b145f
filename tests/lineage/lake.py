"""An in-memory catalog with short ways to state lineage and to read it back. Tables live in `db` unless named."""

import base64
import time
import uuid
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from bridge.atlas.connection import Atlas
from bridge.atlas.reading import by_guid
from bridge.context.options import Options
from bridge.context.run import Run
from bridge.model import Column, ColumnEdge, Field, Flow, Query, Reference, Scope
from bridge.sources.base import Context
from bridge.sources.openlineage import OpenLineageSettings
from bridge.state.digests import token
from bridge.state.flow_store import FlowStore
from bridge.state.flows import record_of
from bridge.state.store import find_by_key
from bridge.state.types import RECORD
from tests.support.memory import MemoryCatalog
from tests.sync.builders import table, tags

PUSHED = Scope("mem", runs=(), exact=True)
SECRET = "LineageSecret"


def at(hour):
    return datetime(2026, 3, 4, hour, tzinfo=UTC)


def unpacked_records(proxy):
    """The text of every flow record that was sent to Atlas."""
    bodies = (request.json() for request in proxy.writes if request.path.endswith("entity/bulk") and request.body)
    records = (entity for body in bodies for entity in body["entities"] if entity["typeName"] == "atlas_bridge_flow")
    packed = (record["attributes"]["content"].partition(":")[2] for record in records)
    return b"".join(zlib.decompress(base64.b64decode(text)) for text in packed)


class Lake(MemoryCatalog):
    def __init__(self, atlas, atlas_settings, namespace):
        super().__init__(atlas_settings, namespace)
        self.atlas = atlas

    def add(self, name, *columns, **fields):
        database, _, name = name.rpartition(".")
        self.put(database or "db", table(name, *columns, **fields))

    def add_secret(self, name, *columns, **fields):
        """The table, and each of its columns, has the propagating classification SECRET."""
        rule = {"key": "secret", "classification": SECRET, "propagate": True}
        self.config["tags"] = {"define": {SECRET: {}}, "rules": [rule]}
        secret = tags(secret="yes")
        self.add(name, *(Column(column, "string", tags=secret) for column in columns), tags=secret, **fields)

    def add_view(self, name, sql, *columns):
        self.add(name, *columns, kind="view", query=self.query(sql))

    def query(self, sql, ran_at=None, **fields):
        return Query(sql, "athena", Reference("memory", self.namespace, ("db",)), ran_at, **fields)

    def hear(self, *events, **options):
        """OpenLineage events, in a process that has heard nothing yet."""
        (source,) = OpenLineageSettings(type="openlineage").open(Context(str(uuid.uuid4()), Path(), self.namespace))
        return self.sync(PUSHED, pushed_flows={"mem": source.receive(events)}, **options)

    def reference(self, name):
        return Reference.from_uri(name) or Reference("memory", self.namespace, ("db", name))

    def job(self, name, inputs, output, ran_at=None, **columns):
        """Each keyword is an output column, with the `table.column` that feeds it."""
        target, edges = self.reference(output), []
        for column, origin in columns.items():
            source, _, field = origin.partition(".")
            edges.append(ColumnEdge(Field(target, column), (Field(self.reference(source), field),)))
        return Flow(name, name, "JOB", tuple(map(self.reference, inputs)), (target,), tuple(edges), ran_at=ran_at)

    def entity(self, name, database="db"):
        return self.atlas.get(
            ("hive_table", "hive_column", "hive_field")[min(name.count("."), 2)], self.name(database, name)
        )

    def edges(self, name, database="db"):
        """Everything that Atlas's lineage page draws for the entity. It fails if any of that is deleted."""
        entity = self.entity(name, database)
        drawn = self.atlas.call("GET", f"lineage/{entity['guid']}", depth=10)["guidEntityMap"].values()
        assert {node["status"] for node in drawn} <= {"ACTIVE"}
        return {tuple(map(self._short, edge)) for edge in self.atlas.lineage(entity)}

    def writers(self, name):
        return self.atlas.related(self.entity(name), "outputFromProcesses")

    def inherited(self, name, database="db"):
        return set(self.atlas.classifications(self.entity(name, database), propagated=True))

    def records(self):
        self.atlas.await_search()
        with closing(Atlas(self.load_config().atlas).client) as client:
            found = find_by_key(client, RECORD, "lineage", [token(self.namespace)])
            return [record_of(each) for each in by_guid(client, (each.guid for each in found)) if each.active]

    def days_later(self, days):
        """A context in which this process's clock is ahead."""
        return patch("time.time", lambda: time.time_ns() / 1e9 + days * 86400)

    def gaps(self):
        """The kind and the target of each gap in this catalog."""
        config = self.load_config()
        run = Run(config, Options(), Atlas(config.atlas))
        run.search.catch_up()
        records = (record for record in FlowStore(run.client, run.types).with_gaps())
        gaps = [gap for record in records if record.namespace == self.namespace for gap in record.gaps]
        targets = {entity.guid: entity.qualified_name for entity in by_guid(run.client, [gap.target for gap in gaps])}
        return {(gap.kind, self._short(targets[gap.target])) for gap in gaps}

    def _short(self, name):
        return name.removesuffix(f"@{self.namespace}").removeprefix("db.")
