"""A part of Atlas's lineage, held in memory. Nothing in it is deleted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from bridge.model.records import NOTHING


class Way(Enum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"


class Parent(NamedTuple):
    """The database, bucket or folder that holds an asset."""

    guid: str
    type: str
    name: str


class Attachment(NamedTuple):
    """A classification as an asset carries it."""

    name: str
    origin: str  # The guid of the entity that it is attached to, which differs from the asset's if it was propagated.
    values: Mapping[str, Any] = NOTHING


class Asset(NamedTuple):
    """A table, path, topic or any other data set; or, with `table` set, a column."""

    guid: str
    type: str
    qualified_name: str
    name: str
    label: str  # For people, and not unique: `sales.orders`, `sales.orders.id`, `s3://lake/raw/`.
    owner: str | None = None
    description: str | None = None
    classifications: tuple[str, ...] = ()  # Attached directly.
    propagated: tuple[str, ...] = ()  # Those that only reach it through lineage or a term.
    tag_values: Mapping[str, str] = NOTHING  # By classification, where it has an attribute `value`.
    attachments: tuple[Attachment, ...] = ()  # Each of them in full, once for each origin.
    terms: tuple[str, ...] = ()
    parent: Parent | None = None
    columns: tuple[str, ...] = ()  # Guids, in the table's order.
    dropped_columns: frozenset[str] = frozenset()  # The names of those that it once had, and has no more.
    table: str | None = None  # A guid.
    data_type: str | None = None
    attributes: Mapping[str, Any] = NOTHING  # As Atlas holds them; not kept for columns.
    group: Mapping[str, Any] = NOTHING  # Our business metadata.

    @property
    def missing_since(self) -> str | None:
        """When its source was first found to lack it."""
        return self.group.get("missing_since")

    @property
    def is_path(self) -> bool:
        """A bucket, folder or file."""
        return "://" in self.qualified_name

    @property
    def sql(self) -> str | None:
        """A view's SQL, if an attribute holds it."""
        texts = map(self.attributes.get, ("viewOriginalText", "viewQuery", "definition"))
        return next((str(text) for text in texts if text), None)

    @property
    def whole(self) -> str:
        """The guid of a column's table, or else its own."""
        return self.table or self.guid

    @property
    def tags(self) -> list[str]:
        """All its classifications, for people."""
        values = self.tag_values
        return [f"{tag}={values[tag]}" if tag in values else tag for tag in (*self.classifications, *self.propagated)]


class Process(NamedTuple):
    guid: str
    type: str
    name: str
    operation: str | None = None
    owner: str | None = None
    sql: str | None = None
    record: str | None = None  # The name of its flow record, if we drew it.
    masked: bool = False  # Its output does not reveal its inputs.
    inputs: tuple[str, ...] = ()  # Guids, which need not be in the graph.
    outputs: tuple[str, ...] = ()
    lost_inputs: tuple[str, ...] = ()  # The names of inputs that have been deleted.


class Edge(NamedTuple):
    """Data flows from source to target. These and the process are guids."""

    source: str
    target: str
    process: str
    implied: bool = False  # Between two tables that only a column edge joins.

    def far_end(self, way: Way) -> str:
        return self.target if way is Way.DOWNSTREAM else self.source


@dataclass(frozen=True)
class Graph:
    assets: Mapping[str, Asset] = field(default_factory=dict)  # By guid; no columns.
    columns: Mapping[str, Asset] = field(default_factory=dict)
    processes: Mapping[str, Process] = field(default_factory=dict)
    edges: Sequence[Edge] = ()  # Between assets, also where only their columns are joined.
    column_edges: Sequence[Edge] = ()  # With a column at one end or both.

    def __getitem__(self, guid: str) -> Asset:
        return self.assets.get(guid) or self.columns[guid]

    def asset_of(self, guid: str) -> Asset:
        """A column's table, or the asset itself."""
        return self.assets[self[guid].whole]

    def with_fields(self, guid: str) -> list[str]:
        """A column and the fields that are nested in it."""
        prefix = f"{self[guid].name}."
        return [guid, *(other for other in self.asset_of(guid).columns if self[other].name.startswith(prefix))]

    def owner_of(self, guid: str) -> str | None:
        """A column with no owner of its own has its table's."""
        return self[guid].owner or self.asset_of(guid).owner

    def edges_from(self, guid: str, way: Way, *, by_column: bool = False) -> Sequence[Edge]:
        """With `by_column`, a column leads to columns, and to assets that take it in as a whole."""
        of_columns = self._column_index[way].get(guid, ())
        if guid in self.columns:
            return of_columns
        edges = self._index[way].get(guid, ())
        return [*of_columns, *(edge for edge in edges if not edge.implied)] if by_column else edges

    def walk(
        self, starts: Iterable[str], way: Way, depth: int | None = None, *, by_column: bool = False
    ) -> dict[str, int]:
        """The distance to everything within reach, nearest first. The starts are at 0."""

        def step(level: Collection[str]) -> Iterable[str]:
            return (edge.far_end(way) for guid in level for edge in self.edges_from(guid, way, by_column=by_column))

        return spread(starts, step, depth)

    @cached_property
    def _index(self) -> dict[Way, dict[str, list[Edge]]]:
        return _indexed(self.edges)

    @cached_property
    def _column_index(self) -> dict[Way, dict[str, list[Edge]]]:
        return _indexed(self.column_edges)


def spread(
    starts: Iterable[str], step: Callable[[Collection[str]], Iterable[str]], depth: int | None = None
) -> dict[str, int]:
    """Breadth first, a whole level at a time. Nothing is visited twice, so cycles end."""
    distances = dict.fromkeys(starts, 0)
    level, distance = list(distances), 0
    while level and (depth is None or distance < depth):
        distance += 1
        level = [guid for guid in dict.fromkeys(step(level)) if guid not in distances]
        distances.update(dict.fromkeys(level, distance))
    return distances


def _indexed(edges: Iterable[Edge]) -> dict[Way, dict[str, list[Edge]]]:
    index: dict[Way, dict[str, list[Edge]]] = {way: defaultdict(list) for way in Way}
    for edge in edges:
        index[Way.DOWNSTREAM][edge.source].append(edge)
        index[Way.UPSTREAM][edge.target].append(edge)
    return index
