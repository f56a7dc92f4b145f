"""The health checks. Each looks at the tables in scope, and reads as much of the lineage around them as it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bridge.graph import marts
from bridge.graph.checks_links import dead_links
from bridge.graph.checks_loops import loops_in
from bridge.graph.checks_ranger import Survey
from bridge.graph.exposure import Exposure, Labels
from bridge.graph.findings import Finding
from bridge.graph.model import Asset, Graph, Way
from bridge.graph.reader import GraphReader
from bridge.model.scope import matches
from bridge.model.shape import HIVE_FIELD

MOST_NAMED = 10


@dataclass
class Checker:
    reader: GraphReader
    assets: Sequence[Asset]  # A column stands for its table.
    intermediate: Sequence[str]  # Patterns for the names of intermediate tables, or of their databases.
    labels: Labels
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
            # Glue has no place for the description of a nested field.
            described = {column.name for column in columns if column.description or column.type == HIVE_FIELD.type}
            if bare := [c.name for c in columns if c.table == table.guid and c.name not in described]:
                problem = f"has no description on {len(bare):,} of {len(table.columns):,} columns: {_listed(bare)}"
                yield Finding("descriptions", table, problem, bare)

    def owners(self) -> Iterator[Finding]:
        for unit in self._units:
            if not unit[0].is_path and not any(asset.owner for asset in unit):
                yield Finding("owners", unit[0], "has no owner")

    def leaks(self) -> Iterator[Finding]:
        return Exposure(self.reader, self._scope, self.labels).findings()

    def ranger(self) -> Iterator[Finding]:
        assert self.survey is not None
        return map(self.survey.finding, self.survey.gaps)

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
