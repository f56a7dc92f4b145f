"""Keeps to one set of edges where several sources tell of one table.

A view's definition and a table's build come first. A job or statement draws only the processes that say more.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from bridge.lineage.context import LineageContext
from bridge.lineage.drawing import Drawing
from bridge.lineage.resolver import End, Resolver
from bridge.lineage.writer import Update
from bridge.model import Field
from bridge.state.flows import FlowRecord, build_record_name, end_key
from bridge.state.processes import Process


def find_definitions(context: LineageContext, drawings: Iterable[Drawing]) -> None:
    """Give each drawing of a job or statement the records that define its outputs, as far as those are drawn."""
    if not context.has_builds:
        return
    jobs = (drawing for drawing in drawings if not drawing.record.is_definition)
    names = {drawing: [name for end in _outputs(drawing) for name in _names(context, end)] for drawing in jobs}
    held = context.records.named({name for some in names.values() for name in some})
    for drawing, some in names.items():
        records = (context.foreseen.get(name, held.get(name)) for name in some)
        drawing.definitions = [each for each in records if each and each.derived and each.ends_digest]


def note_definitions(context: LineageContext, updates: Iterable[Update]) -> None:
    """Remember what these change for the jobs that write the same tables."""
    for update in updates if context.has_builds else ():
        record = update.record
        if context.run.options.dry_run and record.is_definition:
            context.foreseen[record.name] = None if update.discard else record
        if record.built and record.query and record.query.destination and (update.added or update.to_retire):
            context.rebuilt.update(each.mention for each in context.namer.tables(record.query.destination))


def without_repeats(drawing: Drawing, resolver: Resolver, processes: Mapping[str, Process]) -> dict[str, Process]:
    """The processes that have an edge which no definition of their outputs has."""
    if not drawing.definitions:
        return dict(processes)
    texts = {flow.sql for flow in drawing.flows if flow.sql}
    passing, masked = set[tuple[str, str]](), set[tuple[str, str]]()
    for definition in drawing.definitions:
        # A manifest may be out of date. So an edge that passes tags on gives way to its hash only for the same SQL.
        is_certain = definition.home is not None or (definition.query is not None and definition.query.sql in texts)
        for source, target, is_masked in _edges(definition, resolver):
            (masked if is_masked and not is_certain else passing).add((source, target))

    def is_told(process: Process) -> bool:
        edges = ((source, target) for source in process.inputs for target in process.outputs)
        return all(edge in passing or (process.masked and edge in masked) for edge in edges)

    return {name: process for name, process in processes.items() if not is_told(process)}


def _outputs(drawing: Drawing) -> Sequence[End]:
    ends = drawing.ends()
    return [end for flow in drawing.flows for output in flow.outputs if (end := ends.get(output)) and not end.folder]


def _names(context: LineageContext, table: End) -> list[str]:
    return [build_record_name(table.qualified_name), *context.records.names_for(table.type, table.qualified_name)]


def _edges(definition: FlowRecord, resolver: Resolver) -> Iterator[tuple[str, str, bool]]:
    """By guid, between the tables and columns that the resolver has read, each with whether it is masked."""
    flow = definition.derived
    assert flow is not None
    tables = {ref: guid for ref in (*flow.inputs, *flow.outputs) if (guid := definition.ends.get(end_key(ref)))}
    tables |= dict.fromkeys(flow.outputs, definition.home.guid) if definition.home else {}

    def column(field: Field) -> str:
        columns = resolver.columns(resolver.with_guid(tables[field.dataset])) if field.dataset in tables else None
        return (columns and columns.guid(field.column)) or ""

    yield from ((tables.get(i, ""), tables.get(o, ""), False) for i in flow.inputs for o in flow.outputs)
    for edge in flow.columns if definition.with_columns else ():
        yield from ((column(field), column(edge.output), edge.masked) for field in edge.inputs)
