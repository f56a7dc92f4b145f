"""Brings a batch of records up to date: resolves them, parses what has to be parsed, and writes the difference."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from bridge.atlas.batches import halving
from bridge.common.errors import describe
from bridge.context.report import is_own_fault
from bridge.lineage import parsing, precedence
from bridge.lineage.context import LineageContext
from bridge.lineage.corrections import was_wrong
from bridge.lineage.drawing import Drawing
from bridge.lineage.gaps import BY_HAND, explained, gaps_in, untraced_in
from bridge.lineage.job_sql import JobSql
from bridge.lineage.locations import STORAGE
from bridge.lineage.naming import ITSELF
from bridge.lineage.resolver import Resolver
from bridge.lineage.unresolved import advice_on
from bridge.lineage.writer import BeforeDiscarding, FlowWriter, Update
from bridge.model import Reference, Scope
from bridge.sql.records import UNPARSED
from bridge.state import format_1, processes
from bridge.state.flows import FlowRecord
from bridge.state.processes import Process
from bridge.state.types import PROCESS

Pair = tuple[FlowRecord, FlowRecord | None]  # A record as it should be, and as Atlas holds it.
Item = TypeVar("Item")


class RecordBatch:
    """One instance serves one batch. A failure is put down to `scope`, or else to the record's own."""

    def __init__(
        self,
        context: LineageContext,
        leaving: Collection[str] = (),
        scope: Scope | None = None,
        before_discarding: BeforeDiscarding | None = None,
    ) -> None:
        self._context = context
        self._run = context.run
        self._scope = scope
        self._leaving = leaving
        self._writer = FlowWriter(context, leaving, before_discarding)
        self.resolver = Resolver(context, leaving)
        self._was_caught_up = context.run.search.is_caught_up  # When the resolver began to read.
        self.failed: set[str] = set()
        self.drawn: dict[str, FlowRecord] = {}  # By name, those that `draw` has changed.
        self.unrelated: dict[str, Collection[Reference]] = {}  # By record, as `Flow.unrelated` has them.

    def draw(self, pairs: Sequence[Pair], *, distrust: bool = False) -> None:
        distrust = distrust or self._run.options.backfill
        self.halving(pairs, lambda some: self._draw(some, distrust), lambda pair: pair[0])

    def halving(
        self, items: Sequence[Item], work: Callable[[Sequence[Item]], None], record_for: Callable[[Item], FlowRecord]
    ) -> None:
        """If the work fails, the items are split until the one that is at fault stands alone."""

        def attempt(some: Sequence[Item]) -> None:
            try:
                work(some)
            except Exception:
                self.resolver = Resolver(self._context, self._leaving)  # What it failed to read would look absent.
                raise

        halving(items, attempt, lambda item, error: self._fail(record_for(item), error), is_own_fault)

    def discard(
        self, records: Iterable[FlowRecord], *, was_wrong: bool = False, successors: Sequence[Process] = ()
    ) -> None:
        """`successors` are processes in Atlas that take over what people added to those of these records."""
        self._write([Update(r, r, {}, discard=True, was_wrong=was_wrong, successors=successors) for r in records])

    def keep(self, pairs: Iterable[Pair]) -> None:
        """Store records as they are, to be drawn later."""
        self._write([Update(record, held, {}, is_kept=True) for record, held in pairs if record != held])

    def _fail(self, record: FlowRecord, error: Exception) -> None:
        self.failed.add(record.name)
        self._run.fail(self._scope or record.scope, f"{_subject(record)} could not be written: {describe(error)}")

    def _draw(self, pairs: Sequence[Pair], distrust: bool) -> None:
        resolver = self.resolver
        earlier = {record.name: held for record, held in pairs}
        drawings = [Drawing(self._with_tables(record), resolver) for record, _ in pairs]
        self._load(drawings, earlier)
        # The table at a location is found by search, and may have been written a moment ago.
        news = (drawing for drawing in drawings if _is_news(drawing.record, earlier[drawing.record.name]))
        if any(reference.system in STORAGE for drawing in news for reference in drawing.references()):
            self._run.search.catch_up_with_earlier_runs()
            if self._run.search.is_caught_up and not self._was_caught_up:
                self.resolver, self._was_caught_up = Resolver(self._context, self._leaving), True
                self._draw(pairs, distrust)
                return
        due = [
            d
            for d in drawings
            if distrust or d.record != earlier[d.record.name] or d.ends_digest() != d.record.ends_digest
        ]
        self._trace(due, earlier)
        self._trace([d for d in due if d.record.built and not d.record.schemas], earlier)  # These name more tables.
        resolver.create_paths(end for drawing in due for _, *sides in drawing.edges() for side in sides for end in side)
        found = self._as_found(earlier) if distrust else earlier
        self._write([update for drawing in due for update in self._update(drawing, found[drawing.record.name])])
        for drawing in drawings:
            self._report(drawing, earlier[drawing.record.name])

    def _trace(self, drawings: Sequence[Drawing], earlier: dict[str, FlowRecord | None]) -> None:
        self.resolver.load_columns(end for drawing in drawings for end in drawing.ends_with_columns())
        for drawing in drawings:
            self._parse(drawing)
        self._load(drawings, earlier)

    def _write(self, updates: Sequence[Update]) -> None:
        precedence.note_definitions(self._context, updates)
        for record, error in self._writer.write(updates):
            self._fail(record, error)

    def _load(self, drawings: Sequence[Drawing], earlier: dict[str, FlowRecord | None]) -> None:
        self.resolver.load(
            (reference for drawing in drawings for reference in drawing.references()),
            ((path, drawing.table) for drawing in drawings for path in drawing.paths()),
        )
        for drawing in drawings:
            drawing.shorten_paths(earlier[drawing.record.name])
        self.resolver.load(path for drawing in drawings for path in drawing.references())  # Those just shortened.
        records = [drawing.record for drawing in drawings]
        homes = [record.home.guid for record in records if record.home and record.recheck_key]
        self.resolver.load_guids([*homes, *(guid for record in records for guid in record.ends.values())])
        precedence.find_definitions(self._context, drawings)

    def _with_tables(self, record: FlowRecord) -> FlowRecord:
        view = self._context.views.get(record.name)
        if view and (record.consulted is None or self._run.options.backfill):
            self._run.checkpoint()
            tables = parsing.tables_expected_in(view) if record.built else parsing.tables_named_in(view)
            return replace(record, consulted=tables, schemas="")
        job = self._job_sql(record)
        return job.with_tables() if job and (record.consulted is None or self._run.options.backfill) else record

    def _job_sql(self, record: FlowRecord) -> JobSql | None:
        is_job = record.query and record.flows and not record.home
        return JobSql(record, self._run.config.lineage.without_scratch) if is_job else None

    def _parse(self, drawing: Drawing) -> None:
        record = drawing.record
        if not record.query or record.consulted is None or (schemas := drawing.schemas_digest()) == record.schemas:
            return
        # What the first release parsed is parsed again only from its real SQL, or for other columns.
        if record.name not in self._context.views and record.schemas == format_1.schemas_digest(drawing.column_names()):
            drawing.record = replace(record, schemas=schemas)
            return
        self._run.checkpoint()
        self._run.count("lineage_parsed")
        record, columns = replace(record, schemas=schemas), drawing.column_names().get
        if view := self._context.views.get(record.name):
            drawing.record = (parsing.with_build if record.built else parsing.with_view)(record, view, columns)
        elif job := self._job_sql(record):
            drawing.record = job.traced(columns)
        else:
            drawing.record = parsing.with_columns_renewed(record, columns)

    def _as_found(self, records: dict[str, FlowRecord | None]) -> dict[str, FlowRecord | None]:
        """The records, doubting each process that Atlas turns out not to have."""
        names = [name for record in records.values() if record for name in record.drawn]
        live = processes.find(self._run.client, names) if self._run.types.exists(PROCESS) else {}
        missing = set(names) - live.keys()
        return {
            key: record and replace(record, drawn=record.drawn | dict.fromkeys(missing & record.drawn.keys(), ""))
            for key, record in records.items()
        }

    def _update(self, drawing: Drawing, earlier: FlowRecord | None) -> Iterator[Update]:
        record = drawing.record
        if record.home and drawing.ends()[ITSELF] is None:
            yield Update(record, earlier, {}, discard=True)
            return
        wanted = precedence.without_repeats(drawing, self.resolver, drawing.processes())
        record = replace(
            record,
            columns_then=drawing.columns_then(),
            ends=drawing.guids(),
            ends_as_of=record.ran_at,
            heard_at=record.heard_at if record.ends_as_of == record.ran_at else time.time(),
            drawn={name: process.digest for name, process in wanted.items()},
            retiring=(),
            ends_digest=drawing.ends_digest(),
            gaps=gaps_in(drawing, self.resolver),
            rests=self._may_rest(drawing),
            mentions=drawing.mentions(self._run.config.path_namespace),
        )
        # A new digest alone only saves later reads, so it waits for a run that writes anyway. Thousands of runs that
        # have drawn nothing may name one table, and are not written again whenever that changes.
        is_undrawn = bool(record.ran_at) and not wanted
        if earlier and earlier.ends_digest and (is_undrawn or not self._context.has_changed_tables):
            earlier = replace(earlier, ends_digest=record.ends_digest)
        if record != earlier:
            record = replace(record, undrawn_since=_undrawn_since(record, earlier) if is_undrawn else 0)
            # An old run says nothing of the columns that its tables have today.
            is_new_run = earlier is None or not earlier.ends_digest or earlier.ran_at != record.ran_at
            update = Update(record, earlier, wanted, rewritten=drawing.rewritten(is_new_run=is_new_run))
            if earlier and update.to_retire and not self._leaving:
                update.was_wrong = was_wrong(drawing, earlier, self._context.namer, self.unrelated.get(record.name, ()))
            outputs = (guid for process in update.added for guid in process.outputs)
            self._context.keeper.to_review.update(filter(self.resolver.may_keep, (*update.rewritten, *outputs)))
            self.drawn[record.name] = record
            yield update

    def _may_rest(self, drawing: Drawing) -> bool:
        """The records of a source that lists all its flows are read anyway, to see which have gone."""
        record = drawing.record
        is_listed = any(source.lists_all_flows for source in self._run.sources if source.name == record.source)
        if record.is_definition or not record.ran_at or is_listed or drawing.definitions:
            return False
        return all(map(self._context.namer.is_plain, drawing.references()))

    def _report(self, drawing: Drawing, earlier: FlowRecord | None) -> None:
        """All is counted on every run, and told when the flow is new or has changed."""
        record = drawing.record
        is_news = _is_news(record, earlier)
        if record.problem:
            self._run.count("lineage_unparsed")
            if is_news:
                cause = (
                    f"{_subject(record)} has no column lineage, since its SQL could not be parsed: {record.problem}."
                )
                self._context.warn("lineage_unparsed", record.scope, f"{cause} {BY_HAND}")
        missing = drawing.unresolved()
        self._run.count("lineage_unresolved", len(missing))
        for advice in advice_on(missing, drawing, self.resolver) if is_news and missing else ():
            self._context.warn("lineage_unresolved", record.scope, f"{_subject(record)} {advice}")
        if untraced := untraced_in(record):
            self._run.count("lineage_untraced", len(untraced))
            has_output = any(drawing.ends().get(output) for flow in drawing.flows for output in flow.outputs)
            is_told = missing or all(cause == UNPARSED for _, cause in untraced)
            if has_output and not is_told and (is_news or not earlier or untraced != untraced_in(earlier)):
                self._context.warn("lineage_untraced", record.scope, f"{_subject(record)} {explained(untraced)}")


def _undrawn_since(record: FlowRecord, earlier: FlowRecord | None) -> float:
    """Only a new run, or the loss of its last process, starts the time anew."""
    if earlier is None or earlier.drawn or earlier.ran_at != record.ran_at:
        return time.time()
    return earlier.undrawn_since or earlier.written


def _is_news(record: FlowRecord, earlier: FlowRecord | None) -> bool:
    return earlier is None or not earlier.ends_digest or _stated(record) != _stated(earlier)


def _stated(record: FlowRecord) -> object:
    return record.problem, [(flow.inputs, flow.outputs) for flow in record.all_flows]


def _subject(record: FlowRecord) -> str:
    names = [flow.name for flow in record.all_flows] or ([record.query.sql] if record.query else [])
    return "Its lineage" if record.home or not names else f"The lineage of {names[0][:200]!r}"
