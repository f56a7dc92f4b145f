"""Reads job history onward from a cursor, or the jobs that events named."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, partial
from itertools import chain

from bridge.common.errors import describe
from bridge.model import Cursor, Flow, Query, SourceError, Unreadable
from bridge.model.flows import run_time
from bridge.sources.base import History
from bridge.sources.bigquery import jobs
from bridge.sources.bigquery.api import BigQueryApi, in_parallel
from bridge.sources.bigquery.normalise import Json, dig
from bridge.sources.bigquery.sessions import earlier_statements
from bridge.sources.bigquery.wildcards import with_wildcard_tables
from bridge.sources.shared.cursors import positions_in
from bridge.sources.shared.google.errors import Denied, Missing
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.projects import ProjectSet

# A job can appear in the listing after a younger one has.
OVERLAP_MS = 10 * 60 * 1000
# No job may run this long, except a continuous query, which must not hold the cursor for ever.
LONGEST_JOB_MS = 3 * 24 * 3600 * 1000
MOST_JOBS = 5000  # In one window. A window with more is cut down, unless it is the shortest.
SHORTEST_WINDOW_MS = 1000


@dataclass
class _Window:
    """The jobs that were created in some span of time."""

    writers: list[Json] = field(default_factory=list)  # Those that may have written something.
    unfinished: list[int] = field(default_factory=list)  # Creation times, as below.
    newest: int = 0
    oldest: int = 0
    count: int = 0
    skipped: str | None = None  # Why some were not seen.
    is_whole: bool = True


class JobHistory:
    """The cursor holds a creation time for each project: of its oldest unfinished job, or else of its newest job.

    It comes from the jobs and not from the clock, so a quiet project gives the same cursor again.
    """

    def __init__(self, api: BigQueryApi, projects: ProjectSet, lookback: timedelta) -> None:
        self._api = api
        self._projects = projects
        self._lookback = lookback
        self._once = Once(remember_failures=False)

    def onward(self, history: History) -> Iterator[Flow | Query | Cursor | Unreadable]:
        positions = positions_in(history.cursor, int)
        first = int(history.since.timestamp() if history.since else time.time() - self._lookback.total_seconds()) * 1000
        for project in self._projects.found():
            if isinstance(project, Unreadable):
                yield project
                continue
            resumed = project in positions and not history.since
            try:
                for item in self._project(project, positions[project] - OVERLAP_MS if resumed else first):
                    if not isinstance(item, int):
                        yield item
                    elif item != positions.get(project):
                        positions[project] = item
                        yield Cursor(json.dumps(positions, sort_keys=True))
            except Exception as error:
                yield Unreadable(f"jobs of {project}", describe(error))

    def named(self, runs: Iterable[str]) -> Iterator[Flow | Query | Unreadable]:
        """Each run is `project/location/job`."""
        return chain.from_iterable(in_parallel(self._run, dict.fromkeys(runs)))

    def check_access(self, project: str, since: int) -> str | None:
        page = next(self._api.job_pages(project, since))
        if any(jobs.succeeded(job) and self._is_hidden(job) for job in page.get("jobs") or ()):
            raise SourceError("other people's jobs are listed without their content")
        return None

    def _project(self, project: str, start: int) -> Iterator[Flow | Query | Unreadable | int]:
        """Each window's lineage, and then the position that has been reached."""
        unfinished: list[int] = []
        skipped = None
        for window in self._windows(project, start):
            yield from self._lineage(window.writers)
            skipped = skipped or window.skipped
            unfinished += window.unfinished
            if window.count and not skipped:
                yield min((t for t in unfinished if t > window.newest - LONGEST_JOB_MS), default=window.newest)
        if skipped:
            yield Unreadable(f"jobs of {project}", skipped)

    def _windows(self, project: str, start: int) -> Iterator[_Window]:
        """Oldest first, though BigQuery lists the newest first. A quiet project takes one, however long it is."""
        length: int | None = None
        now = int(time.time() * 1000)
        while True:
            end = None if length is None or start + length > now else start + length - 1
            window = self._list(project, start, end, may_cut=length != SHORTEST_WINDOW_MS)
            if not window.is_whole:
                length = max(SHORTEST_WINDOW_MS, (min(end or now, window.newest) - window.oldest) // 2)
                continue
            yield window
            if end is None:
                return
            start, length = end + 1, (end + 1 - start) * (2 if window.count < MOST_JOBS // 4 else 1)

    def _list(self, project: str, start: int, end: int | None, *, may_cut: bool) -> _Window:
        window = _Window()
        for page in self._api.job_pages(project, start, end):
            if locations := page.get("unreachable"):
                window.skipped = f"these locations did not answer: {', '.join(locations)}"
            for job in page.get("jobs") or ():
                self._add(window, job)
            if may_cut and window.count >= MOST_JOBS and page.get("nextPageToken"):
                window.is_whole = False
                break
        return window

    def _add(self, window: _Window, job: Json) -> None:
        created = jobs.created(job)
        window.count += 1
        window.newest, window.oldest = max(window.newest, created), min(window.oldest or created, created)
        if not jobs.is_done(job):
            if not dig(job, "configuration", "query", "continuous"):
                window.unfinished.append(created)
        elif jobs.succeeded(job) or (jobs.is_script(job) and not dig(job, "configuration", "dryRun")):
            if self._is_hidden(job):
                window.skipped = _redaction(job["jobReference"]["projectId"])
            elif _has_type(job) and jobs.may_write(job):
                window.writers.append(jobs.without_plan(job))

    def _is_hidden(self, job: Json) -> bool:
        """A job without a type is one of BigQuery's own, or someone else's that this account may not see."""
        if _has_type(job):
            return jobs.is_redacted(job)
        return self._once(job["jobReference"]["projectId"], partial(self._is_denied, job["jobReference"]))

    def _is_denied(self, reference: Json) -> bool:
        try:
            self._api.job(reference["projectId"], reference.get("location", ""), reference["jobId"])
        except (Denied, Missing) as error:
            return isinstance(error, Denied)
        return False

    def _run(self, run: str) -> Sequence[Flow | Query | Unreadable]:
        project, _, rest = run.partition("/")
        location, _, name = rest.partition("/")
        try:
            window = _Window()
            self._add(window, self._api.job(project, location, name))
            if window.skipped:
                raise SourceError(window.skipped)
            return self._lineage(window.writers)
        except Exception as error:
            return [Unreadable(f"job {run}", describe(error))]

    def _lineage(self, top_level: Sequence[Json]) -> list[Flow | Query]:
        """Oldest first, and of identical runs only the last."""
        statements = self._with_children(top_level)
        records = jobs.lineage(chain(earlier_statements(statements, self._before), statements))
        in_order = sorted(records, key=run_time)
        latest = sorted({record._replace(ran_at=None): record for record in in_order}.values(), key=run_time)
        table_ids = cache(self._table_ids)
        return [with_wildcard_tables(each, table_ids) if isinstance(each, Query) else each for each in latest]

    def _table_ids(self, project: str, dataset: str) -> list[str]:
        try:
            return [table for table, _ in self._api.table_ids(project, dataset)] if project in self._projects else []
        except (Denied, Missing):
            return []

    def _before(self, project: str, session: str, start: int, end: int) -> Iterator[Json]:
        """The statements of a session in this span of time, newest first."""
        for page in self._api.job_pages(project, start, end):
            own = (
                job for job in page.get("jobs") or () if dig(job, "statistics", "sessionInfo", "sessionId") == session
            )
            readable = [jobs.without_plan(job) for job in own if jobs.succeeded(job) and not jobs.is_redacted(job)]
            yield from sorted(self._with_children(readable), key=jobs.created, reverse=True)

    def _with_children(self, top_level: Sequence[Json]) -> list[Json]:
        return [*top_level, *chain.from_iterable(in_parallel(self._children, filter(jobs.is_script, top_level)))]

    def _children(self, script: Json) -> list[Json]:
        children = self._api.child_jobs(script["jobReference"]["projectId"], jobs.job_id(script))
        # The listing is newest first, which also orders statements that began in the same millisecond.
        return [jobs.without_plan(child) for child in reversed(_committed(children)) if not jobs.is_redacted(child)]


def _committed(statements: Sequence[Json]) -> list[Json]:
    """What a script wrote before it failed stays written, unless that was in a transaction which it rolled back."""

    def transaction(job: Json) -> str | None:
        found: str | None = dig(job, "statistics", "transactionInfo", "transactionId")
        return found

    def ended_by(kind: str) -> set[str | None]:
        done = filter(jobs.succeeded, statements)
        return {transaction(job) for job in done if dig(job, "statistics", "query", "statementType") == kind}

    # A session's transaction may be committed by a later job.
    is_cut_short = not all(map(jobs.succeeded, statements))
    undone = ended_by("BEGIN_TRANSACTION") - ended_by("COMMIT_TRANSACTION") if is_cut_short else set()
    undone = (undone | ended_by("ROLLBACK_TRANSACTION")) - {None}
    return [job for job in statements if transaction(job) not in undone]


def _has_type(job: Json) -> bool:
    return bool((job.get("configuration") or {}).keys() & {"jobType", "query", "load", "copy", "extract"})


def _redaction(project: str) -> str:
    return f"other people's jobs are hidden: grant bigquery.jobs.listAll on {project}, or set `jobs: false`"
