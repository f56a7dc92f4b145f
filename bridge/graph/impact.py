"""What depends on a table or a column."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from bridge.graph.coverage import Coverage
from bridge.graph.model import Asset, Edge, Graph, Way, spread
from bridge.graph.reader import GraphReader

_VERBS = {"join": "joins on", "filter": "filters on", "group": "groups by", "order": "orders by", "select": "selects"}


class Affected(NamedTuple):
    asset: Asset
    owner: str | None
    distance: int
    certain: bool  # Otherwise it reads the table, and no column lineage tells whether it reads the column.
    reason: str  # Such as "filters on sales.orders.day".
    job: str | None  # The job or statement that does so, unless that is a view's own definition.


class _Link(NamedTuple):
    edge: Edge
    verb: str
    certain: bool = True


class Dependents:
    """The graph must hold the readers of each table that is affected."""

    def __init__(self, graph: Graph, coverage: Coverage | None = None) -> None:
        self._graph, self._coverage = graph, coverage or Coverage(graph)
        self._blind_spot, self._clauses = cache(self._coverage.blind_spot), cache(self._coverage.clauses)
        self._links = cache(lambda guid: list(self._links_from(guid)))

    @classmethod
    def read(cls, reader: GraphReader, guids: Collection[str]) -> "Dependents":
        """For these loaded tables and columns. Few columns reach far, so it reads deeper only while one does."""
        tables, depth = {reader[guid].whole for guid in guids}, 1
        has_columns = any(reader[guid].table for guid in guids)
        while True:
            distances = reader.walk(tables, Way.DOWNSTREAM, depth)
            graph = reader.graph(distances)
            dependents = cls(graph, Coverage.read(reader, graph, graph.edges if has_columns else ()))
            if all(distances[reader[guid].whole] < depth for guid in dependents._reach(guids, doubts=True)):
                return dependents
            depth *= 2

    def of(self, guid: str, spared: Collection[str] = ()) -> list[Affected]:
        """Nearest first. What is `spared` is left out, with all that is reached only through it."""
        certain = self._reach([guid], spared, doubts=False)
        named = {self._graph[found].whole for found in (guid, *certain)}
        possible = self._reach([guid], spared, doubts=True).items()
        doubtful = {found: item for found, item in possible if found in self._graph.assets and found not in named}
        return sorted((certain | doubtful).values(), key=lambda item: (item.distance, item.asset.qualified_name))

    def _reach(self, guids: Iterable[str], spared: Collection[str] = (), *, doubts: bool) -> dict[str, Affected]:
        graph, first = self._graph, dict[str, tuple[str, _Link]]()

        def step(level: Collection[str]) -> Iterator[str]:
            for guid in level:
                for link in self._links(guid):
                    target = link.edge.target
                    if (link.certain or doubts) and target not in spared and graph[target].whole not in spared:
                        first.setdefault(target, (guid, link))
                        yield target

        starts = [field for guid in guids for field in (graph.with_fields(guid) if graph[guid].table else [guid])]
        found = {}
        for guid, distance in spread(starts, step).items():
            if distance:
                source, link = first[guid]
                process = graph.processes[link.edge.process]
                job = process.name if guid in graph.assets and process.operation != "CREATE_VIEW" else None
                reason = f"{link.verb} {graph[source].label}"
                found[guid] = Affected(graph[guid], graph.owner_of(guid), distance, not doubts, reason, job)
        return found

    def _links_from(self, guid: str) -> Iterator[_Link]:
        graph, node = self._graph, self._graph[guid]
        edges = graph.edges_from(guid, Way.DOWNSTREAM)
        yield from (_Link(edge, "is derived from" if node.table else "reads") for edge in edges)
        fed = {graph[edge.target].whole for edge in edges}
        for edge in graph.edges_from(node.table, Way.DOWNSTREAM) if node.table else ():
            if edge.target == edge.source or edge.target in fed:
                continue
            # A filter or a join key feeds no column, and breaks the query all the same.
            if clauses := self._clauses(edge).get(guid):
                yield _Link(edge, " and ".join(_VERBS.get(clause, "uses") for clause in dict.fromkeys(clauses)))
            elif self._may_use(edge, node):
                yield _Link(edge, "may use", certain=False)

    def _may_use(self, edge: Edge, column: Asset) -> bool:
        spot = self._blind_spot(edge)
        if spot and column.guid in spot.inputs:
            return True
        if self._clauses(edge):  # Then all that it consults is on record.
            return False
        texts = (self._coverage.sql(edge), self._graph[edge.target].sql)
        return any(mentions(text, column.name) for text in texts if text)


def mentions(sql: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE) is not None
