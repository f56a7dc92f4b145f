"""What the page says of an asset besides its lineage: its kind, its group, a view's SQL, and what was not read."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from bridge.graph.model import Asset, Graph, Way
from bridge.graph.reader import GraphReader
from bridge.model.flows import Query
from bridge.model.records import NOTHING
from bridge.sql.masking import mask_values

_DECLARED_KINDS = ("tableType", "table_type", "collectionType", "type", "engine")
_VIEWS = ("view", "materialized view")
# By the last word of the Atlas type.
_KINDS = {
    **{word: word for word in ("table", "topic", "collection", "bucket", "path")},
    "directory": "folder",
    "dir": "folder",
    "object": "file",
    "DataSet": "data set",
}
_VIEW = re.compile(r"(?:\b|_|create)(?P<materialized>materialized.?)?view\b", re.IGNORECASE)
_BUCKET = re.compile(r".*?://[^/]*")


class Details(NamedTuple):
    queries: Mapping[str, Query] = NOTHING  # By guid, the definitions that a sync recorded for views.
    beyond: Mapping[Way, Collection[str]] = NOTHING  # The guids of the assets that have neighbours outside the graph.

    @classmethod
    def read(cls, reader: GraphReader, graph: Graph) -> "Details":
        records = reader.definitions(guid for guid, asset in graph.assets.items() if _kind(graph, asset) in _VIEWS)
        queries = {guid: record.query for guid, record in records.items() if record.query}
        return cls(queries, {way: reader.leading_out_of(graph, way) for way in Way})

    def of(self, graph: Graph, asset: Asset) -> dict[str, Any]:
        kind = _kind(graph, asset)
        return {
            "kind": kind,
            "group": _group(asset),
            "sql": self._sql(asset) if kind in _VIEWS else None,
            "beyond": [way.value for way, guids in self.beyond.items() if asset.guid in guids],
        }

    def _sql(self, view: Asset) -> str | None:
        """It is masked here too, because a hook stores a view's text with its values."""
        query = self.queries.get(view.guid)
        text = view.sql or (query.sql if query else "")
        return mask_values(text, query.dialect if query else "") or None


def _kind(graph: Graph, asset: Asset) -> str:
    """The asset's own attributes decide. Where it has none, the process that makes it does."""
    declared = " ".join(str(value) for name in _DECLARED_KINDS if (value := asset.attributes.get(name)))
    operations = (graph.processes[edge.process].operation or "" for edge in graph.edges_from(asset.guid, Way.UPSTREAM))
    if view := _VIEW.search(declared or " ".join(operations)):
        return "materialized view" if view["materialized"] else "view"
    return _KINDS.get(asset.type.rpartition("_")[2], asset.type)


def _group(asset: Asset) -> dict[str, str]:
    """Its bucket or database. Assets that have neither are grouped by type."""
    if bucket := _BUCKET.match(asset.label):
        return {"key": bucket[0], "name": bucket[0], "kind": "storage"}
    if parent := asset.parent:
        return {"key": parent.guid, "name": parent.name or parent.type, "kind": "database"}
    return {"key": asset.type, "name": asset.type, "kind": "type"}
