"""How far column lineage accounts for the edges between tables, and which columns their SQL only consults."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.graph.model import Asset, Edge, Graph, Way
from bridge.graph.reader import GraphReader
from bridge.model import Field, Flow
from bridge.model.flows import ANY_COLUMN, GUESS
from bridge.state.flows import FlowRecord, end_key

_STORAGE = ("STORAGE", "CRAWL")
_STAR = re.compile(r"(?<!count\()\*", re.IGNORECASE)  # It selects columns without naming them.


class BlindSpot(NamedTuple):
    """An edge between two tables along which values may pass with no column edge to show it."""

    edge: Edge
    cause: str
    inputs: Collection[str]  # The guids of the columns whose values may pass, or of the source itself if it has none.
    outputs: Collection[str]  # The same for where they may arrive.
    is_storage: bool = False  # The source is only the place where the table's files lie.


class Coverage:
    def __init__(self, graph: Graph, records: Mapping[str, FlowRecord] | None = None) -> None:
        """`records` are the flow records of the graph's processes, by name."""
        self._graph, self._records = graph, records or {}
        # By table and by each table that it reads: its columns that are fed from there.
        self._fed: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for edge in graph.column_edges:
            self._fed[graph[edge.target].whole][graph[edge.source].whole].add(edge.target)

    @classmethod
    def read(cls, reader: GraphReader, graph: Graph, edges: Iterable[Edge]) -> "Coverage":
        """It can judge these edges, whose processes must have been read."""
        return cls(graph, reader.records(filter(None, (graph.processes[edge.process].record for edge in edges))))

    def blind_spots(self, edges: Iterable[Edge]) -> Iterator[BlindSpot]:
        return filter(None, map(self.blind_spot, edges))

    def blind_spot(self, edge: Edge) -> BlindSpot | None:
        if edge.implied or edge.source == edge.target:
            return None
        source, target = self._graph[edge.source], self._graph[edge.target]
        operation = self._graph.processes[edge.process].operation
        spot = BlindSpot(edge, "", source.columns or [source.guid], target.columns or [target.guid])
        record, flow = self._stated(edge)
        if operation == GUESS:
            return spot._replace(cause="the run does not say which of its inputs feeds which output")
        if not source.columns:
            return spot._replace(cause=f"{source.label} has no columns in Atlas", is_storage=operation in _STORAGE)
        if record and not record.with_columns:
            return spot._replace(cause="its source has column_lineage: false")
        if record and flow and (flow is record.derived or flow.untraced):
            return self._in_sql(spot, record, flow)
        if not target.columns:
            is_told = edge.target in self._fed[edge.target][edge.source]
            return None if is_told else spot._replace(cause=f"{target.label} has no columns in Atlas")
        if flow and operation == "JOB" and not flow.columns:
            return spot._replace(cause="the job states no column lineage")
        return self._in_edges(spot, source, target)

    def clauses(self, edge: Edge) -> Mapping[str, list[str]]:
        """By guid, the source's columns that feed no column, with the clauses that name them, such as `join`."""
        record, flow = self._stated(edge)
        found: defaultdict[str, list[str]] = defaultdict(list)
        for use in flow.uses if flow else ():
            for guid in self._columns_of(edge, record, [use.field]):
                found[guid].append(use.clause)
        return found

    def sql(self, edge: Edge) -> str | None:
        record, flow = self._stated(edge)
        is_derived = record and record.query and flow is record.derived
        return record.query.sql if record and record.query and is_derived else self._graph.processes[edge.process].sql

    def _stated(self, edge: Edge) -> tuple[FlowRecord | None, Flow | None]:
        process = self._graph.processes[edge.process]
        record = self._records.get(process.record or "")
        flows = [flow for flow in record.all_flows if flow.operation == process.operation] if record else []
        name = process.name.removeprefix(f"{process.operation} ")
        return record, min(flows, key=lambda flow: not flow.name.startswith(name), default=None)

    def _in_sql(self, spot: BlindSpot, record: FlowRecord, flow: Flow) -> BlindSpot | None:
        """The parser says what it could not trace. Any other column with no edge is a constant."""
        target = self._graph[spot.edge.target]
        if record.problem:
            return spot._replace(cause="its SQL could not be parsed")
        if not target.columns:
            named = [*(use.field for use in flow.uses), *(field for edge in flow.columns for field in edge.inputs)]
            if named and not _STAR.search(self.sql(spot.edge) or "*"):
                spot = spot._replace(inputs=self._columns_of(spot.edge, record, named))
            return spot._replace(cause=f"{target.label} has no columns in Atlas") if spot.inputs else None
        if not (flow.columns or flow.uses or flow.untraced) and flow.operation != "CREATE_VIEW":
            return self._in_edges(spot, self._graph[spot.edge.source], target)
        if not flow.untraced:
            return None
        names = [item.column for item in flow.untraced]
        outputs = spot.outputs if ANY_COLUMN in names else self._named(target, names) or spot.outputs
        subject = "its columns" if ANY_COLUMN in names else _listed(list(dict.fromkeys(names)))
        return spot._replace(cause=f"{subject} could not be traced: {flow.untraced[0].cause}", outputs=outputs)

    def _in_edges(self, spot: BlindSpot, source: Asset, target: Asset) -> BlindSpot | None:
        """Hooks and jobs do not say what they leave out, so the columns with no edge have to tell."""
        graph, by_input = self._graph, self._fed[target.guid]
        writers = graph.edges_from(target.guid, Way.UPSTREAM)
        inputs = [edge.source for edge in writers if edge.process == spot.edge.process]
        fed = {graph[guid].name for table in inputs for guid in by_input[table]}
        if not fed:
            return spot._replace(cause="the process states no column lineage")
        fed_within = {parent for name in fed for parent in _path(name)}
        names = (graph[guid].name for guid in target.columns)
        bare = [name for name in names if name not in fed_within and fed.isdisjoint(_path(name))]
        if by_input[source.guid]:  # It is traced, so a column with no edge is taken for a constant, but not a namesake.
            spot = spot._replace(inputs=self._named(source, bare))
            bare = [graph[guid].name for guid in spot.inputs]
        cause = f"no column lineage leads to {_listed(bare)}"
        return spot._replace(cause=cause, outputs=self._named(target, bare)) if bare else None

    def _columns_of(self, edge: Edge, record: FlowRecord | None, fields: Iterable[Field]) -> list[str]:
        """The guids of those of the fields that are columns of the edge's source."""
        ends = record.ends if record else {}
        names = [field.column for field in fields if ends.get(end_key(field.dataset)) == edge.source]
        return self._named(self._graph[edge.source], names) if names else []

    def _named(self, table: Asset, names: Iterable[str]) -> list[str]:
        wanted = {name.lower() for name in names}
        return [guid for guid in table.columns if self._graph[guid].name.lower() in wanted]


def _path(name: str) -> list[str]:
    """A nested field's name, and those of the fields around it."""
    parts = name.split(".")
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
