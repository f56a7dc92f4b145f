"""The statements in Athena's query history that wrote something."""

import json
import re
import time
from collections.abc import Generator, Iterator, Sequence
from datetime import UTC, datetime

from bridge.common.batching import batched
from bridge.model import Cursor, Query, Reference, SourceError, Unreadable
from bridge.model.scope import is_glob, matches
from bridge.sources.athena.queries import UNFINISHED
from bridge.sources.athena.settings import BaseAthenaSettings
from bridge.sources.glue.catalog import DEFAULT_CATALOG
from bridge.sources.shared.aws import Aws, AwsError, Json, dig
from bridge.sources.shared.cursors import positions_in
from bridge.sources.shared.limiter import RateLimiter

# A query can enter the list a moment after a newer one.
OVERLAP_SECONDS = 10
# Our own queries are in the history too. Storing a cursor is a write to Atlas, so reads alone move it only this often.
MOST_READS_PASSED = 2000

_BATCH = 50
_DAY_SECONDS = 86400
_ATTEMPTS = 3
_RETRY_SECONDS = 0.2
_LISTINGS_A_SECOND = 4  # The account's limit is 5.

_GAP = r"(?:\s++|--[^\n\r]*+|/\*.*?\*/)"
# CREATE VIEW is left out: a view's lineage comes from its present definition.
_WRITE = re.compile(
    rf"{_GAP}*+(?:explain{_GAP}++analyze{_GAP}++)?+"
    rf"(?:(?:insert|merge|update|unload)\b|create{_GAP}++(?:or{_GAP}++replace{_GAP}++)?+table\b.*?\bas\b)",
    re.IGNORECASE | re.DOTALL,
)


def can_write(sql: str) -> bool:
    """Whether a statement can move data into a table or a path. Athena's own statement types do not tell."""
    return bool(_WRITE.match(sql))


class QueryHistory:
    def __init__(self, aws: Aws, settings: BaseAthenaSettings) -> None:
        self._aws = aws
        self._settings = settings
        self._listings = RateLimiter(_LISTINGS_A_SECOND)

    def includes(self, workgroup: str) -> bool:
        return any(matches(pattern, workgroup) for pattern in self._settings.history_workgroups)

    def workgroups(self) -> list[str]:
        if not any(map(is_glob, self._settings.history_workgroups)):
            return sorted(set(self._settings.history_workgroups))
        listed = (group for page in self._aws.pages("athena", "ListWorkGroups") for group in page["WorkGroups"])
        for_sql = (group["Name"] for group in listed if "spark" not in str(group.get("EngineVersion")).lower())
        return sorted(filter(self.includes, for_sql))

    def named(self, ids: Sequence[str]) -> Iterator[Query | Unreadable]:
        for batch in batched(ids, _BATCH):
            records, refused = self._records(batch)
            yield from refused
            yield from (self._query(record) for record in records if _state_of_write(record) == "SUCCEEDED")

    def onward(self, cursor: str | None, since: datetime | None) -> Iterator[Query | Cursor | Unreadable]:
        """The cursor holds, for each workgroup, the submission time up to which every write has been seen."""
        marks = _marks(cursor)
        first = since.timestamp() if since else time.time() - self._settings.history_window.total_seconds()
        reached: dict[str, float] = {}
        for workgroup in self.workgroups():
            mark = None if since else marks.get(workgroup)
            start = mark - OVERLAP_SECONDS if mark else first
            # A whole day, so that a backfill soon after arrives at the same cursor.
            reached[workgroup] = mark = mark or first // _DAY_SECONDS * _DAY_SECONDS
            try:
                reached[workgroup] = yield from self._read(workgroup, start, mark)
            except AwsError as error:
                yield Unreadable(f"history of workgroup {workgroup}", str(error))
        yield Cursor(json.dumps(reached, separators=(",", ":")))

    def probe(self) -> str:
        workgroups = self.workgroups()
        for workgroup in workgroups:
            page = self._aws.call("athena", "ListQueryExecutions", WorkGroup=workgroup, MaxResults=1)
            if refused := self._records(page.get("QueryExecutionIds", ()))[1]:
                raise SourceError(refused[0].cause)
        return f"workgroups: {', '.join(workgroups) or 'none'}"

    def _read(self, workgroup: str, start: float, mark: float) -> Generator[Query | Unreadable, None, float]:
        """Yields the writes submitted from `start` on, and returns the mark that follows this one."""
        seen: list[float] = []
        writes: list[float] = []
        running: list[float] = []
        complete = True
        for record in self._newest_first(workgroup, start):
            if isinstance(record, Unreadable):
                complete = False
                yield record
                continue
            seen.append(_submitted(record))
            state = _state_of_write(record)
            if state in UNFINISHED:
                running.append(seen[-1])
            elif state == "SUCCEEDED":
                writes.append(seen[-1])
                yield self._query(record)
        if not complete:
            return mark
        if running:
            return min(running)
        mark = max([mark, *writes])
        return max(seen) if sum(moment > mark for moment in seen) > MOST_READS_PASSED else mark

    def _newest_first(self, workgroup: str, start: float) -> Iterator[Json | Unreadable]:
        pages = self._aws.pages("athena", "ListQueryExecutions", WorkGroup=workgroup, MaxResults=_BATCH)
        while True:
            with self._listings.permit():
                page = next(pages)
            records, refused = self._records(page.get("QueryExecutionIds", ()))
            recent = [record for record in records if _submitted(record) >= start]
            if records and not recent:
                return
            yield from refused
            yield from recent
            if not page.get("NextToken"):
                return

    def _records(self, ids: Sequence[str]) -> tuple[list[Json], list[Unreadable]]:
        records: list[Json] = []
        refused: Sequence[Json] = ()
        for attempt in range(_ATTEMPTS):
            if not ids:
                break
            time.sleep(attempt * _RETRY_SECONDS)
            reply = self._aws.call("athena", "BatchGetQueryExecution", QueryExecutionIds=list(ids))
            records += reply.get("QueryExecutions", ())
            refused = reply.get("UnprocessedQueryExecutionIds", ())
            ids = [one["QueryExecutionId"] for one in refused]
        return records, [
            Unreadable(f"query {one['QueryExecutionId']}", f"Athena did not return it ({one.get('ErrorCode')}).")
            for one in refused
        ]

    def _query(self, record: Json) -> Query:
        catalog = dig(record, "QueryExecutionContext", "Catalog") or DEFAULT_CATALOG
        database = dig(record, "QueryExecutionContext", "Database") or "default"
        home = Reference("glue", f"{self._aws.region}:{self._aws.account}", (catalog.lower(), database.lower()))
        finished = record["Status"].get("CompletionDateTime") or record["Status"]["SubmissionDateTime"]
        return Query(record["Query"], "athena", home, finished.astimezone(UTC))


def _submitted(record: Json) -> float:
    return round(float(record["Status"]["SubmissionDateTime"].timestamp()), 3)


def _state_of_write(record: Json) -> str | None:
    return record["Status"]["State"] if can_write(record.get("Query") or "") else None


def _marks(cursor: str | None) -> dict[str, float]:
    return {name: mark for name, mark in positions_in(cursor, float).items() if 0 < mark < time.time() + _DAY_SECONDS}
