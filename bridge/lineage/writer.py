"""Writes records and their processes, in an order that a killed run can resume.

A record names a process before, or in the same transaction as, that process is created. New processes come before
the old ones go, so that a propagated classification never lapses.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.atlas import writing
from bridge.atlas.batches import NEW_ENTITIES_PER_REQUEST, batches, halving
from bridge.context.report import Change, Detail
from bridge.lineage.context import LineageContext
from bridge.lineage.keeping import Cause
from bridge.lineage.planned import is_planned
from bridge.model import BridgeError, Scope
from bridge.propagation.spread import Cut
from bridge.state import processes
from bridge.state.flows import FlowRecord, entity_of
from bridge.state.processes import Process
from bridge.state.types import PROCESS

# It is called for records whose processes are gone, while a killed run would still find them again.
BeforeDiscarding = Callable[[Scope, Sequence[FlowRecord]], None]


@dataclass
class Update:
    """`record` is the record once all is written. With `discard`, the record goes too."""

    record: FlowRecord
    earlier: FlowRecord | None
    processes: dict[str, Process]
    discard: bool = False
    is_kept: bool = False  # Only the record is stored. Its processes stay as they are.
    rewritten: Mapping[str, float] = field(default_factory=dict)  # As `Drawing.rewritten` gives it.
    was_wrong: bool = False  # No data ever passed along the processes that go, so nothing keeps what they carried.
    successors: Sequence[Process] = ()  # Of another record. They get what people added to the processes that go.

    def __post_init__(self) -> None:
        self.before = self.earlier.drawn if self.earlier and not self.is_kept else {}
        self.to_send = [item for name, item in self.processes.items() if self.before.get(name) != item.digest]
        self.to_retire = [name for name in self.before if name not in self.processes]
        self.retiring = self.earlier.retiring if self.earlier and not self.is_kept else ()

    @property
    def added(self) -> list[Process]:
        return [process for process in self.to_send if not self.before.get(process.name)]

    @property
    def size(self) -> int:
        return 1 + len(self.to_send)

    @property
    def is_atomic(self) -> bool:
        in_steps = self.discard or self.to_retire or self.retiring or any(item.masked for item in self.to_send)
        return not in_steps and self.size <= NEW_ENTITIES_PER_REQUEST


class FlowWriter:
    def __init__(
        self, context: LineageContext, leaving: Collection[str] = (), before_discarding: BeforeDiscarding | None = None
    ) -> None:
        self._context = context
        self._run = context.run
        self._client = context.run.client
        self._leaving = leaving
        self._before_discarding = before_discarding

    def write(self, updates: Sequence[Update]) -> list[tuple[FlowRecord, Exception]]:
        """Returns what could not be written. A record that cannot be read is never overwritten."""
        damaged = {u.record.name: u.earlier.unreadable for u in updates if u.earlier and u.earlier.unreadable}
        refused: list[tuple[FlowRecord, Exception]]
        refused = [(u.record, BridgeError(damaged[u.record.name])) for u in updates if u.record.name in damaged]
        updates = [update for update in updates if update.record.name not in damaged]
        if self._run.options.dry_run:
            self._foresee(updates)
            self._tell(updates)
            return refused
        for is_atomic, send in ((True, self._at_once), (False, self._in_steps)):
            for batch in batches((u for u in updates if u.is_atomic is is_atomic), lambda update: update.size):
                self._run.checkpoint()
                self._expect_edges(batch)
                halving(batch, send, lambda update, error: refused.append((update.record, error)))
        return refused

    def _foresee(self, updates: Sequence[Update]) -> None:
        added = (p for update in updates for p in update.added if p.attributes["operation"] != "STORAGE")
        for output, inputs in _feeds(added).items():
            self._context.keeper.planned_feeds[output] |= inputs
        guids = processes.find(self._client, {name for update in updates for name in update.to_retire})
        for update in updates:
            update.retiring = tuple(guids[name] for name in update.to_retire if name in guids)
        self._keep_classifications(updates)

    def _keep_classifications(self, updates: Sequence[Update]) -> None:
        causes = []
        for update in updates:
            self._context.keeper.rewritten |= update.rewritten
            if update.retiring:
                record, feeds = update.record, _feeds(update.processes.values())
                real = {output: [guid for guid in feeds[output] if not is_planned(guid)] for output in feeds}
                at = record.ran_at if update.earlier and update.earlier.ran_at != record.ran_at else None
                cut = Cut(update.retiring)
                causes.append(Cause(record.scope, cut, at, real, record.name, update.was_wrong, update.rewritten))
        self._context.keeper.before(causes)

    def _expect_edges(self, updates: Sequence[Update]) -> None:
        for update in updates:
            inputs = [guid for process in update.added for guid in process.inputs]
            self._run.propagation.expect(update.record.scope, inputs=inputs)

    def _needs_rounds(self, updates: Sequence[Update]) -> bool:
        added = (process for update in updates for process in update.added)
        return not self._run.atlas.defers_propagation and processes.carry_different_classifications(self._client, added)

    def _at_once(self, updates: Sequence[Update]) -> None:
        if self._needs_rounds(updates):
            self._in_steps(updates)
            return
        entities = [entity_of(update.record) for update in updates]
        writing.upsert(self._client, entities + [item.entity() for update in updates for item in update.to_send])
        self._run.propagation.drew(process.name for update in updates for process in update.added)
        self._keep_classifications(updates)
        self._tell(updates)

    def _in_steps(self, updates: Sequence[Update]) -> None:
        client, scope = self._client, updates[0].record.scope
        names, patience = {name for update in updates for name in update.to_retire}, self._run.patience
        guids = processes.find(client, names)
        guids |= processes.find_deleted(client, names - guids.keys())
        for update in updates:
            found = (guids[name] for name in update.to_retire if name in guids)
            update.retiring = tuple(dict.fromkeys((*update.retiring, *found)))
        writing.upsert(client, [entity_of(_interim(update)) for update in updates])
        create = processes.create_in_rounds if self._needs_rounds(updates) else processes.create
        create(client, [item for update in updates for item in update.to_send], patience)
        self._run.propagation.drew(process.name for update in updates for process in update.added)
        for update in updates:
            processes.hand_over(client, update.retiring, update.successors or update.to_send)
        self._keep_classifications(updates)
        retiring = [guid for update in updates for guid in update.retiring]
        is_spreading = bool(retiring) and not self._run.propagation.wait()
        for copy in processes.retire(client, retiring, patience, self._leaving, is_spreading=is_spreading):
            self._run.count("lineage_stale_tags")
            cause = f"{copy.holder} keeps a propagated {copy.classification} that no lineage supports any more."
            self._context.warn("lineage_stale_tags", scope, f"{cause} docs/propagation.md says how to clear it.")
        self._context.purge(scope, retiring)
        # A definition that came back after a killed run wants the very process that that run began to retire.
        resumed = (update for update in updates if update.earlier and update.earlier.retiring)
        processes.create(client, [item for update in resumed for item in update.to_send], patience)
        if kept := [entity_of(update.record) for update in updates if not update.discard]:
            writing.upsert(client, kept)
        leaving = [update.earlier for update in updates if update.discard and update.earlier]
        if leaving and self._before_discarding:
            self._before_discarding(scope, leaving)
        discarded = [record.guid for record in leaving]
        writing.delete(client, discarded)
        self._context.purge(scope, discarded)
        self._tell(updates)

    def _tell(self, updates: Sequence[Update]) -> None:
        """Column processes are only counted."""
        for update in updates:
            record = update.record
            self._context.has_written_runs |= bool(record.ran_at)
            if record.stored_at:
                with self._context.lock:
                    self._context.recent.add(record)
            for process in update.added:
                if processes.type_of(process.name) == PROCESS:
                    details = (Detail("add", "process", process.attributes["name"]),)
                    self._run.record(Change("add", "process", record.scope, process.name, details=details))
                else:
                    self._run.count("column_edges_added")
            for name in (name for name in update.to_retire if name not in self._context.retired):
                self._context.retired.add(name)
                if processes.type_of(name) == PROCESS:
                    self._run.record(Change("delete", "process", record.scope, name))
                else:
                    self._run.count("column_edges_removed")
                    self._context.has_lost_edges = True


def _feeds(some: Iterable[Process]) -> dict[str, set[str]]:
    """By output, the inputs whose classifications these processes pass on."""
    feeds: defaultdict[str, set[str]] = defaultdict(set)
    for process in some:
        for output in () if process.masked else process.outputs:
            feeds[output].update(process.inputs)
    return feeds


def _interim(update: Update) -> FlowRecord:
    unsure = dict.fromkeys((*update.to_retire, *(item.name for item in update.to_send)), "")
    return replace(update.record, drawn=update.before | unsure, retiring=update.retiring, ends_digest="")
