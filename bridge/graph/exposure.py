"""Follows sensitive values to where they are unclassified, and to where lineage cannot follow them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from bridge.graph.coverage import Coverage
from bridge.graph.findings import Finding
from bridge.graph.model import Asset, Graph, Way, spread
from bridge.graph.reader import GraphReader
from bridge.state.flows import Gap
from bridge.state.types import COLUMN_PROCESS

Reached = dict[str, str]  # For each column or asset that sensitive values reach, the nearest origin.


class Labels(NamedTuple):
    """Names of classifications."""

    sensitive: frozenset[str]
    cleared: frozenset[str] = frozenset()  # They mark what someone has reviewed and found not to be sensitive.

    def on(self, asset: Asset) -> list[str]:
        return [name for name in (*asset.classifications, *asset.propagated) if name in self.sensitive]

    def account_for(self, asset: Asset, table: Asset) -> bool:
        """A cleared table does not clear its columns, since it may gain new ones."""
        return bool(self.on(asset) or self.on(table) or not self.cleared.isdisjoint(asset.classifications))


class Exposure:
    """Serves one question about the tables in `scope`: what flows out of them, and what flows into them."""

    def __init__(self, reader: GraphReader, scope: Collection[str], labels: Labels) -> None:
        self._reader, self._scope, self._labels = reader, set(scope), labels
        self._upstream = reader.walk(sorted(self._scope), Way.UPSTREAM)
        origins = (guid for table in self._upstream for guid in self._origins_in(reader[table]))
        self._origins = sorted(origins, key=lambda guid: reader[guid].qualified_name)
        # What a sync has noted, such as a view whose SQL does not parse. It has no edge, or only a guessed one.
        self.recorded = [gap for record in reader.store.with_gaps() for gap in record.gaps]

    def findings(self) -> Iterator[Finding]:
        reader = self._reader
        reached = reader.walk(self._leading_out(), Way.DOWNSTREAM, by_column=True)
        graph = reader.graph([*self._origins, *reached])
        from_anywhere = _reached(graph, self._origins)
        from_inside = _reached(graph, [guid for guid in self._origins if reader[guid].whole in self._scope])
        into_scope = {guid: origin for guid, origin in from_anywhere.items() if reader[guid].whole in self._scope}
        for guid, origin in (into_scope | from_inside).items():
            if not self._is_accounted_for(guid):
                yield self._finding(guid, "is derived from", origin, "derived")
        told: set[str] = set()
        for finding in self._untraced(from_anywhere, from_inside):
            if finding.asset.guid not in told:
                told.add(finding.asset.guid)
                yield finding

    def _origins_in(self, table: Asset) -> Collection[str]:
        """A table that is sensitive, and does not say in which columns, is so in all of them."""
        columns = [guid for guid in table.columns if self._labels.on(self._reader[guid])]
        if columns or not self._labels.on(table):
            return columns
        cleared = self._labels.cleared
        return [g for g in table.columns or [table.guid] if cleared.isdisjoint(self._reader[g].classifications)]

    def _leading_out(self) -> list[str]:
        """The origins that feed more than other origins. Where classifications propagate, that spares most reads."""
        reader, origins = self._reader, set(self._origins)
        graph = reader.graph(origins)
        inner = {edge.process for edge in graph.column_edges if edge.target in origins}
        inner = {guid for guid in inner if graph.processes[guid].type == COLUMN_PROCESS}  # It has only one output.
        columns = (guid for guid in self._origins if reader[guid].table)
        return [guid for guid in columns if not inner.issuperset(reader.processes_at(guid, Way.DOWNSTREAM))]

    def _untraced(self, from_anywhere: Reached, from_inside: Reached) -> Iterator[Finding]:
        """A place upstream of the scope counts too, since all that is derived from it is in doubt."""
        reader = self._reader
        carriers = sorted({reader[guid].whole for guid in from_inside})
        graph = reader.graph([*self._upstream, *carriers, *reader.step(carriers, Way.DOWNSTREAM)])

        def origin_among(guids: Collection[str], target: str) -> str | None:
            reached = from_anywhere if target in self._upstream else from_inside
            return next((reached[guid] for guid in guids if guid in reached), None)

        def whole(guid: str) -> list[str]:
            return [guid, *reader[guid].columns] if guid in reader else []

        for gap in self._open_gaps(graph):
            if origin := origin_among([guid for source in gap.sources for guid in whole(source)], gap.target):
                yield self._finding(gap.target, "may hold", origin, gap.kind, f". {gap.cause}")
            elif gap.target in self._upstream and not gap.sources:
                problem = f"has no sensitive classification, and what it reads is not known. {gap.cause}"
                yield Finding("sensitive", reader[gap.target], problem, gap=gap.kind)
        edges = [e for e in graph.edges if not self._is_settled(e.target) and origin_among(whole(e.source), e.target)]
        for spot in Coverage.read(reader, graph, edges).blind_spots(edges):
            origin = origin_among([*spot.inputs, spot.edge.source], spot.edge.target)
            if origin and not all(map(self._is_accounted_for, spot.outputs)):
                how = f"reads {graph[spot.edge.source].label} with no column lineage to tell whether it holds"
                yield self._finding(spot.edge.target, how, origin, "untraced", f": {spot.cause}")

    def _open_gaps(self, graph: Graph) -> list[Gap]:
        reader = self._reader
        near = [
            gap
            for gap in self.recorded
            if gap.target in graph.assets or not graph.assets.keys().isdisjoint(gap.sources)
        ]
        reader.load_unknown(gap.target for gap in near)
        return [gap for gap in near if gap.target in reader and not self._is_settled(gap.target)]

    def _is_settled(self, guid: str) -> bool:
        """Whether nothing that this table reads could be exposed in it."""
        columns = self._reader[guid].columns
        return self._is_accounted_for(guid) or (bool(columns) and all(map(self._is_accounted_for, columns)))

    def _is_accounted_for(self, guid: str) -> bool:
        asset = self._reader[guid]
        return self._labels.account_for(asset, self._reader[asset.whole])

    def _finding(self, guid: str, how: str, origin: str, gap: str, cause: str = "") -> Finding:
        source = self._reader[origin]
        labels = self._labels.on(source) or self._labels.on(self._reader[source.whole])
        problem = f"has no sensitive classification, but {how} {source.label} ({', '.join(labels)}){cause}"
        return Finding("sensitive", self._reader[guid], problem, [source.qualified_name], gap)


def _reached(graph: Graph, origins: Collection[str]) -> Reached:
    """A hash or a count stops the values."""
    nearest = {guid: guid for guid in origins}

    def step(level: Collection[str]) -> Iterator[str]:
        for guid in (guid for guid in level if guid in graph.columns):
            for edge in graph.edges_from(guid, Way.DOWNSTREAM):
                if not graph.processes[edge.process].masked:
                    nearest.setdefault(edge.target, nearest[guid])
                    yield edge.target

    spread(origins, step)
    return nearest
