"""The health checks. Each looks at the tables in scope, and reads as much of the lineage around them as it needs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bridge.graph import marts
from bridge.graph.checks_links import dead_links
from bridge.graph.checks_loops import loops_in
from bridge.graph.checks_ranger import Survey
from bridge.graph.model import Asset, Graph, Way, spread
from bridge.graph.reader import GraphReader
from bridge.model.scope import matches

MOST_NAMED = 10


class Finding(NamedTuple):
    check: str
    asset: Asset
    problem: str
    related: Sequence[str] = ()  # In full, where `problem` names only the first few.


@dataclass
class Checker:
    reader: GraphReader
    assets: Sequence[Asset]  # A column stands for its table.
    intermediate: Sequence[str]  # Patterns for the names of intermediate tables, or of their databases.
    sensitive: Collection[str]  # Names of classifications.
    survey: Survey | None = None  # Only the check `ranger` needs it.

    def run(self, checks: Iterable[str]) -> list[Finding]:
        return [
            finding
            for name in checks
            for finding in sorted(CHECKS[name](self), key=lambda found: (found.asset.qualified_name, found.problem))
        ]

    @cached_property
    def _scope(self) -> set[str]:
        return set(marts.with_partners(self.reader, self.assets))

    @cached_property
    def _units(self) -> list[list[Asset]]:
        """Each table in scope alone, or a data mart's table and then its views."""
        folded = marts.folds(self.reader.graph(self._scope))
        units: defaultdict[str, list[Asset]] = defaultdict(list)
        for guid in sorted(self._scope, key=folded.__contains__):
            units[folded.get(guid, guid)].append(self.reader[guid])
        return list(units.values())

    @cached_property
    def _near(self) -> Graph:
        return self.reader.around(self._scope)

    def loops(self) -> Iterator[Finding]:
        """A table or mart that feeds itself directly is an incremental load, not a loop."""
        graph = self.reader.graph(self.reader.walk(self._scope, Way.DOWNSTREAM))
        folded = marts.folds(graph)
        edges = ((folded.get(edge.source, edge.source), folded.get(edge.target, edge.target)) for edge in graph.edges)
        starts = sorted((unit[0].guid for unit in self._units), key=lambda guid: graph[guid].qualified_name)
        for cycle, members in loops_in(edges, starts):
            problem = "feeds itself: " + _listed([graph[guid].label for guid in (*cycle, cycle[0])], " -> ")
            if len(members) > len(cycle):
                problem += f" (the shortest loop among {len(members):,} tables that all feed each other)"
            yield Finding("loops", graph[cycle[0]], problem, sorted(graph[guid].qualified_name for guid in members))

    def dead_links(self) -> Iterator[Finding]:
        for guid, problem, name in dict.fromkeys(dead_links(self.reader, self._near, self._scope)):
            yield Finding("dead-links", self.reader[guid], problem, [name])

    def unused(self) -> Iterator[Finding]:
        graph = self._near
        # A dashboard or an export may be a process with no output in Atlas.
        consumed = {guid for process in graph.processes.values() if not process.outputs for guid in process.inputs}
        for unit in self._units:
            own = {asset.guid for asset in unit}
            targets = {edge.target for guid in own for edge in graph.edges_from(guid, Way.DOWNSTREAM)}
            if targets <= own and own.isdisjoint(consumed) and self._is_intermediate(unit[0]):
                yield Finding("unused", unit[0], "is intermediate, but nothing in the lineage reads it")

    def descriptions(self) -> Iterator[Finding]:
        for unit in self._units:
            table = unit[0]
            if not table.is_path and not any(asset.description for asset in unit):
                yield Finding("descriptions", table, "has no description")
            columns = [self.reader[guid] for asset in unit for guid in asset.columns]
            described = {column.name for column in columns if column.description}
            if bare := [c.name for c in columns if c.table == table.guid and c.name not in described]:
                problem = f"has no description on {len(bare):,} of {len(table.columns):,} columns: {_listed(bare)}"
                yield Finding("descriptions", table, problem, bare)

    def owners(self) -> Iterator[Finding]:
        for unit in self._units:
            if not unit[0].is_path and not any(asset.owner for asset in unit):
                yield Finding("owners", unit[0], "has no owner")

    def leaks(self) -> Iterator[Finding]:
        """Both what flows out of the scope and what flows into it."""
        reader = self.reader
        tables = reader.walk(self._scope, Way.UPSTREAM) if self.sensitive else {}
        origins = [guid for table in tables for guid in reader[table].columns if self._labels(guid)]
        origins.sort(key=lambda guid: reader[guid].qualified_name)
        graph = reader.graph(reader.walk(origins, Way.DOWNSTREAM, by_column=True))
        from_inside = self._reached(graph, [guid for guid in origins if reader[guid].table in self._scope])
        into_scope = {g: o for g, o in self._reached(graph, origins).items() if graph.asset_of(g).guid in self._scope}
        for guid, origin in (into_scope | from_inside).items():
            if not self._labels(guid) and not self._labels(graph.asset_of(guid).guid):
                source = f"{graph[origin].label} ({', '.join(self._labels(origin))})"
                problem = f"has no sensitive classification, but is derived from {source}"
                yield Finding("sensitive", graph[guid], problem, [graph[origin].qualified_name])

    def ranger(self) -> Iterator[Finding]:
        assert self.survey is not None
        for gap in self.survey.gaps:
            entity = gap.subject.entity
            # A database is no asset of the graph, and neither is what only Ranger still holds.
            name = entity.qualified_name
            asset = self.survey.assets.get(entity.guid) or Asset(entity.guid, entity.type, name, name, name)
            yield Finding("ranger", asset, f"{gap.difference}: {gap.reason}", [gap.subject.service])

    def _reached(self, graph: Graph, origins: Sequence[str]) -> dict[str, str]:
        """For each column that the values reach, the nearest origin. A hash or a count stops them."""
        nearest = {guid: guid for guid in origins}

        def step(level: Collection[str]) -> Iterator[str]:
            for guid in (guid for guid in level if guid in graph.columns):
                for edge in graph.edges_from(guid, Way.DOWNSTREAM):
                    if not graph.processes[edge.process].masked:
                        nearest.setdefault(edge.target, nearest[guid])
                        yield edge.target

        spread(origins, step)
        return nearest

    def _labels(self, guid: str) -> list[str]:
        asset = self.reader[guid]
        return [name for name in (*asset.classifications, *asset.propagated) if name in self.sensitive]

    def _is_intermediate(self, table: Asset) -> bool:
        names = [table.name, *([table.parent.name] if table.parent else [])]
        return not table.is_path and any(matches(p, name) for p in self.intermediate for name in names)


CHECKS: dict[str, Callable[[Checker], Iterable[Finding]]] = {
    "loops": Checker.loops,
    "dead-links": Checker.dead_links,
    "sensitive": Checker.leaks,
    "unused": Checker.unused,
    "owners": Checker.owners,
    "descriptions": Checker.descriptions,
    "ranger": Checker.ranger,
}


def _listed(names: Sequence[str], separator: str = ", ") -> str:
    return separator.join([*names[:MOST_NAMED], *(["..."] if len(names) > MOST_NAMED else [])])
