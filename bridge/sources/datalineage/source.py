"""Reads processes, their newest runs and those runs' links, onward from a cursor."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from google.cloud import datacatalog_lineage_v1 as lineage

from bridge.model import Cursor, Flow, Naming, SourceError, Unreadable
from bridge.model.flows import run_time
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.datalineage.links import Job, flows_of
from bridge.sources.datalineage.settings import BaseDataLineageSettings
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Missing
from bridge.sources.shared.google.quota import Quota

REPORTED_WITHIN = timedelta(hours=3)  # A run's links arrive some time after its end.
LONGEST_RUN = timedelta(days=2)
MOST_RUNS = 25  # Of one process in one reading, newest first.
_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
_AT_ONCE = 8


class DataLineageSource(Source):
    settings: BaseDataLineageSettings
    naming = Naming(None)

    def __init__(self, settings: BaseDataLineageSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._connection = Connection(settings, context.folder)
        self._reads = Quota(self._connection, 160, 10)  # A multi-region allows 1,000 reads a minute.
        self._places = [(project, location) for project in settings.projects for location in settings.locations]

    def identity(self) -> str:
        return "datalineage"

    def flows(self, history: History) -> Iterator[Flow | Cursor | Unreadable]:
        if history.runs:
            return
        start = history.since or self._time_in(history.cursor)
        latest: dict[str, Flow] = {}
        complete = True
        for item in self._read(start):
            if isinstance(item, Unreadable):
                complete = False
                yield item
            elif item.key not in latest or run_time(item) > run_time(latest[item.key]):
                latest[item.key] = item
        flows = sorted(latest.values(), key=lambda flow: (run_time(flow), flow.key))
        yield from flows
        if complete and flows:
            # From the runs and not the clock, so that it stands still while nothing runs.
            newest = min(flows[-1].ran_at or start, datetime.now(UTC))
            yield Cursor(f"{max(start, newest - REPORTED_WITHIN).isoformat()} {self._selection()}")

    def probes(self) -> Iterator[Probe]:
        fix = "Enable datalineage.googleapis.com and grant roles/datalineage.viewer in the project."
        for project, location in self._places:
            yield Probe(f"read lineage in {project}, {location}", partial(self._probe, project, location), fix)

    def _selection(self) -> str:
        """Part of the cursor, so that a project added to the config is read from its beginning."""
        chosen = (sorted(self._places), self.settings.include, self.settings.exclude, self.settings.bigquery_jobs)
        return hashlib.sha256(repr(chosen).encode()).hexdigest()[:8]

    def _time_in(self, cursor: str | None) -> datetime:
        time, _, selection = (cursor or "").partition(" ")
        return datetime.fromisoformat(time) if selection == self._selection() else _BEGINNING

    def _read(self, start: datetime) -> Iterator[Flow | Unreadable]:
        for project, location in self._places:
            try:
                found = self._processes(project, location)
                jobs = ((process.name, Job.of(process, project, location)) for process in found)
                wanted = {name: job for name, job in jobs if self._is_wanted(job)}
            except SourceError as error:
                yield Unreadable(f"{project}.{location}", str(error))
                continue
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                for items in pool.map(partial(self._flows_of, start), wanted, wanted.values()):
                    yield from items

    def _is_wanted(self, job: Job) -> bool:
        return (self.settings.bigquery_jobs or job.origin != "bigquery") and self.covers(job.origin, job.name)

    def _flows_of(self, start: datetime, process: str, job: Job) -> list[Flow | Unreadable]:
        flows: list[Flow | Unreadable] = []
        try:
            for run, ended in islice(self._completed_runs(process, start), MOST_RUNS):
                links = (link for event in self._list("lineage_events", run) for link in event.links)
                flows.extend(flows_of(job, links, ended, bigquery_jobs=self.settings.bigquery_jobs))
        except Missing:  # It expired while we read.
            pass
        except SourceError as error:
            return [Unreadable(f"{job.origin}/{job.name}", str(error))]
        return flows

    def _completed_runs(self, process: str, start: datetime) -> Iterator[tuple[str, datetime]]:
        for run in self._list("runs", process):  # Latest start first.
            ended = run.end_time or run.start_time
            if run.start_time and run.start_time < start - LONGEST_RUN:
                return
            if run.state == lineage.Run.State.COMPLETED and ended and ended >= start:
                yield run.name, datetime.fromtimestamp(ended.timestamp(), UTC)

    def _processes(self, project: str, location: str) -> Iterator[Any]:
        return self._list("processes", f"projects/{project}/locations/{location}")

    def _list(self, field: str, parent: str) -> Iterator[Any]:
        method = getattr(self._connection.client(lineage.LineageClient), f"list_{field}")
        return self._reads.children(method, field, parent, page_size=100)

    def _probe(self, project: str, location: str) -> str | None:
        process = next(self._processes(project, location), None)
        run = None if process is None else next(self._list("runs", process.name), None)
        if run is None:
            return "no run to try"
        next(self._list("lineage_events", run.name), None)
        return None
