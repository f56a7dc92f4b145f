"""Events in, flows out: runs are added up here, and remembered from one batch to the next. No I/O."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import NamedTuple

from bridge.common.secrets import redact_patterns
from bridge.model import Flow, Reference
from bridge.sources.openlineage.datasets import Datasets
from bridge.sources.openlineage.events import Event, JobName, JobType, Sql
from bridge.sources.openlineage.parts import COMPLETE, OPEN, parts_of
from bridge.sources.shared.jobs import Write, steady, steady_output
from bridge.sql.masking import mask_literals

MAX_RUNS = 10_000
MAX_NAMES = 500_000  # Data sets and column edges, over all remembered runs.
MAX_SQL_LENGTH = 100_000


@dataclass
class Run:
    job: JobName | None
    first_time: datetime
    last_time: datetime
    states: set[str] = field(default_factory=set)
    kind: JobType | None = None
    parent_job: JobName | None = None
    parent_id: str | None = None
    sql: Sql | None = None
    datasets: Datasets = field(default_factory=Datasets)

    def add(self, event: Event) -> None:
        self.first_time = min(self.first_time, event.event_time)
        self.last_time = max(self.last_time, event.event_time)
        # Declared lineage has no run to wait for.
        self.states.update([event.event_type] if event.run else ["START", "COMPLETE"])
        self.datasets.add(event)
        if event.job and (facets := event.job.facets):
            self.kind = facets.job_type or self.kind
            if facets.sql and 0 < len(facets.sql.query) <= MAX_SQL_LENGTH:
                self.sql = facets.sql
        if event.run and event.run.facets and (parent := event.run.facets.parent) and parent.job and parent.run:
            self.parent_job, self.parent_id = parent.job, parent.run.run_id

    @property
    def is_streaming(self) -> bool:
        return self.kind is not None and self.kind.processing_type.upper() in ("STREAMING", "SERVICE")

    @property
    def is_spark_action(self) -> bool:
        return (
            self.kind is not None and self.kind.integration.upper() == "SPARK" and self.kind.job_type != "APPLICATION"
        )

    @property
    def has_written(self) -> bool:
        if self.is_streaming:
            # It never completes: it is stopped, or fails one day, long after its first rows.
            return "RUNNING" in self.states or "FAIL" not in self.states
        return "COMPLETE" in self.states and not self.states & {"FAIL", "ABORT"}

    @property
    def is_open(self) -> bool:
        """Whether its end is still to come. Spark starts RDD jobs that it never ends; its application is waited for."""
        return not (self.states & {"COMPLETE", "FAIL", "ABORT"} or self.is_streaming or self.is_spark_action)

    @property
    def ran_at(self) -> datetime:
        """For a stream its start, so that checkpoints change nothing in Atlas."""
        return self.first_time if self.is_streaming else self.last_time

    @property
    def job_name(self) -> tuple[str, str]:
        """Namespace and name. Spark names an action after its plan, and runs two for one saveAsTable."""
        job = self.parent_job if self.is_spark_action and self.parent_job else self.job
        if job is None:
            return "", "declared"
        name = job.name.partition(".")[0] if self.is_spark_action and not self.parent_job else job.name
        return redact_patterns(job.namespace), steady(redact_patterns(name))

    @property
    def job_key(self) -> str:
        """Each of its flows has this key, followed by the output."""
        return "openlineage:{}/{}>".format(*self.job_name)

    @property
    def may_be_split(self) -> bool:
        """Whether another process may have heard more of it. Spark's last event repeats a write's data sets."""
        if self.is_streaming or (self.kind and self.kind.integration.upper() == "SPARK"):
            return False
        return len(self.datasets) > 0 if self.is_open else self.has_written and "START" not in self.states

    def __len__(self) -> int:
        return 1 + len(self.datasets) + (len(self.sql.query) // 100 if self.sql else 0)


class _Latest(NamedTuple):
    run: Run
    write: Write


class Runs:
    """Not thread-safe."""

    def __init__(self, max_runs: int = MAX_RUNS, max_names: int = MAX_NAMES) -> None:
        self._runs: OrderedDict[str, Run] = OrderedDict()
        self._actions: dict[str, set[str]] = {}  # The runs of each Spark application.
        self._sizes: dict[str, int] = {}
        self._size = 0
        self._declared = count()
        self._max_runs, self._max_names = max_runs, max_names

    def add(self, event: Event) -> str:
        """Returns the id of the event's run."""
        run_id = event.run.run_id if event.run else f"declared {next(self._declared)}"
        if run_id not in self._runs:
            job = event.job and JobName(namespace=event.job.namespace, name=event.job.name)
            self._runs[run_id] = Run(job, event.event_time, event.event_time)
        run = self._runs[run_id]
        run.add(event)
        self._runs.move_to_end(run_id)
        self._size += len(run) - self._sizes.get(run_id, 0)
        self._sizes[run_id] = len(run)
        if run.is_spark_action:
            self._actions.setdefault(self.application(run_id), set()).add(run_id)
        return run_id

    def application(self, run_id: str) -> str:
        """For a Spark action the id of its application's run; for any other run its own."""
        run = self._runs[run_id]
        return run.parent_id if run.is_spark_action and run.parent_id else run_id

    def is_open(self, run_id: str) -> bool:
        return run_id in self._runs and self._runs[run_id].is_open

    def flows(self, run_ids: Iterable[str]) -> list[Flow]:
        """One flow for each job and output that these runs wrote, from the latest run; oldest first."""
        touched: dict[str, list[Run]] = {}
        for run_id in dict.fromkeys(run_ids):
            touched.setdefault(self.application(run_id), []).append(self._runs[run_id])
        latest: dict[str, _Latest] = {}
        for application, runs in touched.items():
            keys = _writes(runs).keys()
            # What one application writes to one output adds up, whichever batch each action came in.
            for key, found in _writes(self._distinct_actions(application) or runs).items():
                is_newest = key not in latest or latest[key].run.ran_at <= found.run.ran_at
                if key in keys and found.write.inputs and is_newest:
                    latest[key] = found
        ordered = sorted(latest.items(), key=lambda item: (item[1].run.ran_at, item[0]))
        flows = (write.flow(key, run.job_name[1], _masked(run.sql), run.ran_at) for key, (run, write) in ordered)
        return [flow for flow in flows if flow]

    def parts(self, run_ids: Iterable[str]) -> Iterator[Flow]:
        """What is known of those of these runs whose other events may have gone, or may go, to another process."""
        for run_id in dict.fromkeys(run_ids):
            run = self._runs[run_id]
            if run.may_be_split:
                state = OPEN if run.is_open else COMPLETE
                head = Flow(run.job_key, run.job_name[1], state, (), (), (), _masked(run.sql), run.ran_at, run_id)
                yield from parts_of(head, run.datasets)

    def _distinct_actions(self, application: str) -> list[Run]:
        """A stream runs one action again for each micro-batch. Only the latest is kept, so the cost stays flat."""
        actions = self._actions.get(application, set())
        latest: dict[frozenset[Reference], Run] = {}
        for run_id in sorted(actions, key=lambda action: (self._runs[action].ran_at, action), reverse=True):
            run = self._runs[run_id]
            if run.has_written:
                twin = latest.setdefault(frozenset((*run.datasets.inputs, *run.datasets.observed)), run)
                if twin is not run and twin.datasets == run.datasets:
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
        job_key = run.job_key
        for output, write in run.datasets.writes():
            key = job_key + steady_output(output)
            total = merged[key].write if key in merged else Write()
            total.add(write)
            merged[key] = _Latest(run, total)
    return merged


def _masked(sql: Sql | None) -> str | None:
    return mask_literals(sql.query, sql.dialect.lower() or None) if sql else None
