"""Turns SQL into flows. The parser is loaded on first use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bridge.lineage.meaning import has_final_columns
from bridge.lineage.naming import ITSELF
from bridge.model import ColumnEdge, Field, Flow, Query, Reference, Untraced, Use
from bridge.model.flows import ANY_COLUMN
from bridge.sql.records import Job, Location, Name, Reported, Unparsed, Write
from bridge.state.flows import FlowRecord

ColumnNames = Callable[[Reference], Sequence[str] | None]

_THE_VIEW: Name = ("", "", "the view")


def tables_named_in(query: Query) -> tuple[Reference, ...]:
    """Those of SQL that cannot be parsed are left out; the parse that follows says why."""
    from bridge.sql.lineage import tables_in_jobs

    names = tables_in_jobs(_jobs(query), query.dialect, query.home.path)
    return tuple(sorted({*map(query.table, names), *filter(None, [query.destination])}))


def statement_flows(query: Query, columns: ColumnNames) -> tuple[list[Flow], dict[str, str]]:
    """One flow for each write, still without a key; and by its unmasked SQL, why a statement cannot be parsed.

    A view's own definition tells of views.
    """
    from bridge.sql.lineage import job_lineage

    writes, unparsed = job_lineage(_jobs(query), query.dialect, query.home.path, lambda n: columns(_table(query, n)))
    flows = [flow for write in writes if write.operation != "CREATE_VIEW" and (flow := _flow(query, write))]
    return flows, {job.sql: cause for job, cause in unparsed.items()}


def with_view(record: FlowRecord, query: Query, columns: ColumnNames) -> FlowRecord:
    """What cannot be parsed has edges only from what the system itself says that the view reads."""
    name = record.home.table if record.home else ""
    try:
        flows = _view_flows(query, columns)
    except Unparsed as error:
        flow = Flow("view", name, "CREATE_VIEW", query.known_inputs, (ITSELF,)) if query.known_inputs else None
        return replace(record, derived=flow, problem=str(error))
    return replace(record, derived=flows[0]._replace(key="view", name=name) if flows else None, problem=None)


def tables_expected_in(query: Query) -> tuple[Reference, ...]:
    """A build's source seldom misses a table, so its word saves a pass of the parser."""
    return tuple(sorted({*query.known_inputs, *filter(None, [query.destination])}))


def with_build(record: FlowRecord, query: Query, columns: ColumnNames) -> FlowRecord:
    """If the SQL names a table that was not expected, the record is left to be parsed again, with that table too."""
    consulted = set(record.consulted or ())

    def noting(table: Reference) -> Sequence[str] | None:
        consulted.add(table)
        return columns(table)

    flows, unparsed = statement_flows(query, noting) if query.sql else ([], {})
    if len(consulted) > len(record.consulted or ()):
        record = replace(record, consulted=tuple(sorted(consulted)), schemas="")
    outputs = tuple(filter(None, [query.destination]))
    unknown = Untraced(ANY_COLUMN, "it is not written as one SQL query")
    stated = Flow("", "", "", query.known_inputs, outputs, untraced=(unknown,))
    flow = united([flow for flow in flows if flow.outputs == outputs] or [stated])
    name, masked = record.built.name if record.built else "", record.query.sql if record.query else ""
    flow = flow._replace(key="build", name=name, operation="BUILD", sql=masked or None)
    return replace(record, derived=flow if flow.inputs else None, problem=next(iter(unparsed.values()), None))


def with_columns_renewed(record: FlowRecord, columns: ColumnNames) -> FlowRecord:
    """From the masked SQL. That has lost the tables, paths and columns that literals name, so their edges stay."""
    known, query = record.derived, record.query
    if known is None or query is None or record.problem:
        return record
    traced = (flow for each in (query, *record.alike) for flow in _traced_again(record, each, columns))
    if not (same := [flow for flow in traced if flow.outputs == known.outputs]):
        return replace(record, schemas="") if record.home else record
    renewed = _renewed(known, united(same))
    if _has_settled_statements(record):  # Their text is gone, so they keep their edges.
        renewed = united([known, renewed])._replace(untraced=renewed.untraced)
    return replace(record, derived=renewed)


def _has_settled_statements(record: FlowRecord) -> bool:
    """Whether it stands for a statement that cannot be traced again against today's columns."""
    return len(record.folded) > len(record.alike) + 1 or any(map(has_final_columns, record.folded.values()))


def _traced_again(record: FlowRecord, masked: Query, columns: ColumnNames) -> list[Flow]:
    for filler in ("'1'", "1"):  # Some places take only a string, and others only a number.
        filled = masked._replace(sql=masked.sql.replace("?", filler))
        try:
            flows, unparsed = (_view_flows(filled, columns), {}) if record.home else statement_flows(filled, columns)
        except Unparsed:
            continue
        if flows and not unparsed:
            return flows
    return []


def _renewed(known: Flow, fresh: Flow) -> Flow:
    traced, absent = {edge.output for edge in fresh.columns}, {name.lower() for name in fresh.absent}
    kept = [
        edge
        for edge in known.columns
        if absent.isdisjoint(field.column.lower() for field in edge.inputs)
        if edge.output not in traced or any(field.dataset not in fresh.inputs for field in edge.inputs)
    ]
    were_whole = {edge.output.column for edge in kept} - {each.column for each in known.untraced}
    untraced = tuple(each for each in fresh.untraced if each.column not in were_whole)
    return known._replace(columns=(*fresh.columns, *kept), untraced=untraced, uses=fresh.uses, absent=fresh.absent)


def _jobs(query: Query) -> list[Job]:
    return [
        Job(each.sql, each.destination and each.destination.path, _reported(each), each.overwrites)
        for each in query.statements or [query]
    ]


def _reported(query: Query) -> Reported:
    reads = tuple(table.path for table in query.known_inputs if table == _table(query, table.path))
    return Reported(reads, query.layouts, query.variables)


def _view_flows(query: Query, columns: ColumnNames) -> list[Flow]:
    from bridge.sql.lineage import view_lineage

    def columns_of(name: Name) -> Sequence[str] | None:
        return columns(_table(query, name))

    write = view_lineage(query.sql, query.dialect, query.home.path, _THE_VIEW, columns_of, _reported(query))
    return list(filter(None, [_flow(query, write)]))


def united(flows: Sequence[Flow]) -> Flow:
    """The writes of one script to one table, as one."""
    inputs = dict.fromkeys(reference for flow in flows for reference in flow.inputs)
    edges = dict.fromkeys(edge for flow in flows for edge in flow.columns)
    return flows[0]._replace(
        inputs=tuple(inputs),
        columns=tuple(edges),
        untraced=tuple(dict.fromkeys(each for flow in flows for each in flow.untraced)),
        uses=tuple(dict.fromkeys(use for flow in flows for use in flow.uses)),
        overwrites=any(flow.overwrites for flow in flows),
    )


def _table(query: Query, name: Name) -> Reference:
    return ITSELF if name == _THE_VIEW else query.table(name)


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
    uses = tuple(Use(Field(_table(query, table), column), clause) for table, column, clause in write.uses)
    flow = Flow("", "", write.operation, inputs, (output,), edges, ran_at=query.ran_at)
    return flow._replace(untraced=write.untraced, uses=uses, overwrites=write.overwrites, absent=write.absent)
