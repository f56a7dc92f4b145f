"""Shares the creation of new assets among the writers.

Creates under one parent conflict in Atlas, while those of columns under different tables do not. So one thread creates
a database's tables, and leaves the columns of some of them to writers that would otherwise be idle.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice

from bridge.atlas.batches import batches, halving
from bridge.context.run import Run
from bridge.model import Scope
from bridge.sync.planning.mapping import Asset
from bridge.sync.planning.plan import Plan
from bridge.sync.writing.entities import Creation, EntityWriter, Written, fits_one_request

SHARED_FROM = 25  # Tables. Each that is shared costs three more requests, which does not pay for fewer.

Parent = Callable[[Asset], str | None]  # It is asked only for an asset that has to be attached.
OnWritten = Callable[[Plan, Written], None]


class Creator:
    """One for each source in a run. Thread-safe."""

    def __init__(self, run: Run, writer: EntityWriter, scope_of: Callable[[Asset], Scope]) -> None:
        self._run, self._writer, self._scope_of = run, writer, scope_of
        self._busy: set[object] = set()  # The calls under way, and the tasks that they have handed on.
        self._beginning_wide = threading.Lock()

    def create(self, plans: Sequence[Plan], parent: Parent, on_written: OnWritten) -> list[Future[None]]:
        """Returns the work that it has left to the writers."""
        self._busy.add(call := object())
        try:
            tasks = self._create_narrow(list(filter(fits_one_request, plans)), parent, on_written)
        finally:
            self._busy.remove(call)
        wide = (plan for plan in plans if not fits_one_request(plan))
        return tasks + [self._hand_on(self._create_wide, plan, parent, on_written) for plan in wide]

    def _create_narrow(self, plans: Sequence[Plan], parent: Parent, on_written: OnWritten) -> list[Future[None]]:
        tasks = []

        def send(some: Sequence[tuple[Plan, bool]]) -> None:
            completions = self._writer.create([Creation(plan, parent(plan.asset), whole) for plan, whole in some])
            for (plan, whole), complete in zip(some, completions, strict=True):
                if whole:
                    on_written(plan, complete())
                else:
                    tasks.append(self._hand_on(self._complete, plan, complete, on_written))

        remaining, is_cheap = iter(plans), len(plans) > 1 and self._run.atlas.has_cheap_commits
        for own in batches(remaining, lambda plan: plan.new_entities, cheap_commits=is_cheap):
            idle = self._run.client.gate.limit - len(self._busy) if len(plans) >= SHARED_FROM else 0
            spare = islice(remaining, max(0, idle))
            some = [*((plan, True) for plan in own), *((plan, len(plan.steps) == 1) for plan in spare)]
            with self._run.failing_only(*(self._scope_of(plan.asset) for plan, _ in some)):
                self._run.checkpoint()
                halving(some, send, lambda item, error: self._run.fail(self._scope_of(item[0].asset), error))
        return tasks

    def _hand_on(self, work: Callable[..., None], *arguments: object) -> Future[None]:
        task = self._run.writers.submit(work, *arguments)
        self._busy.add(task)
        task.add_done_callback(self._busy.remove)
        return task

    def _complete(self, plan: Plan, complete: Callable[[], Written], on_written: OnWritten) -> None:
        """It goes on even if the run is stopping, so as not to leave a table without its columns."""
        with self._run.failing_only(self._scope_of(plan.asset)):
            on_written(plan, complete())

    def _create_wide(self, plan: Plan, parent: Parent, on_written: OnWritten) -> None:
        with self._run.failing_only(self._scope_of(plan.asset)):
            self._run.checkpoint()
            creation = Creation(plan, parent(plan.asset), whole=False)
            with self._beginning_wide:
                (complete,) = self._writer.create([creation])
            on_written(plan, complete())
