"""Reads job history onward from a cursor, or the jobs that events named."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain

from bridge.common.errors import describe
from bridge.model import Cursor, Flow, Query, SourceError, Unreadable
from bridge.model.flows import run_time
from bridge.sources.base import History
from bridge.sources.bigquery import jobs
from bridge.sources.bigquery.api import BigQueryApi, in_parallel
from bridge.sources.bigquery.normalise import Json, dig
from bridge.sources.shared.cursors import positions_in

# A job can appear in the listing after a younger one has.
OVERLAP_MS = 10 * 60 * 1000
# No job may run this long, except a continuous query, which must not hold the cursor for ever.
LONGEST_JOB_MS = 3 * 24 * 3600 * 1000


class JobHistory:
    """The cursor holds a creation time for each project: of its oldest unfinished job, or else of its newest job.

    It comes from the jobs and not from the clock, so a quiet project gives the same cursor again.
    """

    def __init__(self, api: BigQueryApi, projects: Sequence[str], lookback: timedelta) -> None:
        self._api = api
        self._projects = projects
        self._lookback = lookback

    def onward(self, history: History) -> Iterator[Flow | Query | Cursor | Unreadable]:
        positions = positions_in(history.cursor, int)
        first = int(history.since.timestamp() if history.since else time.time() - self._lookback.total_seconds()) * 1000
        for project in self._projects:
            resumed = project in positions and not history.since
            start = positions[project] - OVERLAP_MS if resumed else first
            try:
                writers, position, skipped = self._list(project, start)
                yield from self._lineage(writers)
            except Exception as error:
                yield Unreadable(f"jobs of {project}", describe(error))
                continue
            if skipped:
                yield Unreadable(f"jobs of {project}", skipped)
            elif position is not None:
                positions[project] = position
        if positions:
            yield Cursor(json.dumps(positions, sort_keys=True))

    def named(self, runs: Iterable[str]) -> Iterator[Flow | Query | Unreadable]:
        """Each run is `project/location/job`."""
        return chain.from_iterable(in_parallel(self._run, dict.fromkeys(runs)))

    def _run(self, run: str) -> Sequence[Flow | Query | Unreadable]:
        project, _, rest = run.partition("/")
        location, _, name = rest.partition("/")
        try:
            job = self._api.job(project, location, name)
            if not jobs.succeeded(job):
                return []
            if jobs.is_redacted(job):
                raise SourceError(_redaction(project))
            return self._lineage([job])
        except Exception as error:
            return [Unreadable(f"job {run}", describe(error))]

    def _list(self, project: str, start: int) -> tuple[list[Json], int | None, str | None]:
        """The jobs that may have written something, the next position, and why some jobs were not seen."""
        writers, unfinished = [], []
        newest = skipped = None
        for page in self._api.job_pages(project, start):
            if locations := page.get("unreachable"):
                skipped = f"these locations did not answer: {', '.join(locations)}"
            for job in page.get("jobs") or ():
                newest = max(newest or 0, jobs.created(job))
                if not jobs.is_done(job):
                    if not dig(job, "configuration", "query", "continuous"):
                        unfinished.append(jobs.created(job))
                elif jobs.succeeded(job):
                    if jobs.is_redacted(job):
                        skipped = _redaction(project)
                    elif jobs.may_write(job):
                        writers.append(jobs.without_plan(job))
        awaited = [created for created in unfinished if created > (newest or 0) - LONGEST_JOB_MS]
        return writers, min(awaited, default=newest), skipped

    def _lineage(self, top_level: Sequence[Json]) -> list[Flow | Query]:
        """Oldest first, and of identical runs only the last."""
        children = in_parallel(self._children, filter(jobs.is_script, top_level))
        records = jobs.lineage(chain(top_level, chain.from_iterable(children)))
        in_order = sorted(records, key=run_time)
        return sorted({record._replace(ran_at=None): record for record in in_order}.values(), key=run_time)

    def _children(self, script: Json) -> list[Json]:
        children = self._api.child_jobs(script["jobReference"]["projectId"], jobs.job_id(script))
        # The listing is newest first, which also orders statements that began in the same millisecond.
        return [jobs.without_plan(child) for child in reversed(children) if not jobs.is_redacted(child)]


def _redaction(project: str) -> str:
    return f"other people's jobs are hidden: grant bigquery.jobs.listAll on {project}, or set `jobs: false`"
