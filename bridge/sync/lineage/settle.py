"""Brings a batch of records up to date: resolves them, parses what has to be parsed, and writes the difference."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from bridge.atlas import processes
from bridge.atlas.errors import AtlasUnavailable
from bridge.atlas.process_records import Record
from bridge.atlas.process_types import PROCESS
from bridge.model import Scope
from bridge.model.errors import describe
from bridge.sync.context import Stopped
from bridge.sync.lineage import parsing
from bridge.sync.lineage.drawing import Drawing
from bridge.sync.lineage.locations import STORAGE
from bridge.sync.lineage.naming import ITSELF
from bridge.sync.lineage.resolver import Resolver
from bridge.sync.lineage.state import State
from bridge.sync.lineage.writer import Update, Writer

Pair = tuple[Record, Record | None]  # A record as it should be, and as Atlas holds it.
Item = TypeVar("Item")

NAMES_TOLD = 3


class Settlement:
    """One instance serves one batch. A failure is put down to `scope`, or else to the record's own."""

    def __init__(self, state: State, leaving: Collection[str] = (), scope: Scope | None = None) -> None:
        self._state = state
        self._run = state.run
        self._scope = scope
        self._leaving = leaving
        self._writer = Writer(state, leaving)
        self.resolver = Resolver(state, leaving)
        self._was_caught_up = state.run.search.is_caught_up  # When the resolver began to read.
        self.failed: set[str] = set()

    def settle(self, pairs: Sequence[Pair], *, distrust: bool = False) -> None:
        distrust = distrust or self._run.options.backfill
        self.isolating(pairs, lambda some: self._settle(some, distrust), lambda pair: pair[0])

    def isolating(
        self, items: Sequence[Item], work: Callable[[Sequence[Item]], None], record_for: Callable[[Item], Record]
    ) -> None:
        """If the work fails, the items are split until the one that is at fault stands alone."""
        try:
            work(items)
        except (Stopped, AtlasUnavailable):
            raise
        except Exception as error:
            self.resolver = Resolver(self._state, self._leaving)  # What the old one failed to read would look absent.
            if len(items) == 1:
                self._fail(record_for(items[0]), error)
            elif items:
                middle = len(items) // 2
                self.isolating(items[:middle], work, record_for)
                self.isolating(items[middle:], work, record_for)

    def discard(self, records: Iterable[Record]) -> None:
        self._write([Update(record, record, {}, discard=True) for record in records])

    def keep(self, pairs: Iterable[Pair]) -> None:
        """Store records as they are, to be drawn later."""
        self._write([Update(record, None, {}) for record, held in pairs if record != held])

    @contextmanager
    def costing(self, record: Record) -> Iterator[None]:
        try:
            yield
        except (Stopped, AtlasUnavailable):
            raise
        except Exception as error:
            self._fail(record, error)

    def _fail(self, record: Record, error: Exception) -> None:
        self.failed.add(record.name)
        self._run.fail(self._scope or record.scope, f"{_subject(record)} could not be written: {describe(error)}")

    def _settle(self, pairs: Sequence[Pair], distrust: bool) -> None:
        resolver = self.resolver
        earlier = {record.name: held for record, held in pairs}
        drawings = [Drawing(self._with_tables(record), resolver) for record, _ in pairs]
        self._load(drawings, earlier)
        # The table at a location is found by search, and may have been written a moment ago.
        news = (drawing for drawing in drawings if _is_news(drawing.record, earlier[drawing.record.name]))
        if any(reference.system in STORAGE for drawing in news for reference in drawing.references()):
            self._run.search.catch_up_with_earlier_runs()
            if self._run.search.is_caught_up and not self._was_caught_up:
                self.resolver, self._was_caught_up = Resolver(self._state, self._leaving), True
                self._settle(pairs, distrust)
                return
        due = [d for d in drawings if distrust or d.record != earlier[d.record.name] or d.stamp() != d.record.stamp]
        resolver.load_columns(end for drawing in due for end in drawing.ends_with_columns())
        for drawing in due:
            self._parse(drawing)
        self._load(due, earlier)
        resolver.create_paths(end for drawing in due for _, *sides in drawing.edges() for side in sides for end in side)
        found = self._as_found(earlier) if distrust else earlier
        self._write([update for drawing in due for update in self._update(drawing, found[drawing.record.name])])
        for drawing in drawings:
            self._report(drawing, earlier[drawing.record.name])

    def _write(self, updates: Sequence[Update]) -> None:
        for record, error in self._writer.write(updates):
            self._fail(record, error)

    def _load(self, drawings: Sequence[Drawing], earlier: dict[str, Record | None]) -> None:
        self.resolver.load(
            (reference for drawing in drawings for reference in drawing.references()),
            (path for drawing in drawings for path in drawing.paths()),
        )
        for drawing in drawings:
            drawing.shorten_paths(earlier[drawing.record.name])
        self.resolver.load(path for drawing in drawings for path in drawing.references())  # Those just shortened.
        records = [drawing.record for drawing in drawings]
        homes = [record.home.guid for record in records if record.home and record.watcher]
        self.resolver.load_guids([*homes, *(guid for record in records for guid in record.ends.values())])

    def _with_tables(self, record: Record) -> Record:
        view = self._state.views.get(record.name)
        if view and (record.consulted is None or self._run.options.backfill):
            self._run.checkpoint()
            return replace(record, consulted=parsing.tables_named_in(view), schemas="")
        return record

    def _parse(self, drawing: Drawing) -> None:
        record = drawing.record
        if not record.query or record.consulted is None or (schemas := drawing.schemas_digest()) == record.schemas:
            return
        self._run.checkpoint()
        self._run.count("lineage_parsed")
        record, columns = replace(record, schemas=schemas), drawing.column_names().get
        view = self._state.views.get(record.name)
        drawing.record = (
            parsing.with_view(record, view, columns) if view else parsing.with_columns_renewed(record, columns)
        )

    def _as_found(self, records: dict[str, Record | None]) -> dict[str, Record | None]:
        """The records, doubting each process that Atlas turns out not to have."""
        names = [name for record in records.values() if record for name in record.drawn]
        live = processes.find(self._run.client, names) if self._run.types.exists(PROCESS) else {}
        missing = set(names) - live.keys()
        return {
            key: record and replace(record, drawn=record.drawn | dict.fromkeys(missing & record.drawn.keys(), ""))
            for key, record in records.items()
        }

    def _update(self, drawing: Drawing, earlier: Record | None) -> Iterator[Update]:
        record = drawing.record
        if record.home and drawing.ends()[ITSELF] is None:
            yield Update(record, earlier, {}, discard=True)
            return
        wanted = drawing.processes()
        record = replace(
            record,
            columns_then=drawing.columns_then(),
            ends=drawing.guids(),
            ends_as_of=record.ran_at,
            heard_at=record.heard_at if record.ends_as_of == record.ran_at else time.time(),
            drawn={name: process.digest for name, process in wanted.items()},
            retiring=(),
            stamp=drawing.stamp(),
            mentions=drawing.mentions(self._run.config.path_namespace),
        )
        # A new stamp alone only saves later reads, so it waits for a run that writes anyway.
        if earlier and earlier.stamp and not self._run.report.counts["tables_changed"]:
            earlier = replace(earlier, stamp=record.stamp)
        if record != earlier:
            yield Update(record, earlier, wanted)

    def _report(self, drawing: Drawing, earlier: Record | None) -> None:
        """All is counted on every run, and told when the flow is new or has changed."""
        record = drawing.record
        is_news = _is_news(record, earlier)
        if record.problem:
            self._run.count("lineage_unparsed")
            if is_news:
                cause = f"{_subject(record)} is left as it was, since its SQL could not be parsed: {record.problem}."
                self._state.warn("lineage_unparsed", record.scope, cause)
        missing = [reference for reference in drawing.unresolved() if reference != ITSELF]
        self._run.count("lineage_unresolved", len(missing))
        if missing and is_news:
            names = ", ".join(repr(str(reference)[:200]) for reference in missing[:NAMES_TOLD])
            names += ", ..." if len(missing) > NAMES_TOLD else ""
            cause = f"{_subject(record)} names what is not in Atlas yet, is ambiguous or was created later: {names}."
            self._state.warn("lineage_unresolved", record.scope, cause)


def _is_news(record: Record, earlier: Record | None) -> bool:
    return earlier is None or not earlier.stamp or _stated(record) != _stated(earlier)


def _stated(record: Record) -> object:
    return record.problem, [(flow.inputs, flow.outputs) for flow in record.all_flows]


def _subject(record: Record) -> str:
    names = [flow.name for flow in record.all_flows] or ([record.query.sql] if record.query else [])
    return "Its lineage" if record.home or not names else f"The lineage of {names[0][:200]!r}"
