"""Finds views and jobs that depend on something that is gone."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from bridge.atlas.reading import by_guid
from bridge.graph.model import Graph, Process, Way
from bridge.graph.reader import GraphReader
from bridge.model import Reference
from bridge.state.flows import FlowRecord, end_key

# These copied their input once, and no longer need it. The last is the Hive hook's name for CTAS.
_ONE_OFF = {"CTAS", "CLONE", "COPY", "SNAPSHOT", "RENAME", "LOAD", "IMPORT", "CREATETABLE_AS_SELECT"}
_NOT_TABLES = {"itself", "s3", "gs", "hdfs"}


class DeadLink(NamedTuple):
    guid: str  # Of the table that has it.
    problem: str
    target: str


def dead_links(reader: GraphReader, graph: Graph, tables: Collection[str]) -> Iterator[DeadLink]:
    """`graph` holds the tables and their neighbours."""
    records = reader.definitions(tables)
    outside = {guid for record in records.values() for guid in record.ends.values() if guid not in graph.assets}
    live = graph.assets.keys() | {entity.guid for entity in by_guid(reader.client, outside) if entity.active}
    stated = [link for guid, record in records.items() for link in _in_definition(guid, record, live)]
    yield from stated
    yield from _to_missing_tables(graph, tables)
    yield from (link for guid, record in records.items() for link in _to_missing_columns(guid, record, graph))
    told = {link.guid for link in stated}
    for process in graph.processes.values():
        for guid in process.outputs:
            if guid in tables and guid not in told and process.operation not in _ONE_OFF:
                yield from _to_deleted_inputs(guid, process, graph)


def _in_definition(guid: str, record: FlowRecord, live: Collection[str]) -> Iterator[DeadLink]:
    """A sync redraws a process without its deleted input, so only the record still names that."""
    if record.unreadable:
        yield DeadLink(guid, f"has lineage that cannot be checked: {record.unreadable}", record.name)
    if not record.ends_digest:  # It has not been resolved yet.
        return
    for flow in (flow for flow in record.all_flows if flow.operation not in _ONE_OFF):
        for verb, references in (("reads", flow.inputs), ("writes to", flow.outputs)):
            for reference in references:
                end = record.ends.get(end_key(reference))
                if reference.system not in _NOT_TABLES and end not in live:
                    cause = "has been deleted" if end else "is not in Atlas (deleted, never synced or ambiguous)"
                    yield DeadLink(guid, f"{verb} {_name(reference)}, which {cause}", str(reference))


def _to_missing_columns(guid: str, record: FlowRecord, graph: Graph) -> Iterator[DeadLink]:
    """Of a view: those that its SQL names, and those that it took through a `*` before they were dropped."""
    if record.derived is None or record.problem:
        return
    inputs = [graph[edge.source] for edge in graph.edges_from(guid, Way.UPSTREAM)]
    dropped = {name.lower() for table in inputs for name in table.dropped_columns}
    named = {path.rpartition(".")[2].lower(): path for path in record.derived.absent}
    unfed = {item.column.lower(): item.column for item in record.derived.untraced if item.column.lower() in dropped}
    for key, name in (unfed | named).items():
        cause = "has been dropped" if key in dropped else "none of its tables has in Atlas"
        yield DeadLink(guid, f"reads the column {name}, which {cause}", name)


def _to_missing_tables(graph: Graph, tables: Collection[str]) -> Iterator[DeadLink]:
    for guid in (guid for guid in tables if not graph[guid].missing_since):
        for edge in graph.edges_from(guid, Way.UPSTREAM):
            source = graph[edge.source]
            if (since := source.missing_since) and graph.processes[edge.process].operation not in _ONE_OFF:
                problem = f"reads {source.label}, which has been missing at its source since {since[:10]}"
                yield DeadLink(guid, problem, source.qualified_name)


def _to_deleted_inputs(guid: str, process: Process, graph: Graph) -> Iterator[DeadLink]:
    """One that was created again, and is an input again, is not lost."""
    present = {graph[end].name for end in process.inputs if end in graph.assets}
    for name in process.lost_inputs:
        if name not in present:
            yield DeadLink(guid, f"reads {name}, which has been deleted", name)


def _name(reference: Reference) -> str:
    return ".".join(reference.path[-2:])
