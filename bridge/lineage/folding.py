"""Gives statements that differ in their text, but not in their edges, one record and one set of processes.

That record shows the latest of them. Once it speaks for a statement that it no longer holds, it only ever gains edges.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.drawing import Drawing
from bridge.lineage.duplicates import records_of
from bridge.lineage.meaning import has_final_columns
from bridge.lineage.moves import REPLACES_ITS_TABLE
from bridge.model.flows import RENAME, run_time
from bridge.state.digests import digest, token
from bridge.state.flows import FlowRecord

# Of the statements in one record, so many are known again when history is read a second time.
MOST_REMEMBERED = 500
REMEMBERED_SECONDS = 30 * 86400


def outline(record: FlowRecord) -> str | None:
    """The same for statements that state the same edges by name. None for a record that is never folded."""
    flow = record.derived
    if flow is None or record.is_definition or record.flows or record.moved:
        return None
    if flow.operation in (*REPLACES_ITS_TABLE, RENAME):
        return None
    edges = sorted({(edge.output, field, edge.masked) for edge in flow.columns for field in edge.inputs})
    tables = sorted(flow.inputs), flow.outputs, record.consulted
    untraced = sorted({each.column for each in flow.untraced})
    return digest([record.recheck_key, record.with_columns, flow.operation, flow.overwrites, tables, edges, untraced])


class Folding:
    """One instance serves one batch."""

    def __init__(self, context: LineageContext, batch: RecordBatch) -> None:
        self._context, self._batch = context, batch

    def placed(self, records: Sequence[FlowRecord], held: dict[str, FlowRecord]) -> list[FlowRecord]:
        """The records to draw for these runs. Those that have to be read are added to `held`."""
        placed = {r.name: r for r in records if not _needs_a_place(r, held.get(r.name))}
        new = sorted((record for record in records if record.name not in placed), key=_order)
        if not new:
            return list(records)
        drawings = self._drawings(new, are_new=True)
        held |= self._context.records.named(self._writers(drawings) - held.keys())
        runs = sorted((at, name, holder.name) for holder in held.values() for name, at in holder.folded.items())
        remembered = {name: (at, held[holder]) for at, name, holder in runs}
        outlines = {outline(drawing.record) for drawing in drawings} - {None}
        # A statement that has run again stands for its stored record, unless that has a later run.
        current = held | {name: max(record, held.get(name, record), key=_time) for name, record in placed.items()}
        alike = [record for _, record in sorted(current.items(), reverse=True) if outline(record) in outlines]
        holders = dict(zip(map(self._edges, self._drawings(alike)), alike, strict=True))
        for record, edges in zip(new, map(self._edges, drawings), strict=True):
            heard_of, holder = remembered.get(record.name, (0, record))
            if heard_of >= _time(record) > 0:
                placed.setdefault(holder.name, holder)
                continue
            if edges and edges in holders:
                record = _joined(holders[edges], record)
            elif record.name in held:  # Its edges have changed, and those of the others in its record have not.
                record = _set_apart(record, edges or "")
                held |= self._context.records.named([record.name])
            placed[record.name] = holders[edges] = record
        return list(placed.values())

    def fold(self, names: Collection[str]) -> None:
        """For stored records with one outline. Runs that fold at the same time must agree, so the first name stays."""
        held = [record for _, record in sorted(self._context.records.named(names).items()) if record.ends_digest]
        groups: defaultdict[str | None, list[Drawing]] = defaultdict(list)
        for drawing in self._drawings(held):
            groups[self._edges(drawing)].append(drawing)
        for first, *others in (group for edges, group in groups.items() if edges and group[1:]):
            spare = [drawing.record for drawing in others]
            self._batch.draw([(reduce(_joined, spare, first.record), first.record)], distrust=True)
            if first.record.name not in self._batch.failed:
                self._batch.discard(spare, successors=list(first.processes().values()))

    def _drawings(self, records: Iterable[FlowRecord], *, are_new: bool = False) -> list[Drawing]:
        resolver = self._batch.resolver
        drawings = [Drawing(record, resolver) for record in records]
        resolver.load(reference for drawing in drawings for reference in drawing.references())
        for drawing in drawings if are_new else ():
            drawing.shorten_paths(None)
        resolver.load(reference for drawing in drawings for reference in drawing.references())
        resolver.load_guids(guid for drawing in drawings for guid in drawing.record.ends.values())
        resolver.load_columns(end for drawing in drawings for end in drawing.ends_with_columns())
        return drawings

    def _writers(self, drawings: Iterable[Drawing]) -> set[str]:
        """The names of the records that have drawn an edge into the outputs of these."""
        outputs = [end for drawing in drawings for _, _, ends in drawing.edges() for end in ends]
        return records_of(self._context.run.client, self._batch.resolver.processes_into(outputs))

    def _edges(self, drawing: Drawing) -> str | None:
        """The outline, with the entities that its names mean. None while it is not known what they will mean."""
        flow, ends, columns = drawing.record.derived, drawing.ends(), drawing.columns()
        if flow is None or not (by_name := outline(drawing.record)):
            return None
        tables = [ends[name] for name in sorted(flow.references) if not self._batch.resolver.is_short_lived(name)]
        if len(tables) < len(flow.references) or not all(tables):
            return None
        fields = sorted({field for edge in flow.columns for field in (edge.output, *edge.inputs)})
        guids = [columns[table].guid(column) if table in columns else None for table, column in fields]
        return digest([by_name, [table.identity for table in tables if table], guids])


def _needs_a_place(record: FlowRecord, held: FlowRecord | None) -> bool:
    return (held is None or bool(held.folded)) and outline(record) is not None


def _time(record: FlowRecord) -> float:
    return record.ran_at or 0


def _order(record: FlowRecord) -> tuple[float, str]:
    return _time(record), record.query.sql if record.query else ""


def _set_apart(record: FlowRecord, edges: str) -> FlowRecord:
    assert record.derived
    flow = record.derived._replace(key=token(record.derived.key, edges))
    return replace(record, name=token(record.name, edges), derived=flow, folded={record.name: _time(record)})


def _joined(holder: FlowRecord, other: FlowRecord) -> FlowRecord:
    earlier, latest = sorted((holder, other), key=_order)
    assert holder.derived and other.derived and latest.derived and latest.query
    uses = tuple(dict.fromkeys((*holder.derived.uses, *other.derived.uses)))
    queries = sorted(filter(None, (*holder.alike, *other.alike, earlier.query)), key=run_time)
    unsettled = {query.sql: query for query in queries if not has_final_columns(run_time(query))}
    unsettled.pop(latest.query.sql, None)
    return replace(
        holder,
        query=latest.query,
        derived=latest.derived._replace(key=holder.derived.key, uses=uses),
        schemas=latest.schemas if holder.schemas == other.schemas else "",
        columns_then=latest.columns_then,
        ends=latest.ends,
        ends_as_of=latest.ends_as_of,
        heard_at=latest.heard_at,
        folded=_latest_runs(*(record.folded or {record.name: _time(record)} for record in (holder, other))),
        alike=tuple(unsettled.values())[-MOST_REMEMBERED:],
    )


def _latest_runs(one: Mapping[str, float], other: Mapping[str, float]) -> dict[str, float]:
    """The name "" stands for any that are forgotten."""
    runs = sorted((at, name) for name, at in (*one.items(), *other.items()))
    latest = {name: at for at, name in runs[-MOST_REMEMBERED:] if at >= runs[-1][0] - REMEMBERED_SECONDS}
    return latest if latest.keys() == {*one, *other} else {"": 0, **latest}
