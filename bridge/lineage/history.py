"""Reads a source's jobs and query history into records, and keeps its cursor."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bridge.common.batching import chunks
from bridge.lineage.batch import RecordBatch
from bridge.lineage.builds import build_records
from bridge.lineage.context import LineageContext
from bridge.lineage.folding import Folding
from bridge.lineage.jobs import added_up, is_sibling, job_records, with_flow
from bridge.lineage.moves import Moves, time_written
from bridge.lineage.open_runs import completed
from bridge.lineage.statements import Statements
from bridge.model import Cursor, Flow, Query, Scope, Unreadable
from bridge.model.flows import RENAME, Build, run_time
from bridge.sources.base import History, Source
from bridge.sources.shared.jobs import is_in_the_future
from bridge.state.flows import FlowRecord, cursor_name

Item = Flow | Query | Build | Cursor | Unreadable

MOST_WAITING = 1000  # Distinct flows and statements.
MOST_WAITING_CHARACTERS = 20_000_000
CURSOR_SECONDS = 5  # A cursor that comes this long after the last write is stored at once, in case the run is killed.


class HistoryReader:
    """One for each source and scope. Only the last run of each job and statement is worked on."""

    def __init__(self, context: LineageContext, source: Source, scope: Scope) -> None:
        self._context = context
        self._run = context.run
        self._source = source
        self._scope = scope
        self._cursor_name = cursor_name(context.recheck_key(source), source.name)
        self._flows: dict[str, Flow] = {}  # By key.
        self._moves: list[Flow] = []
        self._parts: list[Flow] = []
        self._builds: list[Build] = []
        self._statements = Statements(context, source, scope)
        self._stored_cursor: FlowRecord | None = None
        self._cursor: FlowRecord | None = None
        self._all_written = True
        self.seen: set[str] = set()  # The names of the records.
        self.is_complete = False  # Whether the source gave all that was asked for.

    def read(self, runs: tuple[str, ...] = ()) -> None:
        options = self._run.options
        if runs:
            self.take(self._source.flows(History(runs=runs)))
            return
        self._stored_cursor = self._context.records.named([self._cursor_name]).get(self._cursor_name)
        cursor = self._stored_cursor.cursor if self._stored_cursor and not options.backfill else None
        self.take(self._source.flows(History(cursor, options.since if options.backfill else None)))

    def take(self, items: Iterable[Item]) -> None:
        """If reading fails, what came before the failure is still written."""
        all_readable, flushed_at = True, time.monotonic()
        for item in self._flushing_on_failure(items):
            if isinstance(item, Unreadable):
                all_readable = False
                self._run.fail(self._scope, f"{item.name}: {item.cause}")
            else:
                self._add(item)
            self._run.checkpoint()
            waiting = len(self._flows) + len(self._statements)
            is_due = isinstance(item, Cursor) and time.monotonic() - flushed_at >= CURSOR_SECONDS
            if is_due or waiting >= MOST_WAITING or self._statements.characters > MOST_WAITING_CHARACTERS:
                self._flush()
                flushed_at = time.monotonic()
        self._flush()
        self.is_complete = all_readable

    def _flushing_on_failure(self, items: Iterable[Item]) -> Iterator[Item]:
        try:
            yield from items
        except Exception:
            self._flush()
            raise

    def _add(self, item: Flow | Query | Build | Cursor) -> None:
        if isinstance(item, Cursor):
            namespace = self._context.namespace(self._source)
            self._cursor = FlowRecord(self._cursor_name, self._source.name, namespace, cursor=item.position)
        elif isinstance(item, Query):
            self._statements.add(item)
        elif isinstance(item, Build):
            self._builds.append(item)
        elif item.run:
            self._parts.append(item.without_secrets())
        else:
            self._add_flow(item.without_secrets())

    def _add_flow(self, flow: Flow) -> None:
        if flow.operation == RENAME:
            self._moves.append(flow)
            return
        other = self._flows.get(flow.key)
        if other and is_sibling(flow, other):
            self._flows[flow.key] = added_up(other, flow)
        elif not other or not _is_before(run_time(flow) or None, run_time(other)):
            self._flows[flow.key] = flow

    def _flush(self) -> None:
        batch = RecordBatch(self._context, scope=self._scope)  # One for all, so that a table's columns are read once.
        records, moves = self._statements.drain(batch)
        if self._parts:
            self._join_parts(batch)
        flows, moves, self._flows, self._moves = self._flows, moves + self._moves, {}, []
        records += job_records(self._context, self._source, batch, list(flows.values()))
        mover, latest = Moves(self._context, self._source, batch), dict[str, FlowRecord]()
        for record in mover.applied(records, moves):
            if not _is_older(record, latest.get(record.name)):
                latest[record.name] = record
        held = self._context.records.named(latest)
        latest = {record.name: record for record in Folding(self._context, batch).placed([*latest.values()], held)}
        self.seen.update(latest)
        for some in chunks(latest.values()):
            pairs = [(record, held.get(record.name)) for record in some]
            batch.draw([(self._merged(record, earlier), earlier) for record, earlier in pairs])
        mover.finish(latest)
        self._draw_builds(batch)
        self._all_written &= not batch.failed
        if self._cursor and self._all_written:
            batch.keep([(self._cursor, self._stored_cursor)])
            self._stored_cursor = self._cursor

    def _draw_builds(self, batch: RecordBatch) -> None:
        builds, self._builds = self._builds, []
        for some in chunks(builds):
            pairs = build_records(self._context, self._source, some)
            self.seen.update(record.name for record, _ in pairs)
            batch.draw(pairs)

    def _join_parts(self, batch: RecordBatch) -> None:
        parts, self._parts = self._parts, []
        for flow in completed(self._context, self._source, batch, parts):
            self._add_flow(flow)

    def _merged(self, record: FlowRecord, held: FlowRecord | None) -> FlowRecord:
        """The record of the newer run, knowing what is drawn for the older."""
        if held is None:
            return record
        if record.flows and held.flows and is_sibling(record.flows[0], held.flows[0]):
            record = with_flow(record, added_up(held.flows[0], record.flows[0]))
        if _is_older(record, held):
            return replace(held, with_columns=record.with_columns)
        if record.flows and (record.flows, record.moved) == (held.flows, held.moved):  # Its SQL is traced already.
            record = replace(
                record, derived=held.derived, problem=held.problem, consulted=held.consulted, schemas=held.schemas
            )
        return replace(
            record,
            source=held.source if held.source in self._run.config.sources else record.source,
            columns_then=held.columns_then if record.ran_at == held.ran_at else {},
            ends=held.ends,
            ends_as_of=held.ends_as_of,
            heard_at=held.heard_at,
            undrawn_since=held.undrawn_since,
            drawn=held.drawn,
            retiring=held.retiring,
            ends_digest=held.ends_digest,
            rests=held.rests,
            mentions=held.mentions,
        )


def _is_older(record: FlowRecord, other: FlowRecord | None) -> bool:
    return other is not None and _is_before(time_written(record), time_written(other))


def _is_before(one: float | None, other: float | None) -> bool:
    """A wrong clock proves nothing."""
    return one is not None and other is not None and one < other and not is_in_the_future(other)
