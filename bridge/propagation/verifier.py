"""Sees to it that what a run changed has been propagated, on an Atlas that leaves this to tasks.

A task can fail, or miss an edge that is created while it runs, and Atlas tells nobody. So a run notes where it has
made work for them, waits, reads what lies downstream, and repairs it. The run's entity in Atlas says that this is still
to be done, so that the next run does it for one that was killed or ran out of time.
"""

import json
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from bridge.atlas import tasks, writing
from bridge.atlas.annotations import unchanged
from bridge.atlas.connection import Atlas
from bridge.atlas.early import EarlyReads
from bridge.atlas.errors import AtlasBusy
from bridge.atlas.reading import by_guid, search, search_any
from bridge.atlas.stored import Stored
from bridge.atlas.waiting import Patience
from bridge.model import Scope
from bridge.propagation.faults import Downstream, Fault, Kind
from bridge.state import processes
from bridge.state.digests import token
from bridge.state.runs import RunEntity
from bridge.state.search_index import SearchIndex
from bridge.state.types import RUN

ABANDONED_SECONDS = 86400


class Propagation:
    """One instance serves one run. Thread-safe until `verify`."""

    def __init__(
        self, atlas: Atlas, entity: RunEntity, index: SearchIndex, patience: Patience, early: EarlyReads
    ) -> None:
        self._atlas, self._client, self._early = atlas, atlas.client, early
        self._entity, self._index, self._patience = entity, index, patience
        self._starts: dict[str, Scope] = {}  # By guid, with the scope whose change it was.
        self._inputs: dict[str, Scope] = {}  # These are starts only if they turn out to carry anything.
        self._drawn: set[str] = set()  # The names of the new processes whose tasks have not been seen to end.
        self._inherited: list[str] = []  # The guids of the earlier runs whose work this one has taken over.
        self._is_announced = False
        self._lock = threading.Lock()
        self.scopes: Sequence[Scope] = ()  # The run's own.

    def expect(self, scope: Scope, changing: Collection[str] = (), inputs: Collection[str] = ()) -> None:
        """Call before a write. `changing` gain or lose a propagating classification, and `inputs` gain an edge."""
        if not (changing or inputs) or not self._atlas.defers_propagation:
            return
        with self._lock:
            if not self._is_announced:
                self._announce()
            self._starts |= dict.fromkeys(changing, scope)
            self._inputs |= dict.fromkeys(inputs, scope)

    def drew(self, names: Iterable[str]) -> None:
        """Call once these processes are written. Atlas puts the task of a new edge on its process."""
        if self._atlas.defers_propagation:
            with self._lock:
                self._drawn.update(names)

    def wait(self) -> bool:
        """Let the tasks of this run's changes end, so that a reading shows their copies. Returns whether all did."""
        with self._lock:
            guids, drawn = list(self._starts), set(self._drawn)
        guids += processes.find(self._client, drawn).values()
        if have_ended := tasks.await_tasks(self._client, guids, self._patience):
            with self._lock:
                self._drawn -= drawn
        return have_ended

    def inherit(self, is_ours: Callable[[str], bool]) -> None:
        """Take over what earlier runs have left. `is_ours` tells the qualified names that this config can write."""
        for run in self._early.take(self._other_runs):
            left = json.loads(run.attributes.get("unverified") or "{}")
            if left and (self._is_full or any(str(scope) in left["scopes"] for scope in self.scopes)):
                guids = left.get("guids") or self._changed_since(run.created, is_ours)
                self._starts = dict.fromkeys(guids, self.scopes[0]) | self._starts
                self._inherited.append(run.guid)
            elif not left and self._entity.guid and time.time() - run.updated / 1000 > ABANDONED_SECONDS:
                self._inherited.append(run.guid)  # Only the beacon of a run that was killed.

    def read_early(self) -> None:
        self._early.start(self._other_runs)

    @property
    def _is_full(self) -> bool:
        return any(scope.is_whole_source for scope in self.scopes)

    def _other_runs(self) -> list[Stored]:
        if not (self._atlas.defers_propagation or (self._is_full and self._entity.guid)):
            return []
        found = search_any(self._client, RUN, "namespaceKey", [self._entity.namespace_key])
        return list(by_guid(self._client, {header["guid"] for header in found} - {self._entity.guid}))

    def verify(self) -> list[tuple[Scope, Fault]]:
        """Returns what is still wrong when the time is up, each with the scope that led to it."""
        carrying = (entity.guid for entity in by_guid(self._client, self._inputs) if entity.carried)
        self._starts = {guid: self._inputs[guid] for guid in carrying} | self._starts
        left = self._repaired() if self._starts else []
        if left:
            self._announce(guids=list(self._starts))
        elif self._is_announced:
            self._entity.write_off()
        writing.delete(self._client, self._inherited)
        self._starts, self._inputs, self._inherited, self._is_announced = {}, {}, [], False
        return left

    def _repaired(self) -> list[tuple[Scope, Fault]]:
        repaired: set[tuple[str, object]] = set()
        stall = tasks.STALL_SECONDS
        for _ in self._patience.attempts():
            downstream = Downstream(self._client, self._atlas.types, self._starts)
            if downstream.with_tasks:
                tasks.await_tasks(self._client, downstream.with_tasks, self._patience, stall)
                downstream = Downstream(self._client, self._atlas.types, self._starts)
            # The process itself keeps an unfed classification, which it does not pass on once it is repaired.
            faults = [f for f in downstream.faults() if (f.holder.guid, f.carried) not in repaired]
            if not faults:
                if stall > tasks.STALL_SECONDS:
                    self._cancel_failed_tasks(downstream.entities)
                return []
            self._repair(faults)
            repaired |= {(fault.holder.guid, fault.carried) for fault in faults if fault.kind is Kind.UNFED}
            # The tasks of a repair are on the origin, and a stale copy may lie behind one that is now removed.
            for fault in faults:
                scope = self._starts[downstream.starts[fault.holder.guid]]
                self._starts.setdefault(
                    fault.holder.guid if fault.kind is Kind.ORPHANED else fault.carried.origin, scope
                )
            stall *= 2
        downstream = Downstream(self._client, self._atlas.types, self._starts)
        faults = [f for f in downstream.faults() if (f.holder.guid, f.carried) not in repaired]
        return [(self._starts[downstream.starts[fault.holder.guid]], fault) for fault in faults]

    def _repair(self, faults: Sequence[Fault]) -> None:
        resent = {fault.carried for fault in faults if fault.kind in (Kind.MISSING, Kind.SWITCHED_OFF)}
        for origin in by_guid(self._client, {carried.origin for carried in resent}):
            # An update that names `propagate` queues the task again.
            held = (each for name, each in origin.classifications.items() if (name, origin.guid) in resent)
            if updates := [unchanged(each) for each in held if origin.active]:
                writing.update_classifications(self._client, origin.guid, updates)
        for kind, carried, holder in faults:
            if kind is Kind.ORPHANED:
                writing.remove_copy(self._client, holder.guid, carried)
            elif kind is Kind.UNFED:
                self._drain(holder, carried.origin)

    def _drain(self, process: Stored, origin: str) -> None:
        """Atlas removes a live classification's copies only with the edge that brings them, so one is lent to them."""
        outputs = tuple(end["guid"] for end in process.related("outputs"))
        name = f"repair:{token(process.guid, origin)}@{process.qualified_name.rpartition('@')[2]}"
        bridge = processes.Process(name, {"name": "repair of propagation", "operation": "REPAIR"}, (origin,), outputs)
        processes.create(self._client, [bridge], self._patience)
        guids = list(processes.find(self._client, [name]).values())
        processes.retire(self._client, guids, self._patience)
        processes.purge(self._client, guids)

    def _cancel_failed_tasks(self, guids: Collection[str]) -> None:
        """Atlas would run them at its next start, when they may no longer be true."""
        with suppress(AtlasBusy):
            tasks.cancel(self._client, lambda task: bool(task.get("attemptCount")) and task.get("entityGuid") in guids)

    def _announce(self, **more: list[str]) -> None:
        self._entity.write(unverified=json.dumps({"scopes": [str(scope) for scope in self.scopes], **more}))
        self._is_announced = True

    def _changed_since(self, milliseconds: int, is_ours: Callable[[str], bool]) -> Iterable[str]:
        """For a run that was killed. A new edge also counts as a change of its ends."""
        self._index.catch_up_with_earlier_runs()
        criterion = {"attributeName": "__modificationTimestamp", "operator": "gte", "attributeValue": str(milliseconds)}
        query = {"typeName": "Asset", "entityFilters": criterion, "attributes": ["__timestamp"]}
        for header in search(self._client, query | {"excludeDeletedEntities": False}):
            values = header.get("attributes") or {}
            may_matter = header.get("classificationNames") or int(values.get("__timestamp") or 0) < milliseconds
            if may_matter and is_ours(values.get("qualifiedName", "")):
                yield header["guid"]
