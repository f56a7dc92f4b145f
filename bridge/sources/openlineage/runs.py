"""Events in, flows out: runs are added up here, and remembered from one batch to the next. No I/O."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from bridge.model import Flow, Reference
from bridge.model.flows import RENAME, joined_sql, run_time
from bridge.sources.openlineage.events import Event, JobName
from bridge.sources.openlineage.parts import COMPLETE, OPEN, parts_of
from bridge.sources.openlineage.run import Run, as_its_models
from bridge.sources.shared.dataset_names import dotted, reference
from bridge.sources.shared.jobs import Write, steady_output

MAX_RUNS = 10_000
MAX_NAMES = 500_000  # Data sets and column edges, over all remembered runs.
_NAME = r'(?:"[^"]*+"|\w++)(?:\.(?:"[^"]*+"|\w++)){0,2}'
_RENAME = re.compile(rf"ALTER TABLE (?:IF EXISTS )?({_NAME}) RENAME TO ({_NAME})", re.IGNORECASE)


class _Latest(NamedTuple):
    run: Run
    write: Write
    sql: str | None

    def flow(self, key: str) -> Flow | None:
        run = self.run
        flow = self.write.flow(key, run.job_name[1], self.sql, run.ran_at, run.dialect_to_trace(self.write))
        return flow and flow._replace(operation=run.operation, parent=run.parent_id or "")


class Runs:
    """Not thread-safe."""

    def __init__(self, max_runs: int = MAX_RUNS, max_names: int = MAX_NAMES) -> None:
        self._runs: OrderedDict[str, Run] = OrderedDict()
        self._actions: dict[str, set[str]] = {}  # The runs of each family.
        self._sizes: dict[str, int] = {}
        self._size = 0
        self._declared = count()
        self._max_runs, self._max_names = max_runs, max_names

    def add(self, event: Event) -> str:
        """Returns the id of the event's run."""
        event = as_its_models(event)
        run_id = event.run.run_id if event.run else f"declared {next(self._declared)}"
        if run_id not in self._runs:
            job = event.job and JobName(namespace=event.job.namespace, name=event.job.name)
            self._runs[run_id] = Run(job, event.event_time, event.event_time)
        run = self._runs[run_id]
        run.add(event)
        self._runs.move_to_end(run_id)
        self._size += len(run) - self._sizes.get(run_id, 0)
        self._sizes[run_id] = len(run)
        if run.family:
            self._actions.setdefault(self.application(run_id), set()).add(run_id)
        return run_id

    def application(self, run_id: str) -> str:
        """What the runs that add up with this one have in common. For a Spark action, its application's run id."""
        return self._runs[run_id].family or run_id

    def is_open(self, run_id: str) -> bool:
        return run_id in self._runs and self._runs[run_id].is_open

    def flows(self, run_ids: Iterable[str]) -> list[Flow]:
        """One flow for each job and output that these runs wrote, from the latest run; oldest first."""
        touched: dict[str, list[Run]] = {}
        for run_id in dict.fromkeys(run_ids):
            touched.setdefault(self.application(run_id), []).append(self._runs[run_id])
        latest: dict[str, Flow] = {}
        for application, runs in touched.items():
            keys = _writes(runs).keys()
            # What one application writes to one output adds up, whichever batch each action came in.
            found = _writes(self._distinct_actions(application) or runs)
            flows = [*(found[key].flow(key) for key in keys & found.keys()), *map(self._rename, runs)]
            for flow in filter(None, flows):
                if flow.key not in latest or run_time(latest[flow.key]) <= run_time(flow):
                    latest[flow.key] = flow
        return sorted(latest.values(), key=lambda flow: (run_time(flow), flow.key))

    def _rename(self, run: Run) -> Flow | None:
        """Trino names no data set for a rename. A short name is that of the table which a query wrote last."""
        if not (run.is_one_query and run.has_written and (match := _RENAME.fullmatch(run.sql or ""))):
            return None
        namespace, (old, new) = run.job_name[0], (dotted(name.lower()) for name in match.groups())
        earlier = (each for each in reversed(self._runs.values()) if each.is_one_query and each.ran_at <= run.ran_at)
        written = (table for each in earlier if each.job_name == run.job_name for table in each.datasets.observed)
        stated = reference(namespace, "")._replace(path=old) if len(old) == 3 else None
        if not (table := next((table for table in written if table.path[-len(old) :] == old), stated)):
            return None
        renamed = table._replace(path=(*table.path[: -len(new)], *new))
        return Flow(run.job_key, run.job_name[1], RENAME, (table,), (renamed,), sql=run.sql, ran_at=run.ran_at)

    def parts(self, run_ids: Iterable[str]) -> Iterator[Flow]:
        """What is known of those of these runs whose other events may have gone, or may go, to another process."""
        for run_id in dict.fromkeys(run_ids):
            run = self._runs[run_id]
            if run.may_be_split:
                state = OPEN if run.is_open else COMPLETE
                head = Flow(run.job_key, run.job_name[1], state, (), (), (), run.sql, run.ran_at, run_id)
                yield from parts_of(head._replace(dialect=run.dialect, parent=run.parent_id or ""), run.datasets)

    def _distinct_actions(self, application: str) -> list[Run]:
        """A stream runs one action again for each micro-batch. Only the latest is kept, so the cost stays flat."""
        actions = self._actions.get(application, set())
        latest: dict[frozenset[Reference], Run] = {}
        for run_id in sorted(actions, key=lambda action: (self._runs[action].ran_at, action), reverse=True):
            run = self._runs[run_id]
            if run.has_written:
                twin = latest.setdefault(frozenset((*run.datasets.inputs, *run.datasets.observed)), run)
                if twin is not run and (twin.datasets, twin.sql) == (run.datasets, run.sql):
                    actions.discard(run_id)
        return [self._runs[action] for action in sorted(actions)]

    def trim(self) -> None:
        """Forget the runs that have been silent longest. Ended ones stay too, for events that come late or again."""
        while len(self._runs) > self._max_runs or self._size > self._max_names:
            run_id = next(iter(self._runs))
            for application in {self.application(run_id), run_id}:
                self._actions.get(application, set()).discard(run_id)
                if not self._actions.get(application):
                    self._actions.pop(application, None)
            self._size -= self._sizes.pop(run_id)
            del self._runs[run_id]


def _writes(runs: Iterable[Run]) -> dict[str, _Latest]:
    merged: dict[str, _Latest] = {}
    for run in sorted((run for run in runs if run.has_written), key=lambda run: run.ran_at):
        writes = list(run.datasets.writes(is_streaming=run.is_streaming))
        job_key, sql = (run.job_key, run.sql) if writes else ("", None)
        for output, write in writes:
            key = job_key + steady_output(output)
            _, total, earlier_sql = merged.get(key) or (run, Write(), None)
            total.add(write)
            merged[key] = _Latest(run, total, joined_sql([earlier_sql, sql]))
    return merged
