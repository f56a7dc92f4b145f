"""Turns SQL into flows. The parser is loaded on first use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bridge.lineage.naming import ITSELF
from bridge.model import ColumnEdge, Field, Flow, Query, Reference
from bridge.sql.records import Location, Name, Unparsed, Write
from bridge.state.flows import FlowRecord

ColumnNames = Callable[[Reference], Sequence[str] | None]

_THE_VIEW: Name = ("", "", "the view")


def tables_named_in(query: Query) -> tuple[Reference, ...]:
    """Nothing for SQL that cannot be parsed; the parse that follows says why."""
    from bridge.sql.lineage import tables_in

    try:
        names = tables_in(query.sql, query.dialect, query.home.path)
    except Unparsed:
        names = set()
    return tuple(sorted({*(query.home._replace(path=name) for name in names), *filter(None, [query.destination])}))


def statement_flows(query: Query, columns: ColumnNames) -> list[Flow]:
    """One flow for each write, still without a key. A view's own definition tells of views. Raises Unparsed."""
    from bridge.sql.lineage import statement_lineage

    destination = query.destination.path if query.destination else None
    writes = statement_lineage(
        query.sql, query.dialect, query.home.path, lambda name: columns(_table(query, name)), destination
    )
    return [flow for write in writes if write.operation != "CREATE_VIEW" and (flow := _flow(query, write))]


def with_view(record: FlowRecord, query: Query, columns: ColumnNames) -> FlowRecord:
    """What cannot be parsed keeps its earlier lineage, unless the system itself says what the view reads."""
    name = record.home.table if record.home else ""
    try:
        flows = _view_flows(query, columns)
    except Unparsed as error:
        flow = record.derived
        if query.known_inputs and not (flow and set(flow.inputs) == set(query.known_inputs)):
            flow = Flow("view", name, "CREATE_VIEW", query.known_inputs, (ITSELF,))
        return replace(record, derived=flow, problem=str(error))
    return replace(record, derived=flows[0]._replace(key="view", name=name) if flows else None, problem=None)


def with_columns_renewed(record: FlowRecord, columns: ColumnNames) -> FlowRecord:
    """From the masked SQL. That has lost the tables, paths and columns that literals name, so their edges stay."""
    known, query = record.derived, record.query
    if known is None or query is None or record.problem:
        return record
    for filler in ("'1'", "1"):  # Some places take only a string, and others only a number.
        filled = query._replace(sql=query.sql.replace("?", filler))
        try:
            flows = (_view_flows if record.home else statement_flows)(filled, columns)
        except Unparsed:
            continue
        if same := [flow for flow in flows if flow.outputs == known.outputs]:
            fresh = united(same)
            traced = {edge.output for edge in fresh.columns}
            kept = [
                edge
                for edge in known.columns
                if edge.output not in traced or any(field.dataset not in fresh.inputs for field in edge.inputs)
            ]
            return replace(record, derived=known._replace(columns=(*fresh.columns, *kept)))
    return replace(record, schemas="") if record.home else record


def _view_flows(query: Query, columns: ColumnNames) -> list[Flow]:
    from bridge.sql.lineage import view_lineage

    write = view_lineage(query.sql, query.dialect, query.home.path, _THE_VIEW, lambda n: columns(_table(query, n)))
    return list(filter(None, [_flow(query, write)]))


def united(flows: Sequence[Flow]) -> Flow:
    """The writes of one script to one table, as one."""
    inputs = dict.fromkeys(reference for flow in flows for reference in flow.inputs)
    edges = dict.fromkeys(edge for flow in flows for edge in flow.columns)
    return flows[0]._replace(inputs=tuple(inputs), columns=tuple(edges))


def _table(query: Query, name: Name) -> Reference:
    return ITSELF if name == _THE_VIEW else query.home._replace(path=name)


def _reference(query: Query, end: Name | Location) -> Reference | None:
    return Reference.from_uri(end.uri) if isinstance(end, Location) else _table(query, end)


def _flow(query: Query, write: Write) -> Flow | None:
    if (output := _reference(query, write.target)) is None:
        return None
    inputs = tuple(filter(None, (_reference(query, source) for source in write.sources)))
    edges = tuple(
        ColumnEdge(
            Field(output, edge.target),
            tuple(Field(_table(query, table), column) for table, column in edge.sources),
            edge.masked,
        )
        for edge in write.columns
    )
    return Flow(
        "", "", write.operation, inputs, (output,), edges, ran_at=query.ran_at, overwrites=write.operation == "CTAS"
    )
