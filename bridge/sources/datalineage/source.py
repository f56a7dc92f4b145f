"""Reads processes, their runs and those runs' links, onward from a cursor."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from google.cloud import datacatalog_lineage_v1 as lineage

from bridge.model import Cursor, Flow, Naming, SourceError, Unreadable
from bridge.model.flows import run_time
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.datalineage.links import Job, flows_of
from bridge.sources.datalineage.progress import Progress, hour_of
from bridge.sources.datalineage.settings import BaseDataLineageSettings
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Disabled, Missing
from bridge.sources.shared.google.projects import ProjectSet
from bridge.sources.shared.google.quota import Quota

WINDOW_RUNS = 500  # A window takes whole hours until it has so many runs.
_PAGE_SIZE = 100
_AT_ONCE = 8
_TURNED_OFF = (
    "Google records no lineage in {}, since the Data Lineage API is off there. Enabling it starts capture for the "
    "whole project, which Google bills"
)


class _Run(NamedTuple):
    name: str
    ended: datetime
    job: Job


class DataLineageSource(Source):
    settings: BaseDataLineageSettings
    naming = Naming(None)

    def __init__(self, settings: BaseDataLineageSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._connection = Connection(settings, context.folder)
        self._reads = Quota(self._connection, 160, 10)  # A multi-region allows 1,000 reads a minute.
        self._projects = ProjectSet(self._connection, settings.projects)

    def identity(self) -> str:
        return "datalineage"

    def flows(self, history: History) -> Iterator[Flow | Cursor | Unreadable]:
        if history.runs:
            return
        projects = list(self._projects.found())
        places = [(name, place) for name in projects if isinstance(name, str) for place in self.settings.locations]
        progress = Progress(history, self._selection(places))
        by_hour: defaultdict[datetime, list[_Run]] = defaultdict(list)
        is_complete = True
        for item in (*(name for name in projects if isinstance(name, Unreadable)), *self._runs(places, progress)):
            if isinstance(item, Unreadable):
                is_complete = False
                yield item
            else:
                by_hour[hour_of(item.ended)].append(item)
        for window in _windows(by_hour):
            due = {hour: runs for hour, runs in window.items() if not progress.has_read(hour, _names(runs))}
            items = self._read(due, progress)
            is_complete &= not any(isinstance(item, Unreadable) for item in items)
            yield from items
            if is_complete:
                yield progress.cursor(max(run.ended for run in window[max(window)]))

    def probes(self) -> Iterator[Probe]:
        yield from self._projects.probes()
        fix = (
            "Grant roles/datalineage.viewer in the project. If datalineage.googleapis.com is off, know before you "
            "enable it that it starts lineage capture for the whole project, which Google bills."
        )
        for project in self._projects.readable():
            for location in self.settings.locations:
                yield Probe(f"read lineage in {project}, {location}", partial(self._probe, project, location), fix)

    def _selection(self, places: Sequence[tuple[str, str]]) -> str:
        """Part of the cursor, so that a project added to the config is read from its beginning."""
        chosen = (sorted(places), self.settings.include, self.settings.exclude, self.settings.bigquery_jobs)
        return hashlib.sha256(repr(chosen).encode()).hexdigest()[:8]

    def _runs(self, places: Iterable[tuple[str, str]], progress: Progress) -> Iterator[_Run | Unreadable]:
        for project, location in places:
            try:
                found = self._processes(project, location)
                jobs = ((process.name, Job.of(process, project, location)) for process in found)
                wanted = {name: job for name, job in jobs if self._is_wanted(job)}
            except SourceError as error:
                if not self._projects.may_skip(project, error):
                    yield Unreadable(f"{project}.{location}", _cause(project, error))
                continue
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                for items in pool.map(partial(self._runs_of, progress), wanted, wanted.values()):
                    yield from items

    def _is_wanted(self, job: Job) -> bool:
        return (self.settings.bigquery_jobs or job.origin != "bigquery") and self.covers(job.origin, job.name)

    def _runs_of(self, progress: Progress, process: str, job: Job) -> list[_Run | Unreadable]:
        runs: list[_Run | Unreadable] = []
        try:
            for count, run in enumerate(self._list("runs", process), 1):  # Latest start first.
                ended = run.end_time or run.start_time
                # A stream never completes, and yet its data flows.
                is_streaming = job.origin == "dataflow" and run.state == lineage.Run.State.STARTED
                if (is_streaming or run.state == lineage.Run.State.COMPLETED) and ended and ended >= progress.start:
                    runs.append(_Run(run.name, datetime.fromtimestamp(ended.timestamp(), UTC), job))
                if count >= _PAGE_SIZE and run.start_time and progress.may_stop_at(run.start_time):
                    break
        except Missing:  # It expired while we read.
            pass
        except SourceError as error:
            return [_unreadable(job, error)]
        return runs

    def _read(self, by_hour: Mapping[datetime, Sequence[_Run]], progress: Progress) -> list[Flow | Unreadable]:
        """What could not be read, and then each job's latest flows, oldest first."""
        latest: dict[str, Flow] = {}
        failures: dict[Unreadable, None] = {}
        waiting = set[datetime]()  # The hours with a run whose links have not arrived.
        runs = sorted((run for some in by_hour.values() for run in some), key=lambda run: run.ended)
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for run, flows in zip(runs, pool.map(self._flows_of, runs), strict=True):
                if isinstance(flows, Unreadable):
                    failures[flows] = None
                elif flows is None:
                    waiting.add(hour_of(run.ended))
                else:
                    latest.update((flow.key, flow) for flow in flows)
        for hour in by_hour.keys() - waiting:
            progress.note_read(hour, _names(by_hour[hour]))
        return [*failures, *sorted(latest.values(), key=lambda flow: (run_time(flow), flow.key))]

    def _flows_of(self, run: _Run) -> list[Flow] | Unreadable | None:
        """None if it has no event yet."""
        try:
            events = list(self._list("lineage_events", run.name))
        except Missing:
            return []
        except SourceError as error:
            return _unreadable(run.job, error)
        links = (link for event in events for link in event.links)
        return list(flows_of(run.job, links, run.ended, bigquery_jobs=self.settings.bigquery_jobs)) if events else None

    def _processes(self, project: str, location: str) -> Iterator[Any]:
        return self._list("processes", f"projects/{project}/locations/{location}")

    def _list(self, field: str, parent: str) -> Iterator[Any]:
        method = getattr(self._connection.client(lineage.LineageClient), f"list_{field}")
        return self._reads.children(method, field, parent, page_size=_PAGE_SIZE)

    def _probe(self, project: str, location: str) -> str | None:
        try:
            process = next(self._processes(project, location), None)
        except SourceError as error:
            if self._projects.may_skip(project, error):
                return "left out, since the API is off there"
            raise SourceError(_cause(project, error)) from error
        run = None if process is None else next(self._list("runs", process.name), None)
        if run is None:
            return "no run to try"
        next(self._list("lineage_events", run.name), None)
        job = Job.of(process, project, location)
        return f"a job is named {job.origin}/{job.name}"


def _windows(by_hour: Mapping[datetime, list[_Run]]) -> Iterator[dict[datetime, list[_Run]]]:
    """Oldest first."""
    window, count = dict[datetime, list[_Run]](), 0
    for hour in sorted(by_hour):
        window[hour], count = by_hour[hour], count + len(by_hour[hour])
        if count >= WINDOW_RUNS:
            yield window
            window, count = {}, 0
    if window:
        yield window


def _names(runs: Iterable[_Run]) -> list[str]:
    return [run.name for run in runs]


def _unreadable(job: Job, error: SourceError) -> Unreadable:
    return Unreadable(f"{job.origin}/{job.name}", str(error))


def _cause(project: str, error: SourceError) -> str:
    """Google's own message invites enabling the API, with no word of the cost."""
    return _TURNED_OFF.format(project) if isinstance(error, Disabled) else str(error)
