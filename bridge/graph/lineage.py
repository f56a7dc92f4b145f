"""The ancestors and descendants of some tables or columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.graph.coverage import Coverage
from bridge.graph.model import Asset, Edge, Graph, Way
from bridge.graph.reader import GraphReader


class Step(NamedTuple):
    way: Way
    distance: int  # Of the edge's far end.
    edge: Edge


class Missing(NamedTuple):
    """Two assets between which columns cannot be followed."""

    source: Asset
    target: Asset
    cause: str

    def __str__(self) -> str:
        return f"{self.source.label} -> {self.target.label}: {self.cause}"


@dataclass(frozen=True)
class Lineage:
    graph: Graph
    starts: tuple[str, ...]
    distances: Mapping[Way, Mapping[str, int]]  # For each direction that was asked for.
    depth: int | None = None
    untraced: Sequence[Missing] = ()

    @classmethod
    def read(cls, reader: GraphReader, starts: Sequence[Asset], ways: Sequence[Way], depth: int | None) -> "Lineage":
        guids = [start.guid for start in sorted(starts, key=lambda start: (start.label, start.qualified_name))]
        by_column = any(start.table for start in starts)
        reached = [guid for way in ways for guid in reader.walk(guids, way, depth, by_column=by_column)]
        lineage = cls.within(reader.graph(reached), guids, ways, depth)
        untraced = lineage._untraced_columns(reader) if by_column else lineage._untraced_tables(reader)
        distinct = {(each.source.qualified_name, each.target.qualified_name, each.cause): each for each in untraced}
        return replace(lineage, untraced=[distinct[key] for key in sorted(distinct)])

    @classmethod
    def within(cls, graph: Graph, starts: Sequence[str], ways: Sequence[Way], depth: int | None = None) -> "Lineage":
        by_column = any(start in graph.columns for start in starts)
        distances = {way: graph.walk(starts, way, depth, by_column=by_column) for way in ways}
        return cls(graph, tuple(starts), distances, depth)

    @property
    def by_column(self) -> bool:
        return any(start in self.graph.columns for start in self.starts)

    @property
    def reached(self) -> list[str]:
        """The starts first."""
        return list(dict.fromkeys(guid for distances in self.distances.values() for guid in distances))

    def steps(self) -> Iterator[Step]:
        """Each edge that was followed, once, nearest first."""
        seen: set[Edge] = set()
        by_column = self.by_column
        for way, distances in self.distances.items():
            for guid, distance in distances.items():
                edges = self.graph.edges_from(guid, way, by_column=by_column) if distance != self.depth else ()
                yield from (Step(way, distance + 1, edge) for edge in edges if edge not in seen)
                seen.update(edges)

    def _untraced_tables(self, reader: GraphReader) -> Iterator[Missing]:
        graph = self.graph
        edges = [step.edge for step in self.steps() if all(graph[end].columns for end in step.edge[:2])]
        for spot in Coverage.read(reader, graph, edges).blind_spots(edges):
            yield Missing(graph[spot.edge.source], graph[spot.edge.target], spot.cause)

    def _untraced_columns(self, reader: GraphReader) -> Iterator[Missing]:
        """The edges between tables along which the columns that were reached may go on unseen."""
        for way, distances in self.distances.items():
            columns = {guid for guid in distances if distances[guid] != self.depth and guid in self.graph.columns}
            tables = sorted({self.graph[guid].whole for guid in columns}, key=lambda guid: self.graph[guid].label)
            graph = reader.graph([*tables, *reader.step(tables, way)])
            edges = [edge for table in tables for edge in graph.edges_from(table, way)]
            for spot in Coverage.read(reader, graph, edges).blind_spots(edges):
                concerned = spot.inputs if way is Way.DOWNSTREAM else spot.outputs
                if not spot.is_storage and not columns.isdisjoint(concerned):
                    yield Missing(graph[spot.edge.source], graph[spot.edge.target], spot.cause)
