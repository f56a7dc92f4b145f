"""Lets lineage follow data that is built under one name and then takes another.

A move is a rename, or the copy out of a dbt scratch table that lies in another database. Statements arrive in any order
and in different runs, so the last moves from and to each name are kept in Atlas.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bridge.common.batching import chunks
from bridge.lineage.batch import Pair, RecordBatch
from bridge.lineage.context import LineageContext
from bridge.model import Flow, Reference
from bridge.model.flows import JOB, RENAME, run_time
from bridge.model.paths import FILE_SYSTEMS
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.flows import FlowRecord

REPLACES_ITS_TABLE = ("CTAS", "CLONE", "SNAPSHOT")  # Only the last such statement for a table stands.
MOST_MOVES = 10  # For each name.


def table_written(record: FlowRecord) -> Reference | None:
    """The table that holds today what a statement wrote. A job keeps its output, since its next run writes there."""
    flow = record.all_flows[0] if record.all_flows and not record.home else None
    if not flow or not flow.ran_at or flow.operation == JOB or len(flow.outputs) != 1:
        return None
    return None if flow.outputs[0].system in FILE_SYSTEMS else (record.moved or flow).outputs[0]


def time_written(record: FlowRecord) -> float | None:
    return run_time(record.moved) if record.moved else record.ran_at


def with_move(context: LineageContext, source: Source, record: FlowRecord, move: Flow, lasting: str) -> FlowRecord:
    """A new record, as if the statement had written the table that its output became. `lasting` names that."""
    flow = record.all_flows[0]
    key = token(lasting) if flow.operation in REPLACES_ITS_TABLE else token(lasting, flow.key)
    derived = record.derived
    if derived and not record.flows:
        name = f"{flow.operation} {'.'.join(move.outputs[0].path[-2:])}"
        derived = derived._replace(key=key, name=name, overwrites=derived.overwrites and move.operation == RENAME)
    blank = replace(context.blank_record(source, key), folded=record.folded, alike=record.alike)
    return replace(
        blank, flows=record.flows, query=record.query, derived=derived, consulted=record.consulted, moved=move
    )


class Moves:
    """One instance serves one batch. Call `applied`, draw its result, and then call `finish`."""

    def __init__(self, context: LineageContext, source: Source, batch: RecordBatch) -> None:
        self._context, self._source, self._batch = context, source, batch
        self._recheck_key = context.recheck_key(source)
        self._held: dict[str, FlowRecord | None] = {}
        self._moves: dict[str, list[Flow]] = {}  # By the name of their record.
        self._outdated: dict[str, FlowRecord] = {}
        self._wrong: dict[str, FlowRecord] = {}

    def applied(self, records: Sequence[FlowRecord], moves: Sequence[Flow]) -> list[FlowRecord]:
        """These records, and the stored ones that these moves take along, each under the table that has its data."""
        self._load([*filter(None, map(table_written, records)), *(name for move in moves for name in move.references)])
        news = [move for move in moves if _as_stored(move) not in self._moves[self._name(move.inputs[0])]]
        for move in news:
            for name in map(self._name, move.references):
                self._moves[name] = sorted({*self._moves[name], _as_stored(move)}, key=lambda m: (run_time(m), m))
        followed = [self._followed(record) for record in records]
        for record, is_copied in self._stored_writers(news):
            if (after := self._followed(record)) is not record:
                (self._wrong if is_copied else self._outdated)[record.name] = record
                followed.append(after)
        return list(filter(None, followed))

    def finish(self, drawn: Iterable[str]) -> None:
        """The moves are stored last, so that a killed run finds them new again."""
        for name in drawn:
            self._outdated.pop(name, None)
            self._wrong.pop(name, None)
        if not self._batch.failed:
            self._batch.discard(self._outdated.values())
            self._batch.discard(self._wrong.values(), was_wrong=True)
        if not self._batch.failed:
            self._batch.keep(self._pair(name) for name, moves in self._moves.items() if moves)

    def _pair(self, name: str) -> Pair:
        moves, namespace = tuple(self._moves[name][-MOST_MOVES:]), self._context.namespace(self._source)
        held = self._held[name]
        if held and held.parts == moves and held.rests:
            return held, held
        record = FlowRecord(name, self._source.name, namespace, parts=moves, recheck_key=self._recheck_key)
        return replace(record, rests=True, undrawn_since=time.time()), held

    def _name(self, table: Reference) -> str:
        return token("moves", self._recheck_key, self._batch.resolver.spelled(table))

    def _load(self, tables: Iterable[Reference]) -> None:
        names = set(map(self._name, tables)) - self._held.keys()
        found = self._context.records.named(names)
        for name in names:
            self._held[name] = held = found.get(name)
            self._moves[name] = list(held.parts if held else ())

    def _followed(self, record: FlowRecord) -> FlowRecord | None:
        """None if another table has taken the place of the one that it wrote."""
        # The order within one statement or script was settled when that was parsed.
        passed = set(map(_origin, filter(None, (*record.all_flows, record.moved))))
        while table := table_written(record):
            self._load([table])
            name, last = self._name(table), record.moved or record.all_flows[0]
            since = [m for m in self._moves[name] if run_time(m) >= run_time(last) and _origin(m) not in passed]
            away = next((move for move in since if self._name(move.inputs[0]) == name), None)
            into = (m for m in since if m.operation == RENAME and self._name(m.outputs[0]) == name)
            replaced_at = next((run_time(m) for m in into if run_time(m) > run_time(last)), None)
            if replaced_at is not None and (away is None or replaced_at < run_time(away)):
                return None
            if away is None:
                break
            passed.add(_origin(away))
            record = with_move(self._context, self._source, record, away, self._batch.resolver.lasting(away.outputs[0]))
        return record

    def _stored_writers(self, moves: Sequence[Flow]) -> list[tuple[FlowRecord, bool]]:
        """Those that these moves may affect, each with whether a copy out of a scratch table found it."""
        context, resolver, copies = self._context, self._batch.resolver, [m for m in moves if m.operation != RENAME]
        without_scratch = context.run.config.lineage.without_scratch
        keys = {
            token(name)
            for m in copies
            for own in [resolver.lasting(m.inputs[0])]
            for name in (own, without_scratch(own))
        }
        scratch = {self._name(move.inputs[0]) for move in copies}
        found = context.records.named(context.blank_record(self._source, key).name for key in keys).values()
        writers = [(r, True) for r in found if (table := table_written(r)) and self._name(table) in scratch]
        # Release 0.1.0 drew the copy itself, from the scratch table's namesake.
        drawn = context.records.named(context.blank_record(self._source, move.key).name for move in copies).values()
        self._wrong |= {r.name: r for r in drawn if r.derived and scratch & set(map(self._name, r.derived.inputs))}
        renamed = (table for move in moves if move.operation == RENAME for table in move.references)
        if mentions := sorted({each.mention for table in renamed for each in context.namer.tables(table)}):
            context.run.search.catch_up()
            for names in chunks(context.records.find("mentions", mentions)):
                records = context.records.named(names).values()
                writers += [(record, False) for record in records if record.recheck_key == self._recheck_key]
        return writers


def _as_stored(move: Flow) -> Flow:
    return Flow("", "", move.operation, move.inputs, move.outputs, sql=_origin(move)[0], ran_at=move.ran_at)


def _origin(flow: Flow) -> tuple[str, float]:
    """Tells one run of a statement or script from all others. A stored move has only the hash of its SQL."""
    return (token(flow.sql or "") if flow.key else flow.sql or ""), run_time(flow)
